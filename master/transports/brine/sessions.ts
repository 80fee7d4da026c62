import { randomBytes } from 'node:crypto'
import { EventEmitter } from 'node:events'
import { Notifier } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { pack } from '../../../shared/protocol/frames.ts'
import type { JobOrder, Publication, SessionRole, SignIn } from '../../../shared/protocol/messages.ts'
import { KEY_BYTES, seal } from '../../../shared/system/crypto/keys.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../../core/config.ts'
import {
  type Connection,
  MISSED_HEARTBEATS,
  type MinionTransport,
  PROBE_MS,
  type TransportEvents,
} from '../../core/minion-transport.ts'
import type { Bus } from './bus.ts'
import type { RequestSocket } from './request-socket.ts'

/** The daemon's, and those of `brine-call` and of jobs that outlived a daemon. */
const MAX_SESSIONS_PER_KEY = 32

export class Session implements Connection {
  readonly id: string
  readonly role: SessionRole
  readonly instance: string
  readonly heartbeatMs: number
  readonly token = randomBytes(24).toString('base64url')
  readonly busKey = randomBytes(KEY_BYTES)
  readonly startedAt = performance.now()
  /** The same moment in milliseconds since 1970, for other masters. */
  readonly since = Date.now()
  /** Rings at each request, and at the end. */
  readonly activity = new Notifier()
  lastHeard = this.startedAt
  /** The number of the latest publication. */
  published = 0
  /** Its key is no longer accepted. */
  revoked = false

  constructor(
    { id, role, instance, heartbeatMs }: SignIn,
    readonly routingId: string,
    readonly topic: Buffer,
  ) {
    this.id = id
    this.role = role
    this.instance = instance
    this.heartbeatMs = heartbeatMs
  }
}

/** Who is signed in to this master. A minion counts as connected while it has a daemon's session. */
export class Sessions implements MinionTransport {
  readonly events = new EventEmitter<TransportEvents>()
  readonly #lifetimeMs: number
  readonly #byToken = new Map<string, Session>()
  readonly #byMinion = new Map<string, Set<Session>>()
  readonly #daemons = new Map<string, Session>()
  readonly #daemonsByTopic = new Map<string, Session>()
  /** No session can run out before this, since a request only puts its end off. */
  #nextSweepAt = 0

  constructor(
    readonly requests: RequestSocket,
    readonly bus: Bus,
    options: Pick<MasterOptions, 'publish_session'>,
    private readonly log: Logger,
  ) {
    this.#lifetimeMs = options.publish_session * 1000
  }

