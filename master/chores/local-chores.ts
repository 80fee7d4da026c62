import { setMaxListeners } from 'node:events'
import type { Logger } from '../../shared/log/logger.ts'
import type { ChoreHandler, Chores, Line, LineLimits } from './chores.ts'
import { loggingFaults } from './logging-faults.ts'
import { WorkLine } from './work-line.ts'

/** A single master's chores, which wait in its memory. */
export class LocalChores implements Chores {
  readonly areShared = false
  readonly #stop = new AbortController()

  constructor(private readonly log: Logger) {
    setMaxListeners(0, this.#stop.signal)
  }

  line<T>(_name: string, { width, capacity }: LineLimits, handler: ChoreHandler<T>): Line<T> {
    const { signal } = this.#stop
    const line = new WorkLine(width, capacity)
    const handle = loggingFaults(handler, this.log)
    const open = new Set<string>()
    return {
      async add(key, task, bytes = 0) {
        if (open.has(key)) return true
        const work = async (): Promise<void> => {
          await (signal.aborted || handle(task, signal))
          open.delete(key)
        }
        open.add(key)
        return line.add(work, bytes) || !open.delete(key)
      },
    }
  }

  async close(): Promise<void> {
    this.#stop.abort()
  }
}
