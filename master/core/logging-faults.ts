import { describeError } from '../../shared/base/errors/brine-error.ts'
import { FaultLog } from '../../shared/system/log/fault-log.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { TaskHandler } from './task-queues.ts'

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
