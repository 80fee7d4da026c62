import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { childrenOfThread, killTree } from '../../../../shared/system/process/process-tree.ts'
import { WorkerThread } from '../../../../shared/system/process/worker-thread.ts'
import type { Task, TaskKind } from '../render-queue.ts'

export interface TaskMessage {
  readonly job: number
  readonly kind: TaskKind
  readonly input: unknown
}

export type ThreadNotice =
  /** `threadId` is the kernel's. */
  | { readonly type: 'ready'; readonly threadId?: string }
  | { readonly type: 'spawned'; readonly job?: number; readonly pid: number }
  | { readonly type: 'exited'; readonly pid: number }

export interface Job {
  readonly id: number
  readonly task: Task
  readonly queuedAt: number
  /** Set once it has shared a thread that crashed, to learn whether it was the cause. */
  alone?: boolean
  resolve(output: unknown): void
  reject(error: BrineError): void
}

export interface ThreadEvents {
  /** A job has been settled, one way or the other. */
  finished(timedOut: boolean): void
  /** `jobs` are not settled. */
  crashed(error: BrineError, jobs: readonly Job[]): void
}

/** How long a thread has to collect the programs that were killed under it, which would otherwise stay as zombies. */
const REAPING_MS = 1000
const YOUNG_GENERATION_MB = 12

/** One worker thread, with the jobs and programs that it is running. */
export class Thread {
  /** Settles once the thread is gone. */
  readonly ended: Promise<void>
  readonly #worker: WorkerThread<TaskMessage, unknown, ThreadNotice>
  readonly #jobs = new Map<number, { readonly job: Job; deadline?: NodeJS.Timeout }>()
  /** The job of each live child process. */
  readonly #children = new Map<number, number | undefined>()
  readonly #overdue = new Set<number | undefined>()
  #state: 'starting' | 'ready' | 'stopping' = 'starting'
  #threadId: string | undefined

  constructor(
    memoryMb: number,
    private readonly events: ThreadEvents,
  ) {
    this.#worker = new WorkerThread('render-thread', {
      heapMb: memoryMb,
      youngGenerationMb: YOUNG_GENERATION_MB,
      onNotice: (notice) => this.#receive(notice),
    })
    this.ended = this.#worker.ended.then((error) => {
      for (const pid of this.#children.keys()) killTree(pid)
      if (this.#state === 'stopping') return
      this.#state = 'stopping'
      events.crashed(error, this.#takeAll())
    })
  }

  get jobs(): Job[] {
    return Array.from(this.#jobs.values(), ({ job }) => job)
  }

  /** Nothing can call off an overdue task, so its thread takes no more, and stops when its other jobs are done. */
  get usable(): boolean {
    return this.#state !== 'stopping' && this.#overdue.size === 0
  }

  start(job: Job): void {
    this.#jobs.set(job.id, { job, deadline: this.#state === 'ready' ? this.#deadline(job) : undefined })
    this.#worker.ask({ job: job.id, kind: job.task.kind, input: job.task.input }).then(
      (output) => this.#settle(job.id, () => job.resolve(output)),
      (error: BrineError) => {
        // The jobs of a thread that crashed go back to the pool.
        if (this.#worker.isRunning) this.#settle(job.id, () => job.reject(error))
      },
    )
  }

  /** Gives the jobs that it had not finished. */
  stop(): Job[] {
    if (this.#state === 'stopping') return []
    this.#state = 'stopping'
    const children = new Set([...this.#children.keys(), ...(this.#threadId ? childrenOfThread(this.#threadId) : [])])
    for (const pid of children) killTree(pid)
    if (this.#children.size === 0) void this.#worker.close()
    else setTimeout(() => this.#worker.close(), REAPING_MS).unref()
    return this.#takeAll()
  }

  #receive(message: ThreadNotice): void {
    if (message.type === 'ready') this.#ready(message.threadId)
    else if (message.type === 'spawned') {
      this.#children.set(message.pid, message.job)
      if (this.#state === 'stopping' || this.#overdue.has(message.job)) killTree(message.pid)
    } else {
      this.#children.delete(message.pid)
      if (this.#state === 'stopping' && this.#children.size === 0) void this.#worker.close()
    }
  }

  /** A job that was overdue has been settled already. */
  #settle(id: number, settle: () => void): void {
    if (this.#take(id) === undefined) return
    settle()
    this.#finished(false)
  }

  #ready(threadId: string | undefined): void {
    if (this.#state !== 'starting') return
    this.#state = 'ready'
    this.#threadId = threadId
    for (const running of this.#jobs.values()) running.deadline = this.#deadline(running.job)
  }

  #deadline({ id, task }: Job): NodeJS.Timeout {
    return setTimeout(() => {
      this.#overdue.add(id)
      for (const [pid, job] of this.#children) if (job === id) killTree(pid)
      this.#take(id)?.reject(new BrineError('limit', `took longer than ${task.deadlineMs / 1000} s`))
      this.#finished(true)
    }, task.deadlineMs)
  }

  #finished(timedOut: boolean): void {
    if (!this.usable && this.#jobs.size === 0) this.stop()
    this.events.finished(timedOut)
  }

  #takeAll(): Job[] {
    return this.jobs.flatMap(({ id }) => this.#take(id) ?? [])
  }

  #take(id: number): Job | undefined {
    const running = this.#jobs.get(id)
    clearTimeout(running?.deadline)
    this.#jobs.delete(id)
    return running?.job
  }
}
