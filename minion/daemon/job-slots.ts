import { pause } from '../../shared/base/async/wait.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { STATE_OPTIONS } from '../../shared/config/state-options.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import { decodeArguments } from '../../shared/protocol/job.ts'
import type { JobOrder } from '../../shared/protocol/messages.ts'
import { isStateRun } from '../../shared/secrets/unmask.ts'
import { stateRunOnHost } from '../../states/run/state-lock.ts'
import type { MinionConfig } from '../config/minion-config.ts'

/** What an operator needs in order to find and end the jobs that fill the slots. */
const JOB_CONTROL = /^(saltutil\.(running|is_running|(find|kill|term|signal)_job)|state\.running)$/
/** Read-only, but slow by design, so they may not pass a full limit. */
const SLOW_READS = /^test\.(sleep|rand_sleep|fib)$/

/** How many read-only calls pass a full limit at once, and how many of job control. */
const PASSING_AT_ONCE = 4
const STATE_LOCK_POLL_MS = 250

type Work = () => Promise<void>

/** Lets `size` pieces of work go on at once, in the order of their arrival. */
class Semaphore {
  #busy = 0
  readonly #waiting = new Set<() => void>()

  constructor(private readonly size: number) {}

  get isFull(): boolean {
    return this.#busy >= this.size
  }

  /** Once `skipWait` aborts, the work goes ahead without waiting. */
  async hold(skipWait: AbortSignal, work: Work): Promise<void> {
    if (!this.isFull || skipWait.aborted) this.#busy++
    else await this.#wait(skipWait)
    try {
      await work()
    } finally {
      this.#busy--
      if (!this.isFull) this.#waiting.values().next().value?.()
    }
  }

  #wait(skipWait: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const enter = (): void => {
        skipWait.removeEventListener('abort', enter)
        this.#waiting.delete(enter)
        this.#busy++
        resolve()
      }
      skipWait.addEventListener('abort', enter)
      this.#waiting.add(enter)
    })
  }
}

/** Decides when a job may have a process, under `process_count_max`. */
export class JobSlots {
  readonly #limit: number
  readonly #processes: Semaphore
  /** Held from before the claim, so that a job which waits is still queued. Scheduled jobs skip it, so they run offline. */
  readonly #claims: Semaphore
  /** Runs that wait for the state lock may not take every slot: its holder may be waiting for another job. */
  readonly #queuedRuns: Semaphore
  readonly #reads = new Semaphore(PASSING_AT_ONCE)
  readonly #control = new Semaphore(PASSING_AT_ONCE)

  constructor(
    private readonly config: MinionConfig,
    private readonly readOnlyFunctions: () => Promise<ReadonlySet<string>>,
  ) {
    const { process_count_max } = config.options
    this.#limit = process_count_max > 0 ? process_count_max : Number.POSITIVE_INFINITY
    this.#processes = new Semaphore(this.#limit)
    this.#claims = new Semaphore(this.#limit)
    this.#queuedRuns = new Semaphore(Math.ceil(this.#limit / 2))
  }

  /** Claims and runs a job of the master's in its turn. `skipWait` ends the wait, for a job that will start no process. */
  async forMaster(job: JobOrder, skipWait: AbortSignal, claim: () => Promise<boolean>, run: Work): Promise<void> {
    const claimThen = (work: Work) => async (): Promise<void> => {
      if (await claim()) await work()
    }
    const inOrdinaryTurn: Work = () =>
      this.#claims.hold(
        skipWait,
        claimThen(() => this.#processes.hold(skipWait, run)),
      )
    if (JOB_CONTROL.test(job.fun)) return this.#control.hold(skipWait, claimThen(run))
    if (this.#waitsForStateLock(job)) {
      return this.#queuedRuns.hold(skipWait, async () => {
        await this.#keepOnlySlotFree(skipWait)
        await inOrdinaryTurn()
      })
    }
    const isFull = this.#claims.isFull || this.#processes.isFull
    if (isFull && (await this.#onlyReads(job.fun))) return this.#reads.hold(skipWait, claimThen(run))
    return inOrdinaryTurn()
  }

  /** Runs a job that the minion began, in its turn. */
  async forMinion(job: JobOrder, skipWait: AbortSignal, run: Work): Promise<void> {
    if (this.#waitsForStateLock(job)) await this.#keepOnlySlotFree(skipWait)
    await this.#processes.hold(skipWait, run)
  }

  /** With a single slot, a run waits for the state lock without it. */
  async #keepOnlySlotFree(skipWait: AbortSignal): Promise<void> {
    while (this.#limit === 1 && !skipWait.aborted && (await stateRunOnHost(this.config.paths.data)))
      await pause(STATE_LOCK_POLL_MS, skipWait)
  }

  async #onlyReads(fun: string): Promise<boolean> {
    const readOnly = await this.readOnlyFunctions()
    return fun.startsWith('state.show_') || (readOnly.has(fun) && !SLOW_READS.test(fun))
  }

  #waitsForStateLock({ fun, args }: JobOrder): boolean {
    if (!isStateRun(fun)) return false
    const { named } = decodeArguments(args)
    const queue = named.get('queue') ?? readOptions(STATE_OPTIONS, this.config.opts).state_queue
    return isTruthy(queue) && !isTruthy(named.get('concurrent') ?? false)
  }
}
