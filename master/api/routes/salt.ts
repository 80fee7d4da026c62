import { buffer } from 'node:stream/consumers'
import { HTTPException } from 'hono/http-exception'
import { pack } from 'tar-stream'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { dict, mapOf, readAs } from '../../../shared/data/params/types.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { MasterCallKind } from '../../control/access/permissions.ts'
import { withoutCredentials } from '../http/authentication.ts'
import { readLows, reply } from '../http/bodies.ts'
import { type Exchange, hangUpOf, router, type Session } from '../http/exchange.ts'
import { CLIENT_NAMES, type Clients, type Returns } from '../salt/clients.ts'

/** salt-api's routes for jobs and keys. */
export function saltRoutes(clients: Clients) {
  function ask(session: Session, kind: MasterCallKind, fun: string, named: Record<string, Value | undefined> = {}) {
    clients.require(kind)
    return clients.masterCalls.value({ kind, fun, positional: [], named: Dict.of(named) }, session)
  }

  async function runLows(c: Exchange, overrides = new Dict()) {
    const { session } = c.var
    const lows = (await readLows(c)).map((low) => ({ low: withoutCredentials(low).update(overrides), session }))
    return clients.run(lows, hangUpOf(c))
  }

  return router()
    .get('/', (c) =>
      c.req.header('accept')?.includes('text/html')
        ? c.redirect('console/')
        : reply(c, { return: 'Welcome', clients: CLIENT_NAMES }),
    )
    .post('/', async (c) => replyWith(c, await runLows(c)))
    .post('/run', async (c) => replyWith(c, await clients.run(c.var.signed, hangUpOf(c))))

    .get('/minions/:id?', async (c) => {
      const found = new Dict()
      const target = { target: c.req.param('id') ?? '*', targetType: 'glob' } as const
      for await (const page of c.var.session.master.stream('grains', target))
        for (const { id, grains } of page) found.set(id, decodeDict(grains))
      return reply(c, { return: [found] })
    })

    .post('/minions', async (c) => {
      const sent = (await runLows(c, Dict.of({ client: 'local_async' }))).entries as { jid?: string }[]
      const jobs = sent.flatMap(({ jid }) => (jid === undefined ? [] : [{ href: `/jobs/${jid}` }]))
      return reply(c, { return: sent, _links: { jobs } }, 202)
    })

    .get('/jobs', async (c) => reply(c, { return: [await ask(c.var.session, 'runner', 'jobs.list_jobs')] }))

    .get('/jobs/:jid', async (c) => {
      const job = readAs(dict, await ask(c.var.session, 'runner', 'jobs.list_job', c.req.param()), 'a job')
      const results = readAs(mapOf(dict), job.get('Result') ?? null, "a job's results")
      const returns = new Dict(Array.from(results, ([minion, result]) => [minion, result.get('return') ?? null]))
      return reply(c, { info: [job], return: [returns] })
    })

    .get('/keys', async (c) => reply(c, { return: await ask(c.var.session, 'wheel', 'key.list_all') }))
    .get('/keys/:match', async (c) =>
      reply(c, { return: await ask(c.var.session, 'wheel', 'key.finger', c.req.param()) }),
    )

    .post('/keys', async (c) => {
      const [{ low, session }] = c.var.signed
      const id = low.get('mid') ?? low.get('id_')
      if (id === undefined) throw new BrineError('invalid', "'mid' is required: the id of the minion")
      const made = await ask(session, 'wheel', 'key.gen_accept', { id_: id, force: low.get('force') })
      const pair = readAs(dict, made, 'a key pair')
      if (pair.size === 0)
        throw new HTTPException(409, { message: `'${str(id)}' has a key already; delete it, or give force=true` })
      return c.body(await tarOf(pair), 200, {
        'content-type': 'application/x-tar',
        'content-disposition': `attachment; filename="saltkeys-${str(id).replace(/[^\w.-]/g, '_')}.tar"`,
      })
    })

    .on('GET', ['/stats', '/ws/*', '/app/*'], () => {
      throw new HTTPException(501, { message: 'Brine has /metrics, /events and /console in the place of this route' })
    })
}

/** Not 401, as for other refusals here: the work was done, and Salt's clients would log in and send it again. */
function replyWith(c: Exchange, { entries, withheld, stopped }: Returns): Response {
  if (stopped !== undefined) return reply(c, { return: entries, status: 424, error: stopped }, 424)
  return withheld === undefined
    ? reply(c, { return: entries })
    : reply(c, { return: entries, status: 403, error: withheld }, 403)
}

/** The files as a minion's `pki_dir` wants them. */
async function tarOf(pair: Dict): Promise<Uint8Array<ArrayBuffer>> {
  const archive = pack()
  archive.entry({ name: 'brine-minion.key', mode: 0o600 }, str(pair.get('priv') ?? ''))
  archive.entry({ name: 'brine-minion.pub', mode: 0o644 }, str(pair.get('pub') ?? ''))
  archive.finalize()
  return new Uint8Array(await buffer(archive))
}
