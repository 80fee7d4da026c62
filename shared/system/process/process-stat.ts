import { readdirSync, readFileSync } from 'node:fs'
import { unlessSystemError } from '../../base/errors/brine-error.ts'

/** From proc_pid_stat(5). Times are in clock ticks. */
export interface ProcessStat {
  readonly pid: number
  /** At most 15 bytes of it. */
  readonly name: string
  /** One letter, such as Z for a process that has ended and awaits its parent. */
  readonly state: string
  /** Whether it has begun to exit. It lets go of its files and locks before it shows as Z. */
  readonly ended: boolean
  readonly parent: number
  readonly session: number
  readonly cpu: Readonly<Record<'user' | 'system' | 'childrenUser' | 'childrenSystem', number>>
  readonly threads: number
  /** Since boot. */
  readonly started: number
  readonly virtualBytes: number
}

const PF_EXITING = 0x4

export function processIds(): number[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(Number)
    .sort((a, b) => a - b)
}

/** Undefined if the process is gone, or hidden from this user. */
export function readProcessStat(pid: number): ProcessStat | undefined {
  const line = unlessSystemError(() => readFileSync(`/proc/${pid}/stat`, 'utf8'), 'ENOENT', 'ESRCH', 'EACCES', 'EPERM')
  return line === undefined ? undefined : parseStat(pid, line)
}

function parseStat(pid: number, line: string): ProcessStat {
  // The name is in parentheses, and may itself hold any character.
  const nameEnd = line.lastIndexOf(')')
  const [state = '', ...figures] = line.slice(nameEnd + 2).split(' ')
  const field = (numberInManual: number): number => Number(figures[numberInManual - 4])
  return {
    pid,
    name: line.slice(line.indexOf('(') + 1, nameEnd),
    state,
    ended: state === 'Z' || (field(9) & PF_EXITING) !== 0,
    parent: field(4),
    session: field(6),
    cpu: { user: field(14), system: field(15), childrenUser: field(16), childrenSystem: field(17) },
    threads: field(20),
    started: field(22),
    virtualBytes: field(23),
  }
}
