import { setMaxListeners } from 'node:events'
import { Backoff } from '../../shared/async/backoff.ts'
import { Bell, pause } from '../../shared/async/bell.ts'
import { describeError } from '../../shared/errors/brine-error.ts'
import type { Logger } from '../../shared/log/logger.ts'
import type { Delivery, JobRecord, RolloutPlan, Store } from '../store/store.ts'
import type { JobBoard } from './job-board.ts'
import { nextStep } from './rollout-step.ts'

/** Waits and absences end with no event to tell of it. */
const CHECK_MS = 250

/** Sends jobs out a few minions at a time. This runs on the master, so closing a terminal does not stop it. */
export class Rollouts {
  readonly #stop = new AbortController()
  readonly #driven = new Set<string>()

  constructor(
    private readonly store: Store,
    private readonly board: JobBoard,
    private readonly log: Logger,
  ) {
    setMaxListeners(0, this.#stop.signal)
  }

  /** Takes up every rollout in the store that is not being driven: a new one, or those from before a restart. */
  async resume(): Promise<void> {
    for (const job of await this.store.openRollouts()) {
      if (job.rollout === undefined || this.#driven.has(job.jid)) continue
      this.#driven.add(job.jid)
      void this.#drive(job, job.rollout).finally(() => this.#driven.delete(job.jid))
    }
  }

  stop(): void {
    this.#stop.abort()
  }

  async #drive(job: JobRecord, plan: RolloutPlan): Promise<void> {
    const { signal } = this.#stop
    const bell = new Bell()
    const backoff = new Backoff(1000, 30_000)
    const lastReachable = new Map<string, number>()
    let news = false
    const stopListening = this.board.onEnded(job.jid, () => {
      news = true
      bell.ring()
    })
    while (!signal.aborted) {
      try {
        news = false
        if (await this.#advance(job, plan, lastReachable)) break
        if (!news) await bell.wait(CHECK_MS, signal)
      } catch (error) {
        if (!signal.aborted) this.log.error(`the rollout of job ${job.jid} is held up: ${describeError(error)}`)
        await pause(backoff.next(), signal)
      }
    }
    stopListening()
  }

  /** True once there is nothing left to send. */
  async #advance(job: JobRecord, plan: RolloutPlan, lastReachable: Map<string, number>): Promise<boolean> {
    const deliveries = await this.store.deliveries(job.jid)
    const step = nextStep(plan, deliveries, this.#lost(job, deliveries, lastReachable), Date.now())
    if (step.kind === 'release' && step.minions.length > 0) await this.board.release(job, step.minions)
    if (step.kind === 'halt') {
      this.log.warning(`the rollout of job ${job.jid} was stopped: ${step.reason}`)
      this.board.announce(await this.store.withdraw(step.held, 'cancelled'))
    }
    return step.kind !== 'release'
  }

  /** Those that have been away, in the middle of the job, for as long as they had to take it. */
  #lost(job: JobRecord, deliveries: readonly Delivery[], lastReachable: Map<string, number>): Set<string> {
    const now = performance.now()
    const running = deliveries.filter(({ status }) => status === 'running').map(({ minion }) => minion)
    // A restart of the master is never held against a minion.
    for (const minion of running)
      if (!lastReachable.has(minion) || this.board.isReachable(minion, true)) lastReachable.set(minion, now)
    return new Set(running.filter((minion) => now - (lastReachable.get(minion) ?? now) > job.expiresAt - job.createdAt))
  }
}
