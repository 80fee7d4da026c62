import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { MAX_EVENT_BYTES, MAX_TAG_LENGTH } from '../../../shared/protocol/limits.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { readBody, readText, reply } from '../http/bodies.ts'
import { type Exchange, router } from '../http/exchange.ts'

const CREDENTIAL_HEADERS = ['x-auth-token', 'authorization', 'proxy-authorization', 'cookie']

export function hookRoutes({ master, log }: RunnerCaller) {
  /** A reaction to the event has the master's powers, so no grant of functions or runners implies this one. */
  function authorize(c: Exchange): void {
    const { user, permissions } = c.var.session
    const path = c.req.path.slice('/hook/'.length)
    if (permissions.mayFireHook(path)) return
    const message = `external_auth does not let ${user} fire the hook ${JSON.stringify(path)}; that takes '@hook'`
    log.warning(`refused ${user}: ${message}`)
    throw new BrineError('denied', message)
  }

  return router().post('/hook/*', async (c) => {
    const tag = `salt/netapi${c.req.path}`
    if (tag.length > MAX_TAG_LENGTH)
      throw new BrineError('limit', `an event's tag may have up to ${MAX_TAG_LENGTH} characters`)
    authorize(c)
    const data = encodeValue(await hookData(c))
    if (data.length > MAX_EVENT_BYTES)
      throw new BrineError('limit', `an event has ${MAX_EVENT_BYTES} bytes for the body, both as text and parsed`)
    await master.ask('fireEvent', { tag, data })
    return reply(c, { success: true })
  })
}

async function hookData(c: Exchange): Promise<Dict> {
  const headers = Object.entries(c.req.header()).filter(([name]) => !CREDENTIAL_HEADERS.includes(name))
  // Reactions look headers up as Salt spells them: `X-Github-Event`.
  const titled = (name: string): string => name.replace(/(?<![a-z])[a-z]/g, (letter) => letter.toUpperCase())
  return Dict.of({
    body: await readText(c),
    post: (await readBody(c)) ?? new Dict(),
    headers: new Dict(headers.map(([name, value]) => [titled(name), value])),
    user: c.var.session.user,
  })
}
