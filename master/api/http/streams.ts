import { stream } from 'hono/streaming'
import type { StreamingApi } from 'hono/utils/stream'
import { pause } from '../../../shared/base/async/wait.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { type Exchange, hangUpOf } from './exchange.ts'
import { PerUserLimit } from './per-user-limit.ts'
import { problemOf } from './problems.ts'

/** Sends frames as they come. It should end when `signal` aborts. */
export type Producer = (send: (frames: string) => Promise<void>, signal: AbortSignal) => Promise<void>

const MAX_STREAMS_PER_USER = 32
const RECHECK_MS = 2000
/** Proxies drop a connection that is silent for long. */
const CHECKS_PER_KEEPALIVE = 10

export function namedFrame(name: string, data: unknown): string {
  return `event: ${name}\ndata: ${JSON.stringify(data)}\n\n`
}

/** Streams of server-sent events. Credentials are checked before each send, and now and then while nothing is sent. */
export class Streams {
  readonly #open = new PerUserLimit(MAX_STREAMS_PER_USER, 'streams open')

  constructor(private readonly log: Logger) {}

  /** The response begins with the first frame, so a failure before that has a status of its own. */
  open(c: Exchange, produce: Producer): Promise<Response> {
    const { user, recheck } = c.var.session
    const release = this.#open.take(user)
    const ended = new AbortController()
    c.header('content-type', 'text/event-stream')
    c.header('x-accel-buffering', 'no')

    return new Promise((begin, refuse) => {
      const response = stream(c, async (out) => {
        hangUpOf(c).addEventListener('abort', () => {
          ended.abort()
          out.abort()
        })
        const send = async (frames: string): Promise<void> => {
          await recheck()
          begin(response)
          if (!ended.signal.aborted) await out.write(frames)
        }
        try {
          await Promise.race([produce(send, ended.signal), watch(out, recheck, ended.signal)])
          begin(response)
        } catch (error) {
          refuse(error)
          void out.write(namedFrame('problem', problemOf(error, c, this.log)))
        } finally {
          ended.abort()
          release()
        }
      })
    })
  }
}

async function watch(out: StreamingApi, recheck: () => Promise<void>, signal: AbortSignal): Promise<void> {
  for (let checks = 1; ; checks++) {
    await pause(RECHECK_MS, signal)
    if (signal.aborted) return
    await recheck()
    if (checks % CHECKS_PER_KEEPALIVE === 0) void out.write(':\n\n')
  }
}
