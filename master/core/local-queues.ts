import { setMaxListeners } from 'node:events'
import type { Logger } from '../../shared/system/log/logger.ts'
import { BoundedQueue } from './bounded-queue.ts'
import { loggingFaults } from './logging-faults.ts'
import type { QueueLimits, TaskHandler, TaskQueue, TaskQueues } from './task-queues.ts'

/** A single master's queues, which wait in its memory. */
export class LocalQueues implements TaskQueues {
  readonly areShared = false
  readonly #stop = new AbortController()

  constructor(private readonly log: Logger) {
    setMaxListeners(0, this.#stop.signal)
  }

  open<T>(_name: string, { width, capacity }: QueueLimits, handler: TaskHandler<T>): TaskQueue<T> {
    const { signal } = this.#stop
    const line = new BoundedQueue(width, capacity)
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
