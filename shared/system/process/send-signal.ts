import { isSystemError } from '../../base/errors/brine-error.ts'

/** False if there is no such process. A negative `pid` stands for the group that it leads. */
export function sendSignal(pid: number, signal: NodeJS.Signals | number): boolean {
  try {
    return process.kill(pid, signal)
  } catch (error) {
    if (isSystemError(error, 'ESRCH')) return false
    throw error
  }
}
