import { Worker } from 'node:worker_threads'
import { BrineError, isSystemError, messageOf } from '../../../../shared/base/errors/brine-error.ts'
import { entryPoint } from '../../../../shared/system/process/entry-point.ts'
import { childrenOfThread, killTree } from '../../../../shared/system/process/process-tree.ts'
import type { Task } from '../render-queue.ts'
import type { TaskMessage, ThreadMessage } from './messages.ts'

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
/** V8 would let each thread's grow to 48 MB, nearly all of it garbage. */
const YOUNG_GENERATION_MB = 12

/** One worker thread, with the jobs and programs that it is running. */
export class Thread {
  /** Settles once the thread is gone. */
  readonly ended: Promise<void>
  readonly #worker: Worker
  readonly #jobs = new Map<number, { readonly job: Job; deadline?: NodeJS.Timeout }>()
  /** The job of each live child process. */
  readonly #children = new Map<number, number | undefined>()
  readonly #overdue = new Set<number | undefined>()
  #state: 'starting' | 'ready' | 'stopping' = 'starting'
  #threadId: string | undefined

  constructor(
    private readonly memoryMb: number,
    private readonly events: ThreadEvents,
  ) {
    this.#worker = new Worker(entryPoint('render-thread'), {
      resourceLimits: { maxOldGenerationSizeMb: memoryMb, maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
      // Node misses that a socket closed a command's pipe, and would close that number again, whoever has it by then.
      trackUnmanagedFds: false,
    })
    let cause: unknown
    this.#worker.on('message', (message: ThreadMessage) => this.#receive(message))
    this.#worker.on('error', (error) => {
      cause = error
    })
    this.ended = new Promise((resolve) => {
      this.#worker.once('exit', (status) => {
        for (const pid of this.#children.keys()) killTree(pid)
        if (this.#state !== 'stopping') this.#crashed(cause ?? `it exited with status ${status}`)
        resolve()
      })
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
    this.#worker.postMessage({ job: job.id, kind: job.task.kind, input: job.task.input } satisfies TaskMessage)
  }

  /** Gives the jobs that it had not finished. */
  stop(): Job[] {
    if (this.#state === 'stopping') return []
    this.#state = 'stopping'
    const children = new Set([...this.#children.keys(), ...(this.#threadId ? childrenOfThread(this.#threadId) : [])])
    for (const pid of children) killTree(pid)
    if (this.#children.size === 0) void this.#worker.terminate()
    else setTimeout(() => this.#worker.terminate(), REAPING_MS).unref()
    return this.jobs.flatMap(({ id }) => this.#take(id) ?? [])
  }

  #receive(message: ThreadMessage): void {
    if (message.type === 'ready') this.#ready(message.threadId)
    else if (message.type === 'spawned') {
      this.#children.set(message.pid, message.job)
      if (this.#state === 'stopping' || this.#overdue.has(message.job)) killTree(message.pid)
    } else if (message.type === 'exited') {
      this.#children.delete(message.pid)
      if (this.#state === 'stopping' && this.#children.size === 0) void this.#worker.terminate()
    } else {
      const job = this.#take(message.job)
      if (job === undefined) return
      if (message.type === 'done') job.resolve(message.output)
      else job.reject(new BrineError('failed', message.message))
      this.#finished(false)
    }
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

  #crashed(cause: unknown): void {
    this.#state = 'stopping'
    const error = isSystemError(cause, 'ERR_WORKER_OUT_OF_MEMORY')
      ? new BrineError('limit', `its worker ran out of memory at ${this.memoryMb} MB`)
      : new BrineError('failed', `its worker crashed: ${messageOf(cause)}`)
    this.events.crashed(
      error,
      this.jobs.flatMap(({ id }) => this.#take(id) ?? []),
    )
  }

  #take(id: number): Job | undefined {
    const running = this.#jobs.get(id)
    clearTimeout(running?.deadline)
    this.#jobs.delete(id)
    return running?.job
  }
}
