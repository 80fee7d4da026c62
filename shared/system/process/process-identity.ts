import { readFileSync } from 'node:fs'
import { ifPresent } from '../../base/errors/brine-error.ts'
import { readProcessStat } from './process-stat.ts'

/** Empty in a chroot without /proc, where no process has an identity either. */
export const bootId = ifPresent(() => readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').slice(0, 8)) ?? ''

/** Names a living process in a way that a reused pid, or a reboot, cannot match. Undefined if it has ended. */
export function identityOf(pid: number): string | undefined {
  const stat = readProcessStat(pid)
  return stat === undefined || stat.ended ? undefined : `${pid}-${stat.started}-${bootId}`
}

export function isAlive(identity: string): boolean {
  return identityOf(Number.parseInt(identity, 10)) === identity
}
