import { EventEmitter } from 'node:events'
import { LRUCache } from 'lru-cache'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { JobOrder, JobProgress, Report } from '../../../shared/protocol/messages.ts'
import { isLogged, type Logger } from '../../../shared/system/log/logger.ts'
import { clock } from '../clock.ts'
import type { EventLog } from '../events/event-log.ts'
import type { NewEvent } from '../events/stored-event.ts'
import type { ConnectionRegistry } from '../fleet/connections.ts'
import type { ReconnectGrace } from '../fleet/reconnect-grace.ts'
import type { KeyRing } from '../keys/key-ring.ts'
import type { PeerMessages } from '../peer-messages.ts'
import type { Peers } from '../peers.ts'
import {
  type Delivery,
  type DeliveryKey,
  type JobRecord,
  MASTER_ID,
  type NewJob,
  type Outcome,
  type Store,
} from '../store.ts'
import { Deadlines } from './deadlines.ts'
import { JobWatchers } from './job-watchers.ts'

/** A larger job is not sealed for each of thousands of minions on the main thread: each asks for it. */
const MAX_PUBLISHED_BYTES = 4096
/** A result this small takes about as much memory as its minion's name, so followers are handed it. */
const MAX_ANNOUNCED_BYTES = 128
/** The least time between two reminders to connected minions of jobs that they should have taken by now. */
const REMINDER_MS = 5000

export interface JobServiceSetup {
  readonly store: Store
  readonly ring: KeyRing
  readonly connections: ConnectionRegistry
  readonly grace: ReconnectGrace
  readonly events: EventLog
  readonly peers: Peers
  readonly log: Logger
}

/** What has passed through this master since it started. */
export interface JobCounts {
  submitted: number
  readonly reports: Record<Report['status'], number>
}

/** Takes jobs from operators to minions, and reports back. Every change is in the store before anyone hears of it. */
export class JobService {
  readonly watchers: JobWatchers
  readonly counts: JobCounts = { submitted: 0, reports: { succeeded: 0, failed: 0, interrupted: 0 } }
  /** The store has news of the jobs that run on the master. Unless it `isNewJob`, it may be of any of them. */
  readonly forMaster = new EventEmitter<{ notified: [isNewJob: boolean] }>()
  /** Emits a job's id, with a minion and perhaps its outcome, when that minion's part has ended. */
  readonly #ended = new EventEmitter().setMaxListeners(0)
  /** Reports whose write failed, and may have been applied all the same. */
  readonly #unconfirmed = new LRUCache<string, true>({ max: 10_000 })
  #remindedAt = performance.now()
  /** Absent minions whose overdue jobs could not be expired yet. Undefined while the store cannot be read. */
  #late: ReadonlySet<string> | undefined
  readonly #deadlines: Deadlines

