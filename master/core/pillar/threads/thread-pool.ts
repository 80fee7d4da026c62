import { availableParallelism } from 'node:os'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../../../shared/system/log/logger.ts'
import type { QueueStats, RenderQueue, Task, TaskKind, TaskOutput, ThreadStats } from '../render-queue.ts'
import { type Job, Thread } from './thread.ts'

export interface PoolOptions {
  /** The most threads in each lane. */
  readonly threads: number
  /** The cap on each thread's heap. */
  readonly memoryMb: number
  readonly log: Logger
  /** A thread with nothing to do for this long is stopped. */
  readonly idleMs?: number
}

interface Lane {
  readonly jobsPerThread: number
  /** More threads than this start only when the lane has stalled. */
  readonly eagerThreads: number
  readonly queue: Job[]
  readonly threads: Set<Thread>
  lastStartAt: number
  stallTimer?: NodeJS.Timeout
}

const WAITING_JOBS_PER_THREAD = 16
const IDLE_MS = 30_000
const STALL_MS = 1000

/** The work queue of a single master. Threads start when there is work for them and stop when there is none. */
export class ThreadPool implements RenderQueue {
  readonly #lanes: Readonly<Record<Task['lane'], Lane>> = {
    // Past one for each core, threads only take memory, and the CPU that the main thread needs to answer minions.
    computing: newLane(1, availableParallelism()),
    waiting: newLane(WAITING_JOBS_PER_THREAD, Number.POSITIVE_INFINITY),
    nested: newLane(WAITING_JOBS_PER_THREAD, 1),
  }
  readonly #idleTimers = new Map<Thread, NodeJS.Timeout>()
  readonly #counts = { completed: 0, timedOut: 0, crashes: 0 }
  #lastJob = 0
  #closed = false

  constructor(private readonly options: PoolOptions) {}

  run<Kind extends TaskKind>(task: Task<Kind>): Promise<TaskOutput<Kind>> {
    if (this.#closed) return Promise.reject(stopping())
    return new Promise((resolve, reject) => {
      const lane = this.#lanes[task.lane]
      lane.queue.push({ id: ++this.#lastJob, task, queuedAt: performance.now(), resolve, reject })
      this.#dispatch(lane)
    })
  }

  stats(): QueueStats {
    return { computing: statsOf(this.#lanes.computing), waiting: statsOf(this.#lanes.waiting), ...this.#counts }
  }

  async close(): Promise<void> {
    this.#closed = true
    const lanes = Object.values(this.#lanes)
    const threads = lanes.flatMap((lane) => [...lane.threads])
    for (const job of [...lanes.flatMap(({ queue }) => queue.splice(0)), ...threads.flatMap((thread) => thread.stop())])
      job.reject(stopping())
    await Promise.all(threads.map(({ ended }) => ended))
  }

  #dispatch(lane: Lane): void {
    for (let job = lane.queue[0]; job !== undefined; job = lane.queue[0]) {
      const thread = this.#threadFor(job, lane)
      if (thread === undefined) return
      lane.queue.shift()
      clearTimeout(this.#idleTimers.get(thread))
      lane.lastStartAt = performance.now()
      thread.start(job)
    }
  }

  /** The oldest thread with room, so that under a light load the others fall idle. */
  #threadFor(job: Job, lane: Lane): Thread | undefined {
    const usable = [...lane.threads].filter((thread) => thread.usable)
    const hasRoom = ({ jobs }: Thread): boolean =>
      jobs.length === 0 || (jobs.length < lane.jobsPerThread && !job.alone && !jobs[0]?.alone)
    const free = usable.find(hasRoom)
    if (free !== undefined || usable.length >= this.options.threads) return free
    if (usable.length < lane.eagerThreads || performance.now() - lane.lastStartAt >= STALL_MS)
      return this.#startThread(lane)
    this.#dispatchLater(lane)
    return undefined
  }

  /** So that quick jobs do not wait for long ones while there may be more threads. */
  #dispatchLater(lane: Lane): void {
    lane.stallTimer ??= setTimeout(() => {
      lane.stallTimer = undefined
      this.#dispatch(lane)
    }, STALL_MS).unref()
  }

  #startThread(lane: Lane): Thread {
    const thread: Thread = new Thread(this.options.memoryMb, {
      finished: (timedOut) => {
        this.#counts[timedOut ? 'timedOut' : 'completed']++
        this.#dispatch(lane)
        if (thread.usable && thread.jobs.length === 0) this.#stopIfIdle(thread)
      },
      crashed: (error, jobs) => this.#recover(lane, error, jobs),
    })
    lane.threads.add(thread)
    void thread.ended.then(() => {
      lane.threads.delete(thread)
      clearTimeout(this.#idleTimers.get(thread))
      this.#idleTimers.delete(thread)
    })
    return thread
  }

  #stopIfIdle(thread: Thread): void {
    this.#idleTimers.set(
      thread,
      setTimeout(() => thread.stop(), this.options.idleMs ?? IDLE_MS),
    )
  }

  #recover(lane: Lane, error: BrineError, jobs: readonly Job[]): void {
    this.#counts.crashes++
    this.options.log.error(`a task was lost: ${error.message}`)
    if (jobs.length === 1) jobs[0]?.reject(error)
    else lane.queue.unshift(...jobs.map((job) => ({ ...job, alone: true })))
    this.#dispatch(lane)
  }
}

function newLane(jobsPerThread: number, eagerThreads: number): Lane {
  return { jobsPerThread, eagerThreads, queue: [], threads: new Set(), lastStartAt: 0 }
}

function statsOf({ queue, threads }: Lane): ThreadStats {
  return {
    queued: queue.length,
    running: [...threads].reduce((sum, { jobs }) => sum + jobs.length, 0),
    workers: threads.size,
    waitMs: Math.round(performance.now() - (queue[0]?.queuedAt ?? performance.now())),
  }
}

function stopping(): BrineError {
  return new BrineError('unavailable', 'the master is stopping')
}
