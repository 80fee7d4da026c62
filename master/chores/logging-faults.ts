import { describeError } from '../../shared/errors/brine-error.ts'
import type { Logger } from '../../shared/log/logger.ts'
import type { ChoreHandler } from './chores.ts'

/** Makes a handler that never rejects. A fault that lasts, such as a full disk, is logged once. */
export function loggingFaults<T>(handler: ChoreHandler<T>, log: Logger): ChoreHandler<T> {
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