  constructor(private readonly setup: JobServiceSetup) {
    const { peers, ring, connections } = setup
    this.#deadlines = new Deadlines(setup.store)
    this.watchers = new JobWatchers(peers)
    ring.events.on('closed', (deliveries) => this.announce(deliveries))
    peers.on('notification', (notification) => this.#notifyHere(notification))
    peers.on('ended', ({ deliveries }) => this.#announceHere(deliveries))
    peers.on('missed', () => this.#notifyHere({ minions: [MASTER_ID, ...connections.local().map(({ id }) => id)] }))
  }

  get peers(): Peers {
    return this.setup.peers
  }

  /** A rollout is only stored; `release` sends it. */
  async submit(job: NewJob, targets: readonly string[]): Promise<{ jid: string; minions: string[] }> {
    const { store, events, log } = this.setup
    const { jid, minions, repeated } = await this.#notifyOnFailure(targets, store.addJob(job, targets))
    // The master that was given it first may have died before it could notify anyone.
    if (repeated) this.#notifyAll({ minions })
    else {
      this.counts.submitted++
      log.child({ jid }).debug(() => `stored job ${jid} of ${job.user}: ${job.fun} on ${minions.length} minions`)
      events.noteAddition()
      if (job.rollout === undefined) this.#publish({ ...job, jid }, minions)
    }
    return { jid, minions }
  }

  async release(job: JobRecord, minions: readonly string[]): Promise<void> {
    const releasing = this.setup.store.release(job.jid, minions, clock.now() + job.expiresAt - job.createdAt)
    this.#publish(job, await this.#notifyOnFailure(minions, releasing))
  }

  /** A minion that is away learns of it when it returns. */
  async cancel(jid: string): Promise<{ withdrawn: string[]; stopping: string[] }> {
    await this.find(jid)
    const { withdrawn, stopping } = await this.setup.store.cancel(jid)
    this.announce(withdrawn)
    this.notify(stopping)
    return { withdrawn: withdrawn.map(({ minion }) => minion), stopping: stopping.map(({ minion }) => minion) }
  }

  /** Tells these minions that their jobs have been cancelled, or are being watched. */
  notify(deliveries: readonly DeliveryKey[]): void {
    this.#notifyAll({ minions: deliveries.map(({ minion }) => minion) })
  }

  async find(jid: string): Promise<{ job: JobRecord; deliveries: Delivery[] }> {
    const [job, deliveries] = await Promise.all([this.setup.store.job(jid), this.setup.store.deliveries(jid)])
    if (job === undefined)
      throw new BrineError('not_found', `there is no job ${jid}; it may have been dropped from the history`)
    return { job, deliveries }
  }

  /** A page of a minion's open jobs, oldest first. */
  async owed(minion: string, after: string): Promise<{ jobs: JobOrder[]; more: boolean }> {
    await this.#expireInDoubt(minion)
    const { jobs, more } = await this.setup.store.owed(minion, after)
    return { more, jobs: jobs.map((job) => ({ ...job, watched: this.watchers.isWatching(job.jid) })) }
  }

  /** Whether the job may start. An `exclusive` claim is granted only once, which suits a minion that keeps no journal. */
  async claim(delivery: DeliveryKey, exclusive = false): Promise<boolean> {
    await this.#expireInDoubt(delivery.minion)
    const isGranted = await this.setup.store.claim(delivery, exclusive)
    if (isGranted) this.watchers.noteStart(delivery)
    return isGranted
  }

  /** False if nobody is watching. */
  progress(delivery: DeliveryKey, progress: JobProgress): boolean {
    return this.watchers.pass(delivery, progress)
  }

  /** Resolves once the report is durable, and `event` with it, with the generation of the store that has them. */
  async report(minion: string, report: Report, event?: NewEvent): Promise<{ generation: string }> {
    const { store, events, peers, log } = this.setup
    const finishedAt = clock.now()
    const name = `${report.jid}/${minion}`
    const stored = await store
      .addReport(minion, report, finishedAt, event && events.pack(event))
      .catch((error: unknown) => {
        this.#unconfirmed.set(name, true)
        throw error
      })
    const isRetry = this.#unconfirmed.delete(name)
    // Read before anything else is awaited, so that it names the primary that took the report.
    const generation = store.generation()
    if (stored === 'refused') throw new BrineError('denied', `job ${report.jid} was not sent to ${minion}`)
    if (stored === 'ignored') return { generation }

    const { status, retcode, payload } = report
    const delivery = { jid: stored.jid, minion }
    // An interrupted job may be stored as cancelled, and the store may have kept what an earlier try gave it.
    const isAsStored = status !== 'interrupted' && !isRetry
    if (isAsStored && payload.length <= MAX_ANNOUNCED_BYTES) {
      const outcome: Outcome = { ...delivery, status, retcode, finishedAt, held: false, payload }
      peers.send('ended', { deliveries: [delivery] })
      this.watchers.noteEnd(delivery)
      this.#ended.emit(delivery.jid, minion, outcome)
    } else this.announce([delivery])
    events.noteAddition()
    this.counts.reports[status]++
    if (isLogged('debug', log.level))
      log.child(delivery).debug(`${minion} reported on job ${delivery.jid}: ${status}, with retcode ${retcode}`)
    return { generation }
  }

  /** A connected minion's job does not expire, however long it takes to claim it. */
  async expireOverdue(): Promise<void> {
    const { store, peers, connections } = this.setup
    const overdue = await this.#deadlines.overdue().catch((error: unknown) => {
      this.#late = undefined
      throw error
    })
    this.#remind(overdue)
    const absent = () => overdue.filter(({ minion, lenient }) => !this.#isConnectedOrAwaited(minion, lenient))
    const late = new Set(absent().map(({ minion }) => minion))
    if (!connections.areKnown) {
      this.#late = late
      return
    }
    if (late.size > 0) {
      this.#late ??= late
      // One may have signed in to another master a moment ago.
      await peers.sync()
      if (connections.areKnown) this.announce(await store.withdraw(absent(), 'expired'))
    }
    this.#late = new Set()
  }

  /**
   * A master expires nothing until it has heard from its peers and can write to its store. A minion that signed in
   * meanwhile would count as connected, and run a job whose time ran out long ago.
   */
  mustExpireFirst(minion: string): boolean {
    return this.#late?.has(minion) ?? true
  }

  /** Every minion counts as reachable until this master has heard from its peers. */
  isReachable(minion: string, lenient: boolean): boolean {
    return this.#isConnectedOrAwaited(minion, lenient) || !this.setup.connections.areKnown
  }

  isConnected(minion: string): boolean {
    return minion === MASTER_ID || this.setup.connections.isConnected(minion)
  }

  announce(ended: readonly DeliveryKey[]): void {
    if (ended.length > 0) this.peers.send('ended', { deliveries: ended })
    this.#announceHere(ended)
  }

  /** Gives the function that stops listening. */
  onEnded(jid: string, listener: (minion: string, outcome?: Outcome) => void): () => void {
    this.#ended.on(jid, listener)
    return () => this.#ended.off(jid, listener)
  }

  /** Jobs that are overdue only if the clock is right wait for it to settle. If their minion asks first, they expire. */
  async #expireInDoubt(minion: string): Promise<void> {
    if (this.#deadlines.inDoubtFor(minion).length === 0) return
    // The clock may have been put right a moment ago.
    await this.#deadlines.overdue()
    this.announce(await this.setup.store.withdraw(this.#deadlines.inDoubtFor(minion), 'expired'))
  }

  #isConnectedOrAwaited(minion: string, lenient: boolean): boolean {
    return this.isConnected(minion) || (lenient && this.setup.grace.isAwaited(minion))
  }

  #announceHere(ended: readonly DeliveryKey[]): void {
    for (const { jid, minion } of ended) {
      this.watchers.noteEnd({ jid, minion })
      this.#ended.emit(jid, minion)
    }
  }

  #publish({ jid, fun, args }: JobRecord, minions: readonly string[]): void {
    this.#notifyAll({ minions, job: args.length <= MAX_PUBLISHED_BYTES ? { jid, fun, args } : undefined })
  }

  #notifyAll(notification: PeerMessages['notification']): void {
    if (notification.minions.length > 0) this.peers.send('notification', notification)
    this.#notifyHere(notification)
  }

  #notifyHere({ minions, job }: PeerMessages['notification']): void {
    const order = job && { ...job, claimed: false, watched: this.watchers.isWatching(job.jid) }
    for (const minion of minions) {
      if (minion === MASTER_ID) this.forMaster.emit('notified', job !== undefined)
      else this.setup.connections.deliver(minion, order)
    }
  }

  /** A write that failed may have been applied all the same. */
  async #notifyOnFailure<T>(minions: readonly string[], write: Promise<T>): Promise<T> {
    return write.catch((error: unknown) => {
      this.#notifyAll({ minions })
      throw error
    })
  }

  /** The last resort for a job whose notification was lost, which would otherwise wait for as long as its minion stays. */
  #remind(overdue: readonly DeliveryKey[]): void {
    if (performance.now() - this.#remindedAt < Math.max(REMINDER_MS, this.peers.recheckMs)) return
    this.#remindedAt = performance.now()
    this.#notifyHere({ minions: [...new Set(overdue.map(({ minion }) => minion))] })
  }
}
