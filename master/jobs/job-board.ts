import { EventEmitter } from 'node:events'
import { BrineError } from '../../shared/errors/brine-error.ts'
import type { Answer, Body } from '../../shared/protocol/messages.ts'
import type { Session, Sessions } from '../sessions/sessions.ts'
import type { Delivery, DeliveryKey, JobRecord, NewJob, Store } from '../store/store.ts'
import type { Homecoming } from './homecoming.ts'
import { Uploads } from './uploads.ts'

/** Takes jobs from operators to minions, and reports back. Every change is in the store before anyone hears of it. */
export class JobBoard {
  readonly uploads = new Uploads()
  /** Emits a job's id, with a minion, when that minion's part has ended. */
  readonly #ended = new EventEmitter().setMaxListeners(0)

  constructor(
    private readonly store: Store,
    private readonly sessions: Sessions,
    private readonly homecoming: Homecoming,
  ) {}

  async submit(job: NewJob, targets: readonly string[]): Promise<{ jid: string; minions: string[] }> {
    const { jid, minions } = await this.store.addJob(job, targets)
    for (const minion of minions) this.sessions.publish(minion, { jid, fun: job.fun, args: job.args, claimed: false })
    return { jid, minions }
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
    return { published, ...(await this.store.owed(session.id, after)) }
  }

  async report(minion: string, piece: Body<'report'>): Promise<Answer<'report'>> {
    const payload = this.uploads.add(minion, piece)
    if (typeof payload === 'number') return { received: payload }
    const stored = await this.store.addReport(minion, { ...piece, payload }, Date.now())
    if (stored === 'refused') throw new BrineError('denied', `job ${piece.jid} was not sent to ${minion}`)
    if (stored !== 'ignored') this.announce([{ jid: stored.jid, minion }])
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
}
