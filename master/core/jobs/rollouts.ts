import { Backoff } from '../../../shared/base/async/backoff.ts'
import { Notifier, pause } from '../../../shared/base/async/wait.ts'
import { describeError } from '../../../shared/base/errors/brine-error.ts'
import { toPayload } from '../../../shared/protocol/payload.ts'
import { sameBytes } from '../../../shared/system/crypto/keys.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { clock } from '../clock.ts'
import type { Delivery, JobRecord, RolloutPlan, Store } from '../store.ts'
import type { TaskQueue, TaskQueues } from '../task-queues.ts'
import type { JobService } from './job-service.ts'
import { nextStep } from './rollout-step.ts'

/** Waits and absences end with no event to tell of it. */
const CHECK_MS = 250
const QUEUE_LIMITS = { width: 1000, capacity: 100_000 }
const FALSE = toPayload(false)

/** What the master that drives a rollout has seen of its minions. */
interface Observations {
  readonly lastReachable: Map<string, number>
  readonly returnedFalse: Map<string, boolean>
}

/**
 * Sends jobs out a few minions at a time. This runs on a master, so closing a terminal does not stop it. Each step
 * follows from the store alone, so any master can take a rollout over, and two that overlap release the same minions.
 */
export class Rollouts {
  readonly #queue: TaskQueue<string>

  constructor(
    private readonly store: Store,
    private readonly jobs: JobService,
    queues: TaskQueues,
    private readonly log: Logger,
  ) {
    this.#queue = queues.open('rollouts', QUEUE_LIMITS, (jid, signal) => this.#drive(jid, signal))
  }

  /** Changes nothing if it is being driven. */
  begin(jid: string): void {
    void this.#queue.add(jid, jid)
  }

  /** Takes up every rollout in the store that is not being driven, such as those from before a restart. */
  async resume(): Promise<void> {
    for (const { jid } of await this.store.openRollouts()) this.begin(jid)
  }

  async #drive(jid: string, signal: AbortSignal): Promise<void> {
    let job: JobRecord | undefined
    const notifier = new Notifier()
    const backoff = new Backoff(1000, 30_000)
    const seen: Observations = { lastReachable: new Map(), returnedFalse: new Map() }
    let hasEnding = false
    const stopListening = this.jobs.onEnded(jid, () => {
      hasEnding = true
      notifier.notify()
    })
    while (!signal.aborted) {
      try {
        hasEnding = false
        job ??= await this.store.job(jid)
        if (job?.rollout === undefined) break
        const isDone = await this.#advance(job, job.rollout, seen)
        if (isDone) break
        if (!hasEnding) await notifier.wait(CHECK_MS, signal)
      } catch (error) {
        if (!signal.aborted)
          this.log.child({ jid }).error(`the rollout of job ${jid} is held up: ${describeError(error)}`)
        await pause(backoff.next(), signal)
      }
    }
    stopListening()
  }

  /** True once there is nothing left to send. */
  async #advance(job: JobRecord, plan: RolloutPlan, seen: Observations): Promise<boolean> {
    const stored = await this.store.deliveries(job.jid)
    const deliveries = plan.falseFails ? await this.#withFalseAsFailed(stored, seen) : stored
    const step = nextStep(plan, deliveries, this.#lost(job, deliveries, seen.lastReachable), clock.now())
    if (step.kind === 'release' && step.minions.length > 0) await this.jobs.release(job, step.minions)
    if (step.kind === 'halt') {
      this.log.child({ jid: job.jid }).warning(`the rollout of job ${job.jid} was stopped: ${step.reason}`)
      this.jobs.announce(await this.store.withdraw(step.held, 'cancelled'))
    }
    return step.kind !== 'release'
  }

  async #withFalseAsFailed(deliveries: readonly Delivery[], { returnedFalse }: Observations): Promise<Delivery[]> {
    for (const { jid, minion, status } of deliveries) {
      if (status !== 'succeeded' || returnedFalse.has(minion)) continue
      const [outcome] = await this.store.outcomes(jid, [minion])
      returnedFalse.set(minion, sameBytes(outcome?.payload ?? new Uint8Array(), FALSE))
    }
    return deliveries.map((each) => (returnedFalse.get(each.minion) ? { ...each, status: 'failed' } : each))
  }

  /** Those that have been away, in the middle of the job, for as long as they had to take it. */
  #lost(job: JobRecord, deliveries: readonly Delivery[], lastReachable: Map<string, number>): Set<string> {
    const now = performance.now()
    const running = deliveries.filter(({ status }) => status === 'running').map(({ minion }) => minion)
    // A restart of the master is never held against a minion.
    for (const minion of running)
      if (!lastReachable.has(minion) || this.jobs.isReachable(minion, true)) lastReachable.set(minion, now)
    return new Set(running.filter((minion) => now - (lastReachable.get(minion) ?? now) > job.expiresAt - job.createdAt))
  }
}
