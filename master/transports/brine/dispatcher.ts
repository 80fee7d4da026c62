import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { MAX_TIMER_MS } from '../../../shared/base/async/wait.ts'
import { BrineError, describeError, isSystemError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { MAX_HANDSHAKE_BYTES } from '../../../shared/protocol/limits.ts'
import {
  type Answer,
  type Body,
  type Header,
  PROTOCOL_VERSION,
  type Reply,
  type RequestType,
} from '../../../shared/protocol/messages.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { isLogged } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../../core/config.ts'
import { parseFrame } from '../../core/schemas.ts'
import { COMMON_LANES, Lane, type LaneLimits, type LaneStats } from '../lane.ts'
import { LargeReplies } from './large-replies.ts'
import type { RequestSocket } from './request-socket.ts'
import { BODIES, HEADER } from './schemas.ts'
import type { Session, Sessions } from './sessions.ts'

const LANES = {
  signIn: { concurrency: 512, perTurn: 32 },
  heartbeat: { concurrency: 512, perTurn: 512 },
  ...COMMON_LANES,
} satisfies Record<string, Omit<LaneLimits, 'capacity'>>

export type LaneName = keyof typeof LANES

/**
 * Waking for a heartbeat costs more than answering it, so those of a large fleet are answered in bursts. A minion counts
 * its interval from the answer, so they come in bursts too. A session counts as heard from before this wait.
 */
const HEARTBEAT_GATHER = { msPerMinion: 0.05, mostMs: 250 }

/** The least time between two walks of all unanswered requests. */
const REASSURE_MS = 100

/** The requests whose answers come whole, whatever their size. */
const MAY_BE_LARGE = new Set(['pillar', 'manifest', 'readMine'])

/** The only two requests that need no session. */
type Handshake = 'challenge' | 'signIn'

interface Route<T extends RequestType, Sender> {
  readonly lane: LaneName | ((bytes: number) => LaneName)
  answer(body: Body<T>, sender: Sender): MaybePromise<Answer<T>>
}

/** A handshake is told its routing id. Anything else is told its session, the one source of a minion's identity. */
export type Routes = { readonly [T in Handshake]: Route<T, string> } & {
  readonly [T in Exclude<RequestType, Handshake>]: Route<T, Session>
}

/** Thrown by a route that cannot take the request now. */
export class Busy extends Error {
  constructor(readonly retryMs: number) {
    super('busy')
  }
}

class NoSession extends Error {}

interface Request {
  readonly routingId: string
  readonly header: Header
  readonly session: Session | undefined
  /** When the sender last heard of it. */
  lastWord: number
}

/** The one path of every request from a minion: check, queue in a lane, answer. */
export class Dispatcher {
  readonly #lanes: Readonly<Record<LaneName, Lane>>
  readonly #largeReplies: LargeReplies
  readonly #unanswered = new Set<Request>()
  #reassurance: { readonly dueAt: number; readonly timer: NodeJS.Timeout } | undefined

  constructor(
    private readonly socket: RequestSocket,
    private readonly sessions: Sessions,
    private readonly routes: Routes,
    private readonly log: Logger,
    { lane_capacity: capacity, health_window }: Pick<MasterOptions, 'lane_capacity' | 'health_window'>,
  ) {
    const { msPerMinion, mostMs } = HEARTBEAT_GATHER
    const gatherMs = (): number => Math.min(sessions.counts.connected * msPerMinion, mostMs)
    const lanes = Object.entries(LANES).map(([name, limits]) => [
      name,
      new Lane({ ...limits, capacity, gatherMs: name === 'heartbeat' ? gatherMs : undefined }, health_window * 1000),
    ])
    this.#lanes = Object.fromEntries(lanes)
    this.#largeReplies = new LargeReplies(sessions)
  }

  receive(routingId: string, [headerFrame, bodyFrame = Buffer.alloc(0)]: readonly Buffer[]): void {
    const header = this.#readHeader(headerFrame)
    if (header === undefined) return
    const session = header.token === undefined ? undefined : this.sessions.resume(header.token, routingId)
    const request = { routingId, header, session, lastWord: performance.now() }
    try {
      this.#enqueue(request, bodyFrame)
    } catch (error) {
      this.#reply(request, this.#failure(header, error))
    }
  }

  stats(): Record<LaneName, LaneStats> {
    const entries = Object.entries(this.#lanes).map(([name, lane]) => [name, lane.stats()])
    return Object.fromEntries(entries)
  }

  /** Without a header there is no id to answer to. */
  #readHeader(frame: Buffer | undefined): Header | undefined {
    try {
      return frame !== undefined && frame.length <= MAX_HANDSHAKE_BYTES
        ? parseFrame(HEADER, frame, 'header')
        : undefined
    } catch (error) {
      this.log.debug(messageOf(error))
      return undefined
    }
  }

  #enqueue(request: Request, body: Buffer): void {
    const { header, session, routingId } = request
    if (header.version !== PROTOCOL_VERSION) {
      throw new BrineError('unsupported', `the master speaks protocol ${PROTOCOL_VERSION}, not ${header.version}`)
    }
    const isHandshake = header.type === 'challenge' || header.type === 'signIn'
    const sender = isHandshake ? routingId : session
    if (sender === undefined) throw new NoSession()
    if (isHandshake && body.length > 2 * MAX_HANDSHAKE_BYTES)
      throw new BrineError('limit', 'the handshake is too large')
    if (!Object.hasOwn(BODIES, header.type)) throw new BrineError('unsupported', 'the master has no such request')

    const type = header.type as RequestType
    const route = this.routes[type] as Route<RequestType, typeof sender>
    const lane = this.#lanes[typeof route.lane === 'string' ? route.lane : route.lane(body.length)]
    const answer = (): MaybePromise<unknown> =>
      route.answer(parseFrame<Body<RequestType>>(BODIES[type], body, `${type} request`), sender)
    if (!lane.offer(session?.id ?? routingId, body.length, () => this.#work(request, lane, answer)))
      throw new Busy(lane.retryMs)
    this.#unanswered.add(request)
    this.#reassureBy(wordDueAt(request))
  }

  #reassureBy(wantedAt: number): void {
    const now = performance.now()
    const dueAt = Math.max(wantedAt, now + REASSURE_MS)
    if (this.#reassurance !== undefined && this.#reassurance.dueAt <= dueAt) return
    clearTimeout(this.#reassurance?.timer)
    const timer = setTimeout(() => this.#reassure(), Math.min(dueAt - now, MAX_TIMER_MS)).unref()
    this.#reassurance = { dueAt, timer }
  }

  /** Says "still working" to each sender in good time, so that to a minion silence always means a broken link. */
  #reassure(): void {
    this.#reassurance = undefined
    const now = performance.now()
    for (const request of this.#unanswered) {
      if (wordDueAt(request) <= now) {
        request.lastWord = now
        this.#reply(request, { id: request.header.id, status: 'working' })
      }
      this.#reassureBy(wordDueAt(request))
    }
  }

  async #work(request: Request, lane: Lane, answer: () => MaybePromise<unknown>): Promise<void> {
    const { header, session } = request
    let reply: Reply
    try {
      if (session?.revoked) throw new NoSession()
      reply = { id: header.id, status: 'ok', body: await answer() }
      if (session !== undefined && MAY_BE_LARGE.has(header.type)) await this.#largeReplies.turnOf(session, reply.body)
      // A key that was deleted while its pillar rendered must not be sent it.
      if (session?.revoked) throw new NoSession()
    } catch (error) {
      reply = this.#failure(header, error)
      if (isMastersFault(header.type, error)) lane.noteFailure()
    }
    this.#unanswered.delete(request)
    this.#reply(request, reply)
    if (session === undefined || header.type === 'heartbeat' || !isLogged('debug', this.log.level)) return
    this.log.child({ minion: session.id }).debug(`answered a ${header.type} request of ${session.id}: ${reply.status}`)
  }

  #failure({ id, type }: Header, error: unknown): Reply {
    if (error instanceof NoSession) return { id, status: 'noSession' }
    if (error instanceof Busy) return { id, status: 'busy', retryMs: error.retryMs }
    if (error instanceof BrineError) return { id, status: 'error', code: error.code, message: error.message }
    this.log.error(`a ${type} request failed: ${describeError(error)}`)
    const cause = isSystemError(error) ? error.code : 'see its log'
    return {
      id,
      status: 'error',
      code: 'failed',
      message: `the master could not answer the ${type} request (${cause})`,
    }
  }

  #reply({ routingId }: Request, reply: Reply): void {
    this.socket
      .send(routingId, reply)
      .catch((error: unknown) => this.log.error(`cannot send a reply: ${describeError(error)}`))
  }
}

/** Pillar counts its own failures, and a master that is drained or full turns sign-ins away on purpose. */
function isMastersFault(type: string, error: unknown): boolean {
  if (!(error instanceof BrineError)) return !(error instanceof NoSession || error instanceof Busy)
  if (type === 'pillar' || type === 'signIn') return false
  return type === 'manifest' || error.code === 'failed' || error.code === 'unavailable'
}

function wordDueAt({ lastWord, header }: Request): number {
  return lastWord + header.timeoutMs / 4
}