  get counts(): { connected: number; sessions: number } {
    return { connected: this.#daemons.size, sessions: this.#byToken.size }
  }

  connectionOf(id: string): Session | undefined {
    return this.#daemons.get(id)
  }

  connections(): Session[] {
    return [...this.#daemons.values()]
  }

  /** A daemon's earlier session stops receiving jobs, but may finish its requests. */
  open(signIn: SignIn, routingId: string): Session {
    const session = new Session(signIn, routingId, this.bus.newTopic())
    const siblings = remember(this.#byMinion, session.id, () => new Set())
    siblings.add(session)
    this.#byToken.set(session.token, session)
    this.#nextSweepAt = 0
    if (signIn.role === 'daemon') {
      this.#daemons.set(session.id, session)
      this.#daemonsByTopic.set(session.topic.toString('hex'), session)
      this.events.emit('connected', session)
    }
    const oldest = [...siblings].find((sibling) => sibling !== this.#daemons.get(session.id))
    if (siblings.size > MAX_SESSIONS_PER_KEY && oldest !== undefined) this.close(oldest, 'too many sessions')
    return session
  }

  /** A token is good only on the connection that it was given to. */
  resume(token: string, routingId: string): Session | undefined {
    const session = this.#byToken.get(token)
    if (session?.routingId !== routingId) return undefined
    session.lastHeard = performance.now()
    session.activity.notify()
    return session
  }

  /**
   * Also a daemon's that another sign-in displaced, such as its own that came late: it would never get a job again.
   * Any other is left alone while a sign-in would be refused.
   */
  isDueForRenewal(session: Session, canSignIn: boolean): boolean {
    const displaced = session.role === 'daemon' && this.#daemons.get(session.id) !== session
    return displaced || (canSignIn && performance.now() - session.startedAt >= this.#lifetimeMs)
  }

  close(session: Session, reason: string): void {
    if (!this.#byToken.delete(session.token)) return
    const siblings = this.#byMinion.get(session.id)
    siblings?.delete(session)
    if (siblings?.size === 0) this.#byMinion.delete(session.id)
    this.#daemonsByTopic.delete(session.topic.toString('hex'))
    this.#disconnect(session, reason)
    session.activity.notify()
  }

  /** Its key has a daemon on another master. It may finish its requests, and if it is alive it signs in again. */
  displace(session: Session): void {
    this.#disconnect(session, 'it is signed in to another master')
    void this.nudge(session.routingId)
  }

  /** No other minion is disturbed, because none shares a key with it. */
  cutOff(id: string): void {
    for (const session of [...(this.#byMinion.get(id) ?? [])]) {
      session.revoked = true
      this.close(session, 'its key is no longer accepted')
      void this.nudge(session.routingId)
    }
  }

  /** Ends the sessions that have gone silent, or were not renewed when they were told to be. */
  sweep(): void {
    const now = performance.now()
    if (now < this.#nextSweepAt) return
    this.#nextSweepAt = Number.POSITIVE_INFINITY
    for (const session of this.#byToken.values()) {
      const patience = MISSED_HEARTBEATS * session.heartbeatMs
      const silentAt = session.lastHeard + patience
      const expiresAt = session.startedAt + 2 * this.#lifetimeMs + patience
      if (now > silentAt) this.close(session, `no heartbeat for ${patience / 1000} s`)
      else if (now > expiresAt) this.close(session, 'its keys were not renewed')
      else this.#nextSweepAt = Math.min(this.#nextSweepAt, silentAt, expiresAt)
    }
  }

  async probe(id: string, timeoutMs: number): Promise<boolean> {
    const session = this.#daemons.get(id)
    return session === undefined ? false : this.#probe(session, timeoutMs)
  }

  /** Asks a session for a heartbeat now, and tells whether one came. */
  async #probe(session: Session, timeoutMs = PROBE_MS): Promise<boolean> {
    const asked = performance.now()
    if (!(await this.nudge(session.routingId))) this.close(session, 'the connection was closed')
    else if (session.lastHeard < asked) await session.activity.wait(timeoutMs)
    return session.lastHeard >= asked && this.#byToken.has(session.token)
  }

  nudge(routingId: string): Promise<boolean> {
    return this.requests.send(routingId, { status: 'nudge' })
  }

  /** A publication that does not arrive leaves a gap in their numbers, and the minion then asks what it is owed. */
  deliver(id: string, job?: JobOrder): void {
    const session = this.#daemons.get(id)
    if (session === undefined) return
    const publication: Publication = { number: ++session.published, job }
    this.bus.publish(session.topic, seal(pack(publication), session.busKey))
  }

  subscriptionChanged(topic: Buffer, subscribed: boolean): void {
    const session = this.#daemonsByTopic.get(topic.toString('hex'))
    if (session === undefined || session !== this.#daemons.get(session.id)) return
    // What was published before the subscription arrived went nowhere.
    if (subscribed && session.published > 0) this.deliver(session.id)
    if (!subscribed) void this.#checkStillThere(session)
  }

  #disconnect(session: Session, reason: string): void {
    if (this.#daemons.get(session.id) !== session) return
    this.#daemons.delete(session.id)
    this.log.child({ minion: session.id }).info(`minion ${session.id} disconnected: ${reason}`)
    this.events.emit('disconnected', session.id)
  }

  /** A dropped subscription is the earliest sign of a daemon that died. Its other connection may close a moment later. */
  async #checkStillThere(session: Session): Promise<void> {
    if (!(await this.#probe(session, PROBE_MS / 10))) await this.#probe(session)
  }
}
