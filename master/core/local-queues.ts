import { setMaxListeners } from 'node:events'
import type { Logger } from '../../shared/system/log/logger.ts'
import { BoundedQueue } from './bounded-queue.ts'
import { loggingFaults, type QueueLimits, type TaskHandler, type TaskQueue, type TaskQueues } from './task-queues.ts'

/** A single master's queues, which wait in its memory. */
export class LocalQueues implements TaskQueues {
  readonly areShared = false
  readonly #stop = new AbortController()

  constructor(private readonly log: Logger) {
    setMaxListeners(0, this.#stop.signal)
  }

  open<T>(_name: string, { width, capacity }: QueueLimits, handler: TaskHandler<T>): TaskQueue<T> {
    const { signal } = this.#stop
    const queue = new BoundedQueue(width, capacity)
    const handle = loggingFaults(handler, this.log)
    const openKeys = new Set<string>()
    return {
      async add(key, task, bytes = 0) {
        if (openKeys.has(key)) return true
        const work = async (): Promise<void> => {
          if (!signal.aborted) await handle(task, signal)
          openKeys.delete(key)
        }
        openKeys.add(key)
        const isQueued = queue.add(work, bytes)
        if (!isQueued) openKeys.delete(key)
        return isQueued
      },
    }
  }

  async close(): Promise<void> {
    this.#stop.abort()
  }
}
