import { EventEmitter } from 'node:events'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Answer, Body } from '../../../shared/protocol/messages.ts'
import type { Session, Sessions } from '../../transports/brine/sessions.ts'
import { clock } from '../clock.ts'
import type { ConnectionRegistry } from '../fleet/connections.ts'
import type { ReconnectGrace } from '../fleet/reconnect-grace.ts'
import type { PeerMessages } from '../peer-messages.ts'
import type { Peers } from '../peers.ts'
import type { Delivery, DeliveryKey, JobRecord, NewJob, Outcome, Store } from '../store.ts'
import { Deadlines } from './deadlines.ts'
import type { JobEvents } from './job-events.ts'
import { JobWatchers } from './job-watchers.ts'
import { Uploads } from './uploads.ts'

/** A larger job is not sealed for each of thousands of minions on the main thread: each asks for it. */
const MAX_PUBLISHED_BYTES = 4096
/** A result this small takes about as much memory as its minion's name, so followers are handed it. */
const MAX_ANNOUNCED_BYTES = 128
/** How often the masters of a cluster remind connected minions of jobs that they should have taken by now. */
const REMINDER_MS = 5000

export interface JobBoardSetup {
  readonly store: Store
  readonly sessions: Sessions
  readonly connections: ConnectionRegistry
  readonly grace: ReconnectGrace
  readonly events: JobEvents
  readonly peers: Peers
}

/** Takes jobs from operators to minions, and reports back. Every change is in the store before anyone hears of it. */
export class JobBoard {
  readonly uploads = new Uploads()
  readonly watchers: JobWatchers
  /** Emits a job's id, with a minion and perhaps its outcome, when that minion's part has ended. */
  readonly #ended = new EventEmitter().setMaxListeners(0)
  #remindedAt = performance.now()
  /** Minions with overdue jobs that were spared only out of doubt. Undefined while the store cannot say. */
  #late: ReadonlySet<string> | undefined
  readonly #deadlines: Deadlines

  constructor(private readonly setup: JobBoardSetup) {
    const { peers, sessions } = setup
    this.#deadlines = new Deadlines(setup.store)
    this.watchers = new JobWatchers(peers)
    peers.on('doorbell', (doorbell) => this.#ringHere(doorbell))
    peers.on('ended', ({ deliveries }) => this.#announceHere(deliveries))
    peers.on('missed', () => this.#ringHere({ minions: sessions.daemons().map(({ id }) => id) }))
  }

  get peers(): Peers {
    return this.setup.peers
  }

  /** A rollout is only stored; `release` sends it. `depth` is the number of reactions that led to the job. */
  async submit(job: NewJob, targets: readonly string[], depth = 0): Promise<{ jid: string; minions: string[] }> {
    const { store, events } = this.setup
    const { jid, minions, repeated } = await this.#ringingOnFailure(targets, store.addJob(job, targets))
    // The master that was given it first may have died before it could ring.
    if (repeated) this.#ringAll({ minions })
    else {
      events.submitted({ ...job, jid }, minions, depth)
      if (job.rollout === undefined) this.#publish({ ...job, jid }, minions)
    }
    return { jid, minions }
  }

  async release(job: JobRecord, minions: readonly string[]): Promise<void> {
    const releasing = this.setup.store.release(job.jid, minions, clock.now() + job.expiresAt - job.createdAt)
    this.#publish(job, await this.#ringingOnFailure(minions, releasing))
  }

  /** A minion that is away learns of it when it returns. */
  async cancel(jid: string): Promise<{ withdrawn: string[]; stopping: string[] }> {
    await this.find(jid)
    const { withdrawn, stopping } = await this.setup.store.cancel(jid)
    this.announce(withdrawn)
    this.ring(stopping)
    return { withdrawn: withdrawn.map(({ minion }) => minion), stopping: stopping.map(({ minion }) => minion) }
  }

  /** Makes these minions ask what they are owed, which tells them of a cancellation or a watcher. */
  ring(deliveries: readonly DeliveryKey[]): void {
    this.#ringAll({ minions: deliveries.map(({ minion }) => minion) })
  }

  async find(jid: string): Promise<{ job: JobRecord; deliveries: Delivery[] }> {
    const [job, deliveries] = await Promise.all([this.setup.store.job(jid), this.setup.store.deliveries(jid)])
    if (job === undefined)
      throw new BrineError('not_found', `there is no job ${jid}; it may have been dropped from the history`)
    return { job, deliveries }
  }

  async owed(session: Session, after: string): Promise<Answer<'owed'>> {
    await this.#expireInDoubt(session.id)
    // Read first: a job is stored before it is published, so all up to this number are in what the store then gives.
    const { published } = session
    const { jobs, more } = await this.setup.store.owed(session.id, after)
    return { published, more, jobs: jobs.map((job) => ({ ...job, watched: this.watchers.isWatching(job.jid) })) }
  }

  async claim(delivery: DeliveryKey): Promise<Answer<'claim'>> {
    await this.#expireInDoubt(delivery.minion)
    return { granted: await this.setup.store.claim(delivery) }
  }

  async report(minion: string, piece: Body<'report'>): Promise<Answer<'report'>> {
    const { store } = this.setup
    const payload = this.uploads.add(minion, piece)
    if (typeof payload === 'number') return { received: payload, generation: store.generation() }
    const report = { ...piece, payload }
    const finishedAt = clock.now()
    const stored = await store.addReport(minion, report, finishedAt)
    // Read before anything else is awaited, so that it names the primary that took the report.
    const generation = store.generation()
    if (stored === 'refused') throw new BrineError('denied', `job ${piece.jid} was not sent to ${minion}`)
    if (stored !== 'ignored') {
      const { jid } = stored
      const { status, retcode } = report
      // An interrupted job may be stored as cancelled, and a cluster's store may have kept an earlier offer.
      if (payload.length > MAX_ANNOUNCED_BYTES || status === 'interrupted' || this.peers.exist)
        this.announce([{ jid, minion }])
      else
        this.#ended.emit(jid, minion, {
          jid,
          minion,
          status,
          retcode,
          finishedAt,
          held: false,
          payload,
        } satisfies Outcome)
      await this.setup.events.returned({ jid, minion }, report)
    }
    return { received: piece.size, generation }
  }

  /** A connected minion's job does not expire, however long it takes to claim it. */
  async expireOverdue(): Promise<void> {
    const { store, peers, connections } = this.setup
    const overdue = await this.#deadlines.overdue().catch((error: unknown) => {
      this.#late = undefined
      throw error
    })
    const isAbsent = ({ minion, lenient }: (typeof overdue)[number]): boolean => !this.isReachable(minion, lenient)
    if (peers.exist) this.#remind(overdue)
    if (!connections.areKnown) {
      const late = overdue.filter(({ minion, lenient }) => !this.#isHereOrAwaited(minion, lenient))
      this.#late = new Set(late.map(({ minion }) => minion))
      return
    }
    if (overdue.some(isAbsent)) {
      // One may have signed in to another master a moment ago.
      await peers.sync()
      this.announce(await store.withdraw(overdue.filter(isAbsent), 'expired'))
    }
    this.#late = new Set()
  }

