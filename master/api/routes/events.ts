import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { oneLine, printable } from '../../../shared/base/text/terminal.ts'
import { jsonText } from '../../../shared/data/json/json-text.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { dataOf } from '../../core/event.ts'
import { router } from '../http/exchange.ts'
import type { Streams } from '../http/streams.ts'

const SEND_FROM_LENGTH = 2 ** 20

export function eventRoutes(streams: Streams) {
  return router().get('/events', (c) =>
    streams.open(c, async (send, signal) => {
      const patterns = c.req.queries('tag') ?? ['*']
      const after = positionOf(c.req.header('Last-Event-ID'))
      // Sent once listening has begun, so a client that has seen it misses nothing.
      let frames = 'retry: 400\n'
      const flush = async (): Promise<void> => {
        await send(frames)
        frames = ''
      }
      for await (const { events, missed } of c.var.session.master.stream('events', { patterns, after }, signal)) {
        if (missed > 0) frames += frameOf('brine/events/missed', Dict.of({ count: missed }))
        // A batch is bounded while its results are compressed, so only a few are opened at a time.
        for (const event of events) {
          frames += frameOf(event.tag, dataOf(event), event.position)
          if (frames.length >= SEND_FROM_LENGTH) await flush()
        }
        if (frames !== '') await flush()
      }
    }),
  )
}

function positionOf(lastEventId: string | undefined): number | undefined {
  if (lastEventId === undefined || lastEventId === '') return undefined
  if (/^\d+$/.test(lastEventId) && Number.isSafeInteger(Number(lastEventId))) return Number(lastEventId)
  throw new BrineError('invalid', 'Last-Event-ID must be the id of an event')
}

/** A minion chooses its events' tags, and a line break in one would let it write frames of its own. */
function frameOf(tag: string, data: Dict, position?: number): string {
  const id = position === undefined ? '' : `id: ${position}\n`
  return `tag: ${printable(oneLine(tag))}\ndata: ${jsonText(Dict.of({ tag, data }))}\n${id}\n`
}
