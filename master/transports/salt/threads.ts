import type { KeyObject } from 'node:crypto'
import { availableParallelism } from 'node:os'
import { Notifier } from '../../../shared/base/async/wait.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { WorkerThread } from '../../../shared/system/process/worker-thread.ts'
import type { TaskRequest, Tasks } from './thread-tasks.ts'

const CONGESTED_BACKLOG = 16
/** One core is left for everything else. */
const SIGN_IN_THREADS = Math.min(Math.max(availableParallelism() - 1, 1), 4)

/**
 * Runs tasks off the main thread, in the order asked. It starts when it is first needed. Node's asynchronous crypto
 * has neither raw RSA nor OAEP with SHA-224, and thousands of signatures in its pool would hold up the reading of files.
 */
export class TaskThread {
  backlog = 0
  #worker: WorkerThread<TaskRequest, unknown> | undefined
  #closed = false
  readonly #relieved = new Notifier()

  constructor(private readonly data: { privateKey: KeyObject; secretKeys: readonly string[] }) {}

  async run<Name extends keyof Tasks>(name: Name, input: Parameters<Tasks[Name]>[0]): Promise<ReturnType<Tasks[Name]>> {
    if (this.#closed) throw new BrineError('unavailable', 'the master is stopping')
    if (!this.#worker?.isRunning) this.#worker = new WorkerThread('salt-thread', { data: this.data })
    this.backlog++
    const output = await this.#worker.ask({ name, input }).finally(() => {
      if (--this.backlog === CONGESTED_BACKLOG) this.#relieved.notify()
    })
    return output as ReturnType<Tasks[Name]>
  }

  get isCongested(): boolean {
    return this.backlog > CONGESTED_BACKLOG
  }

  /** Resolves when it stops being congested, or after `timeoutMs`. */
  relief(timeoutMs: number): Promise<void> {
    return this.#relieved.wait(timeoutMs)
  }

  async close(): Promise<void> {
    this.#closed = true
    await this.#worker?.close()
  }
}

/** Each kind of work has threads of its own, so that a storm of one delays no other. */
export class Threads {
  readonly pillar: TaskThread
  /** Signs publications, and masks small results. */
  readonly jobs: TaskThread
  /** For large requests, reports, events and the mine. */
  readonly bulk: TaskThread
  readonly #signIns: readonly TaskThread[]

  constructor(privateKey: KeyObject, secretKeys: readonly string[]) {
    const thread = (): TaskThread => new TaskThread({ privateKey, secretKeys })
    this.pillar = thread()
    this.jobs = thread()
    this.bulk = thread()
    this.#signIns = Array.from({ length: SIGN_IN_THREADS }, thread)
  }

  /** The one with the least to do. */
  get signIn(): TaskThread {
    return this.#signIns.reduce((idlest, thread) => (thread.backlog < idlest.backlog ? thread : idlest))
  }

  async close(): Promise<void> {
    await Promise.all([this.pillar, this.jobs, this.bulk, ...this.#signIns].map((thread) => thread.close()))
  }
}