  /**
   * A cluster's master expires nothing until it has heard from the others. A minion that signed in meanwhile would
   * count as connected, and run a job whose time ran out long ago.
   */
  mustExpireFirst(minion: string): boolean {
    return this.peers.exist && (this.#late?.has(minion) ?? true)
  }

  /** A minion has the benefit of the doubt while this master has yet to hear from the others. */
  isReachable(minion: string, lenient: boolean): boolean {
    return this.#isHereOrAwaited(minion, lenient) || !this.setup.connections.areKnown
  }

  isConnected(minion: string): boolean {
    return this.setup.connections.isConnected(minion)
  }

  announce(ended: readonly DeliveryKey[]): void {
    if (ended.length > 0) this.peers.tell('ended', { deliveries: ended })
    this.#announceHere(ended)
  }

  /** Gives the function that stops listening. */
  onEnded(jid: string, listener: (minion: string, outcome?: Outcome) => void): () => void {
    this.#ended.on(jid, listener)
    return () => this.#ended.off(jid, listener)
  }

  /** Once a minion asks for its jobs, a doubt about the clock must be settled, and the safe answer is that their time is up. */
  async #expireInDoubt(minion: string): Promise<void> {
    if (this.#deadlines.inDoubtFor(minion).length === 0) return
    // The clock may have been put right a moment ago.
    await this.#deadlines.overdue()
    this.announce(await this.setup.store.withdraw(this.#deadlines.inDoubtFor(minion), 'expired'))
  }

  #isHereOrAwaited(minion: string, lenient: boolean): boolean {
    return this.isConnected(minion) || (lenient && this.setup.grace.isAwaited(minion))
  }

  #announceHere(ended: readonly DeliveryKey[]): void {
    for (const { jid, minion } of ended) this.#ended.emit(jid, minion)
  }

  #publish({ jid, fun, args }: JobRecord, minions: readonly string[]): void {
    this.#ringAll({ minions, job: args.length <= MAX_PUBLISHED_BYTES ? { jid, fun, args } : undefined })
  }

  #ringAll(doorbell: PeerMessages['doorbell']): void {
    if (doorbell.minions.length > 0) this.peers.tell('doorbell', doorbell)
    this.#ringHere(doorbell)
  }

  #ringHere({ minions, job }: PeerMessages['doorbell']): void {
    const order = job && { ...job, claimed: false, watched: this.watchers.isWatching(job.jid) }
    for (const minion of minions) this.setup.sessions.publish(minion, order)
  }

  /** In a cluster, a write that failed may have been applied all the same. */
  async #ringingOnFailure<T>(minions: readonly string[], write: Promise<T>): Promise<T> {
    return write.catch((error: unknown) => {
      if (this.peers.exist) this.#ringAll({ minions })
      throw error
    })
  }

  /** The last resort for a job whose doorbell was lost, which would otherwise wait for as long as its minion stays. */
  #remind(overdue: readonly DeliveryKey[]): void {
    if (performance.now() - this.#remindedAt < REMINDER_MS) return
    this.#remindedAt = performance.now()
    this.#ringHere({ minions: [...new Set(overdue.map(({ minion }) => minion))] })
  }
}
