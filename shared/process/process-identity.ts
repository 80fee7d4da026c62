import { readFileSync } from 'node:fs'
import { isSystemError } from '../errors/brine-error.ts'

const bootId = readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').slice(0, 8)

/** Names a living process in a way that a reused pid, or a reboot, cannot match. Undefined if it has ended. */
export function identityOf(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
    // The fields after the command's name, which may itself hold spaces and brackets; see proc_pid_stat(5).
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
    const [state, startTime] = [fields[0], fields[19]]
    return state === 'Z' ? undefined : `${pid}-${startTime}-${bootId}`
  } catch (error) {
    if (isSystemError(error, 'ENOENT', 'ESRCH')) return undefined
    throw error
  }
}

export function isAlive(identity: string): boolean {
  return identityOf(Number.parseInt(identity, 10)) === identity
}
