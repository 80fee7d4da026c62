import { BrineError } from '../../../shared/errors/brine-error.ts'
import { jsonText } from '../../../shared/json/json-text.ts'
import { oneLine, printable } from '../../../shared/output/terminal.ts'
import { MAX_EVENT_BYTES, MAX_TAG_LENGTH } from '../../../shared/protocol/limits.ts'
import { encodeValue } from '../../../shared/values/codec.ts'
import { Dict } from '../../../shared/values/dict.ts'
import { apiUser } from '../../access/external-auth.ts'
import { dataOf } from '../../events/event.ts'
import type { Caller } from '../../runners/runner.ts'
import { readBody, readText, reply } from '../http/bodies.ts'
import { type Exchange, router } from '../http/exchange.ts'
import type { Streams } from '../http/streams.ts'

/** The master tries each on every event. */
const MAX_PATTERNS = 16
const SEND_FROM_LENGTH = 2 ** 20
const CREDENTIAL_HEADERS = ['x-auth-token', 'authorization', 'proxy-authorization', 'cookie']

export function eventRoutes({ master }: Caller, streams: Streams) {
  return router()
    .get('/events', (c) =>
      streams.open(c, async (send, signal) => {
        const patterns = c.req.queries('tag') ?? ['*']
        if (patterns.length > MAX_PATTERNS) throw new BrineError('invalid', `'tag' may be given ${MAX_PATTERNS} times`)
        // Sent once listening has begun, so a client that has seen it misses nothing.
        let frames = 'retry: 400\n'
        const flush = async (): Promise<void> => {
          await send(frames)
          frames = ''
        }
        for await (const { events, missed } of c.var.session.master.stream('events', { patterns }, signal)) {
          // A batch is bounded while its results are compressed, so only a few are opened at a time.
          for (const event of events) {
            frames += frameOf(event.tag, dataOf(event))
            if (frames.length >= SEND_FROM_LENGTH) await flush()
          }
          if (missed > 0) frames += frameOf('brine/events/missed', Dict.of({ count: missed }))
          if (frames !== '') await flush()
        }
      }),
    )

    .post('/hook/*', async (c) => {
      const tag = `salt/netapi${c.req.path}`
      const data = encodeValue(await hookData(c))
      if (tag.length > MAX_TAG_LENGTH || data.length > MAX_EVENT_BYTES) {
        throw new BrineError(
          'limit',
          `an event has a tag of up to ${MAX_TAG_LENGTH} characters, and ${MAX_EVENT_BYTES} bytes for the body both as text and parsed`,
        )
      }
      await master.ask('fireEvent', { tag, data })
      return reply(c, { success: true })
    })
}

/** A minion chooses its events' tags, and a line break in one would let it write frames of its own. */
function frameOf(tag: string, data: Dict): string {
  return `tag: ${printable(oneLine(tag))}\ndata: ${jsonText(Dict.of({ tag, data }))}\n\n`
}

async function hookData(c: Exchange): Promise<Dict> {
  const headers = Object.entries(c.req.header()).filter(([name]) => !CREDENTIAL_HEADERS.includes(name))
  // Reactions look headers up as Salt spells them: `X-Github-Event`.
  const titled = (name: string): string => name.replace(/(?<![a-z])[a-z]/g, (letter) => letter.toUpperCase())
  return Dict.of({
    body: await readText(c),
    post: (await readBody(c)) ?? new Dict(),
    headers: new Dict(headers.map(([name, value]) => [titled(name), value])),
    user: apiUser(c.var.session.name),
  })
}
