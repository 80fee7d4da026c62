import { Backoff } from '../../../shared/base/async/backoff.ts'
import { Notifier, pause } from '../../../shared/base/async/wait.ts'
import { describeError } from '../../../shared/base/errors/brine-error.ts'
import { someOf } from '../../../shared/base/text/words.ts'
import { decodeArguments } from '../../../shared/protocol/job.ts'
import { isFalse } from '../../../shared/protocol/payload.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { clock } from '../clock.ts'
import type { Delivery, HealthCheck, JobRecord, RolloutPlan, Store } from '../store.ts'
import type { TaskQueue, TaskQueues } from '../task-queues.ts'
import type { FileServer } from '../trees/file-server.ts'
import { type Batch, Batches, type RolloutStop } from './batches.ts'
import type { JobService } from './job-service.ts'
import { dueForCheck, nextStep, type Step, unhealthy } from './rollout-step.ts'

/** Waits and absences end with no event to tell of it. */
const POLL_MS = 250
const QUEUE_LIMITS = { width: 1000, capacity: 100_000 }

export interface RolloutSetup {
  readonly store: Store
  readonly jobs: JobService
  readonly files: Pick<FileServer, 'pinJob'>
  readonly queues: TaskQueues
  readonly log: Logger
}

/**
 * Sends jobs out a few minions at a time. This runs on a master, so closing a terminal does not stop it. Each step
 * follows from the store alone, so any master can take a rollout over, and two that overlap release the same minions.
 */
export class Rollouts {
  readonly #queue: TaskQueue<string>
  readonly #batches: Batches

  constructor(private readonly setup: RolloutSetup) {
    this.#batches = new Batches(setup.store)
    this.#queue = setup.queues.open('rollouts', QUEUE_LIMITS, (jid, signal) => this.#drive(jid, signal))
  }

  /** Changes nothing if it is being driven. */
  begin(jid: string): void {
    void this.#queue.add(jid, jid)
  }

