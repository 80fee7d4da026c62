import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { WorkerThread } from '../../../shared/system/process/worker-thread.ts'
import { CurrentRender } from './compile/current-render.ts'
import type { Setup, Tasks } from './compile/tasks.ts'

type Thread = WorkerThread<{ kind: keyof Tasks; input: unknown }, unknown>

const HEAP_MB = 384
const YOUNG_GENERATION_MB = 32
const MAX_RESTARTS = 5
const LOOKS_PER_TIMEOUT = 10

/**
 * The thread in which a plan compiles. A render that hangs, as a regular expression can, or that uses up the heap, ends
 * only that thread. The work is then done again in another, in which that render fails at once.
 */
export class PlanThread {
  readonly #barred: [string, string][] = []
  #thread: Thread | undefined
  readonly #current = new CurrentRender()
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
      this.#current.label = undefined
      const thread = this.#start()
      let hasStalled = false
      const watch = this.#onStall(() => {
        hasStalled = true
        void thread.close()
      })
      try {
        return (await thread.ask({ kind, input })) as Awaited<ReturnType<Tasks[Kind]>>
      } catch (error) {
        if (thread.isRunning || this.#isClosed || !(error instanceof BrineError)) throw error
        this.#bar(hasStalled ? `it did not end within ${this.renderTimeoutMs / 1000} s` : error.message)
      } finally {
        clearInterval(watch)
      }
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await this.#thread?.close()
  }

  /** Between renders it reads and compares, which may be slow. The plan's own time limit covers that. */
  #onStall(end: () => void): NodeJS.Timeout {
    let seen = { changes: -1, at: 0 }
    return setInterval(() => {
      const { changes, label } = this.#current
      if (changes !== seen.changes) seen = { changes, at: performance.now() }
      else if (label !== undefined && performance.now() - seen.at >= this.renderTimeoutMs) end()
    }, this.renderTimeoutMs / LOOKS_PER_TIMEOUT)
  }

  #start(): Thread {
    if (this.#isClosed) throw new BrineError('unavailable', 'the plan has ended')
    if (this.#thread?.isRunning) return this.#thread
    this.#thread = new WorkerThread('plan-thread', {
      data: { setup: { ...this.setup, barred: this.#barred } satisfies Setup, current: this.#current.memory },
      heapMb: HEAP_MB,
      youngGenerationMb: YOUNG_GENERATION_MB,
    })
    return this.#thread
  }

  #bar(reason: string): void {
    const { label } = this.#current
    if (label === undefined || this.#barred.length === MAX_RESTARTS)
      throw new BrineError('limit', `the plan was given up at ${label ?? 'a step between renders'}: ${reason}`)
    this.#barred.push([label, reason])
  }
}
