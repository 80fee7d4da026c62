import { describeError } from '../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { TaskHandler } from './task-queues.ts'

/** Makes a handler that never rejects. A fault that lasts, such as a full disk, is logged once. */
export function loggingFaults<T>(handler: TaskHandler<T>, log: Logger): TaskHandler<T> {
  let lastFault = ''
  return async (task, signal) => {
    try {
      await handler(task, signal)
      lastFault = ''
    } catch (error) {
      const fault = describeError(error)
      if (fault !== lastFault && !signal.aborted) log.error(fault)
      lastFault = fault
    }
  }
}
