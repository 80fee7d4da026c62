import { describeError } from '../../shared/base/errors/brine-error.ts'
import { FaultLog } from '../../shared/system/log/fault-log.ts'
import type { Logger } from '../../shared/system/log/logger.ts'

export interface QueueLimits {
  /** How many tasks run at a time, in the whole cluster. They start in order. */
  readonly width: number
  /** How many may wait. */
  readonly capacity: number
  /** For how long a key counts as taken, where several masters offer it. If left out, until its task has ended. */
  readonly rememberMs?: number
}

/**
 * In a cluster it may be called again for a task whose master died or froze, so it must be safe to repeat. `signal`
 * aborts when the task has passed to another master, or this one stops. An error is logged, and ends the task.
 */
export type TaskHandler<T> = (task: T, signal: AbortSignal) => Promise<void>

export interface TaskQueue<T> {
  /** A task is plain data, and `bytes` about its size. True also if its key is taken; false if there is no room. */
  add(key: string, task: T, bytes?: number): Promise<boolean>
}

/** Work that is done once, by whichever master is free. Every master opens the same queues, and may offer the same tasks. */
export interface TaskQueues {
  /** False for a master that is not part of a cluster, whose tasks end with it. */
  readonly areShared: boolean
  /** `name` holds no colon. */
  open<T>(name: string, limits: QueueLimits, handler: TaskHandler<T>): TaskQueue<T>
  close(): Promise<void>
}

/** Makes a handler that never rejects. A fault that lasts, such as a full disk, is logged once. */
export function loggingFaults<T>(handler: TaskHandler<T>, log: Logger): TaskHandler<T> {
  const faults = new FaultLog(log)
  return async (task, signal) => {
    try {
      await handler(task, signal)
      faults.clear()
    } catch (error) {
      if (!signal.aborted) faults.report(describeError(error))
    }
  }
}
