import { EventEmitter } from 'node:events'
import { BrineError } from '../../shared/errors/brine-error.ts'
import type { Answer, Body } from '../../shared/protocol/messages.ts'
import type { JobEvents } from '../events/job-events.ts'
import type { Session, Sessions } from '../sessions/sessions.ts'
import type { Delivery, DeliveryKey, JobRecord, NewJob, Store } from '../store/store.ts'
import { Audience } from './audience.ts'
import type { Homecoming } from './homecoming.ts'
import { Uploads } from './uploads.ts'

/** Takes jobs from operators to minions, and reports back. Every change is in the store before anyone hears of it. */
export class JobBoard {
  readonly uploads = new Uploads()
  readonly audience = new Audience()
  /** Emits a job's id, with a minion, when that minion's part has ended. */
  readonly #ended = new EventEmitter().setMaxListeners(0)

  constructor(
    private readonly store: Store,
    private readonly sessions: Sessions,
    private readonly homecoming: Homecoming,
    private readonly events: JobEvents,
  ) {}

  /** A rollout is only stored; `release` sends it. `depth` is the number of reactions that led to the job. */
  async submit(job: NewJob, targets: readonly string[], depth = 0): Promise<{ jid: string; minions: string[] }> {
    const { jid, minions } = await this.store.addJob(job, targets)
    this.events.submitted({ ...job, jid }, minions, depth)
    if (job.rollout === undefined) this.#publish({ ...job, jid }, minions)
    return { jid, minions }
  }

  async release(job: JobRecord, minions: readonly string[]): Promise<void> {
    this.#publish(job, await this.store.release(job.jid, minions, Date.now() + job.expiresAt - job.createdAt))
  }

  /** A minion that is away learns of it when it returns. */
  async cancel(jid: string): Promise<{ withdrawn: string[]; stopping: string[] }> {
    await this.find(jid)
    const { withdrawn, stopping } = await this.store.cancel(jid)
    this.announce(withdrawn)
    this.ring(stopping)
    return { withdrawn: withdrawn.map(({ minion }) => minion), stopping: stopping.map(({ minion }) => minion) }
  }

  /** Makes these minions ask what they are owed, which tells them of a cancellation or a watcher. */
  ring(deliveries: readonly DeliveryKey[]): void {
    for (const { minion } of deliveries) this.sessions.publish(minion)
  }

  async find(jid: string): Promise<{ job: JobRecord; deliveries: Delivery[] }> {
    const [job, deliveries] = await Promise.all([this.store.job(jid), this.store.deliveries(jid)])
    if (job === undefined)
      throw new BrineError('not_found', `there is no job ${jid}; it may have been dropped from the history`)
    return { job, deliveries }
  }

  async owed(session: Session, after: string): Promise<Answer<'owed'>> {
    // Read first: a job is stored before it is published, so all up to this number are in what the store then gives.
    const { published } = session
    const { jobs, more } = await this.store.owed(session.id, after)
    return { published, more, jobs: jobs.map((job) => ({ ...job, watched: this.audience.isWatching(job.jid) })) }
  }

  async report(minion: string, piece: Body<'report'>): Promise<Answer<'report'>> {
    const payload = this.uploads.add(minion, piece)
    if (typeof payload === 'number') return { received: payload }
    const stored = await this.store.addReport(minion, { ...piece, payload }, Date.now())
    if (stored === 'refused') throw new BrineError('denied', `job ${piece.jid} was not sent to ${minion}`)
    if (stored !== 'ignored') {
      this.announce([{ jid: stored.jid, minion }])
      await this.events.returned({ jid: stored.jid, minion }, { ...piece, payload })
    }
    return { received: piece.size }
  }

  /** A connected minion's job does not expire, however long it takes to claim it. */
  async expireOverdue(): Promise<void> {
    const overdue = await this.store.overdue(Date.now())
    const absent = overdue.filter(({ minion, lenient }) => !this.isReachable(minion, lenient))
    if (absent.length > 0) this.announce(await this.store.withdraw(absent, 'expired'))
  }

  isReachable(minion: string, lenient: boolean): boolean {
    return this.sessions.daemonOf(minion) !== undefined || (lenient && this.homecoming.isAwaited(minion))
  }

  announce(ended: readonly DeliveryKey[]): void {
    for (const { jid, minion } of ended) this.#ended.emit(jid, minion)
  }

  /** Gives the function that stops listening. */
  onEnded(jid: string, listener: (minion: string) => void): () => void {
    this.#ended.on(jid, listener)
    return () => this.#ended.off(jid, listener)
  }

  #publish({ jid, fun, args }: JobRecord, minions: readonly string[]): void {
    const order = { jid, fun, args, claimed: false, watched: this.audience.isWatching(jid) }
    for (const minion of minions) this.sessions.publish(minion, order)
  }
}