  /** Takes up every rollout in the store that is not being driven, such as those from before a restart. */
  async resume(): Promise<void> {
    for (const { jid } of await this.setup.store.openRollouts()) this.begin(jid)
    for await (const jid of this.#batches.open()) this.begin(jid)
  }

  /** Has a job that is being cancelled send no more checks, and cancel the one that is under way. */
  async cancelChecks(jid: string): Promise<void> {
    if ((await this.#batches.current(jid)) === undefined) return
    await this.#batches.stop(jid, { reason: 'it was cancelled', minions: [] })
  }

  async stopOf({ jid, rollout }: JobRecord): Promise<RolloutStop | undefined> {
    return rollout?.check && this.#batches.stopOf(jid)
  }

  async #drive(jid: string, signal: AbortSignal): Promise<void> {
    const { store, jobs, log } = this.setup
    let job: JobRecord | undefined
    const notifier = new Notifier()
    const backoff = new Backoff(1000, 30_000)
    const seen = new Observations(store, jobs)
    let hasEnding = false
    const stopListening = jobs.onEnded(jid, () => {
      hasEnding = true
      notifier.notify()
    })
    while (!signal.aborted) {
      try {
        hasEnding = false
        job ??= await store.job(jid)
        if (await this.#advance(jid, job, seen)) break
        if (!hasEnding) await notifier.wait(POLL_MS, signal)
      } catch (error) {
        if (!signal.aborted) log.child({ jid }).error(`the rollout of job ${jid} is held up: ${describeError(error)}`)
        await pause(backoff.next(), signal)
      }
    }
    stopListening()
  }

  /** True once there is nothing left to do. */
  async #advance(jid: string, job: JobRecord | undefined, seen: Observations): Promise<boolean> {
    if (job?.rollout !== undefined) {
      const { check } = job.rollout
      if (check === undefined) return this.#fillWindow(job, job.rollout, seen)
      if (!(await this.#advanceBatch(job, job.rollout, check, seen))) return false
    }
    await this.#batches.end(jid)
    return true
  }

  async #fillWindow(job: JobRecord, plan: RolloutPlan, seen: Observations): Promise<boolean> {
    const { deliveries, lost } = await seen.of(job.jid, job, plan.falseFails)
    const step = nextStep(plan, deliveries, lost, clock.now())
    if (step.kind === 'release' && step.minions.length > 0) await this.setup.jobs.release(job, step.minions)
    if (step.kind === 'halt') await this.#halt(job, step)
    return step.kind !== 'release'
  }

  /** With a health check, a batch ends and passes it before any minion of the next one starts. */
  async #advanceBatch(job: JobRecord, plan: RolloutPlan, check: HealthCheck, seen: Observations): Promise<boolean> {
    const { store, jobs } = this.setup
    const batch = await this.#batches.current(job.jid)
    const stop = await this.#batches.stopOf(job.jid)
    const { deliveries, lost } = await seen.of(job.jid, job, plan.falseFails)
    const held = deliveries.filter((delivery) => delivery.held && delivery.status === 'queued')
    if (stop !== undefined) {
      await this.#halt(job, { held, reason: stop.reason })
      if (stop.check === undefined && batch?.check !== undefined && (await store.job(batch.check)))
        await jobs.cancel(batch.check)
      return true
    }
    const step = nextStep({ ...plan, waitMs: 0 }, deliveries, lost, clock.now())
    if (step.kind === 'halt') {
      await this.#halt(job, step)
      return true
    }
    if (batch !== undefined && batch.check === undefined) {
      const members = new Set(batch.minions)
      // A master may have died between storing the batch and releasing it.
      const unreleased = held.map(({ minion }) => minion).filter((minion) => members.has(minion))
      if (unreleased.length > 0) await jobs.release(job, unreleased)
      const own = deliveries.filter(({ minion }) => members.has(minion))
      const due = dueForCheck(plan, own, lost, clock.now())
      if (due === undefined) return false
      if (due.length > 0) {
        const sent = await this.#sendCheck(job, check, batch, due)
        await this.#batches.replace(job.jid, batch, { ...batch, minions: due, check: sent })
        return false
      }
    } else if (batch?.check !== undefined && !(await this.#hasPassed(job, plan, batch, batch.check, seen))) return false

    if (step.kind === 'done') return true
    const next = { number: (batch?.number ?? 0) + 1, minions: step.minions }
    if (next.minions.length > 0 && (await this.#batches.replace(job.jid, batch, next)))
      await jobs.release(job, next.minions)
    return false
  }

  /** It is a job of the same user, on the same commits. Sending it again gives the same job. */
  async #sendCheck(job: JobRecord, check: HealthCheck, batch: Batch, minions: readonly string[]): Promise<string> {
    const { user, lenient } = job
    const call = { fun: check.fun, args: Buffer.from(check.args, 'base64') }
    const createdAt = clock.now()
    const expiresAt = createdAt + job.expiresAt - job.createdAt
    const snapshot = await this.setup.files.pinJob(
      { fun: call.fun, ...decodeArguments(call.args) },
      { expiresAt, snapshot: job.snapshot },
    )
    const terms = { target: minions.join(), targetType: 'list', user, createdAt, expiresAt, lenient, snapshot }
    const origin = { cause: { parent: job.jid, depth: job.cause?.depth }, once: `check/${job.jid}/${batch.number}` }
    return (await this.setup.jobs.submit({ ...call, ...terms, ...origin }, minions)).jid
  }

  /** False while the check goes on. If it has failed, the rollout is marked as stopped. */
  async #hasPassed(job: JobRecord, plan: RolloutPlan, batch: Batch, check: string, seen: Observations) {
    const { deliveries, lost } = await seen.of(check, job, true)
    const minions = unhealthy(plan, batch.minions, deliveries, lost)
    if (minions === undefined) return false
    if (minions.length === 0) return true
    const reason = `the health check of batch ${batch.number} (job ${check}) failed on ${someOf(minions)}`
    await this.#batches.stop(job.jid, { reason, check, minions })
    return false
  }

  async #halt({ jid }: JobRecord, { held, reason }: Omit<Extract<Step, { kind: 'halt' }>, 'kind'>): Promise<void> {
    const { store, jobs, log } = this.setup
    log.child({ jid }).warning(`the rollout of job ${jid} was stopped: ${reason}`)
    if (held.length > 0) jobs.announce(await store.withdraw(held, 'cancelled'))
  }
}

/** What the master that drives a rollout has seen of its minions, in the job itself and in its checks. */
class Observations {
  readonly #lastReachable = new Map<string, number>()
  readonly #returnedFalse = new Map<string, boolean>()

  constructor(
    private readonly store: Store,
    private readonly jobs: JobService,
  ) {}

  /** `lost` have been away, in the middle of the job, for as long as they had to take `rollout`. */
  async of(
    jid: string,
    rollout: JobRecord,
    falseFails = false,
  ): Promise<{ deliveries: Delivery[]; lost: Set<string> }> {
    const stored = await this.store.deliveries(jid)
    const deliveries = falseFails ? await this.#withFalseAsFailed(stored) : stored
    const now = performance.now()
    const lost = new Set<string>()
    for (const { minion } of deliveries.filter(({ status }) => status === 'running')) {
      // A restart of the master is never held against a minion.
      const since = this.jobs.isReachable(minion, true) ? now : (this.#lastReachable.get(jid + minion) ?? now)
      this.#lastReachable.set(jid + minion, since)
      if (now - since > rollout.expiresAt - rollout.createdAt) lost.add(minion)
    }
    return { deliveries, lost }
  }

  async #withFalseAsFailed(deliveries: readonly Delivery[]): Promise<Delivery[]> {
    const returnedFalse = this.#returnedFalse
    for (const { jid, minion, status } of deliveries) {
      if (status !== 'succeeded' || returnedFalse.has(jid + minion)) continue
      const [outcome] = await this.store.outcomes(jid, [minion])
      returnedFalse.set(jid + minion, isFalse(outcome?.payload ?? new Uint8Array()))
    }
    return deliveries.map((each) => (returnedFalse.get(each.jid + each.minion) ? { ...each, status: 'failed' } : each))
  }
}
