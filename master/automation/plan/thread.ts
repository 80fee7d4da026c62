import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { WorkerThread } from '../../../shared/system/process/worker-thread.ts'
import type { Setup, Tasks } from './compile/tasks.ts'

type Thread = WorkerThread<{ kind: keyof Tasks; input: unknown }, unknown, string | undefined>

const HEAP_MB = 384
const YOUNG_GENERATION_MB = 32
const MAX_RESTARTS = 5

/**
 * The thread in which a plan compiles. A render that hangs, as a regular expression can, or that uses up the heap, ends
 * only that thread. The work is then done again in another, in which that render fails at once.
 */
export class PlanThread {
  readonly #barred: [string, string][] = []
  #thread: Thread | undefined
  #rendering: string | undefined
  #stall: NodeJS.Timeout | undefined
  #isClosed = false

  constructor(
    private readonly setup: Setup,
    private readonly renderTimeoutMs: number,
  ) {}

  async ask<Kind extends keyof Tasks>(
    kind: Kind,
    input: Parameters<Tasks[Kind]>[0],
  ): Promise<Awaited<ReturnType<Tasks[Kind]>>> {
    for (;;) {
      const thread = this.#start()
      let hasStalled = false
      this.#rendering = undefined
      this.#stall = setTimeout(() => {
        // Between renders it reads and compares, which may be slow. The plan's own time limit covers that.
        if (this.#rendering === undefined) return void this.#stall?.refresh()
        hasStalled = true
        void thread.close()
      }, this.renderTimeoutMs)
      try {
        return (await thread.ask({ kind, input })) as Awaited<ReturnType<Tasks[Kind]>>
      } catch (error) {
        if (thread.isRunning || this.#isClosed || !(error instanceof BrineError)) throw error
        this.#bar(hasStalled ? `it did not end within ${this.renderTimeoutMs / 1000} s` : error.message)
      } finally {
        clearTimeout(this.#stall)
      }
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await this.#thread?.close()
  }

  #start(): Thread {
    if (this.#isClosed) throw new BrineError('unavailable', 'the plan has ended')
    if (this.#thread?.isRunning) return this.#thread
    this.#thread = new WorkerThread('plan-thread', {
      data: { ...this.setup, barred: this.#barred } satisfies Setup,
      heapMb: HEAP_MB,
      youngGenerationMb: YOUNG_GENERATION_MB,
      onNotice: (label: string | undefined) => {
        this.#rendering = label
        this.#stall?.refresh()
      },
    })
    return this.#thread
  }

  #bar(reason: string): void {
    if (this.#rendering === undefined || this.#barred.length === MAX_RESTARTS)
      throw new BrineError(
        'limit',
        `the plan was given up at ${this.#rendering ?? 'a step between renders'}: ${reason}`,
      )
    this.#barred.push([this.#rendering, reason])
  }
}
