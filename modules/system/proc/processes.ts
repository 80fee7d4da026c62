import { basename } from 'node:path'
import { processIds, readProcessStat } from '../../../shared/system/process/process-stat.ts'
import { host, TICKS_PER_SECOND } from './counters.ts'

const STATES = new Map(
  Object.entries({
    R: 'running',
    S: 'sleeping',
    D: 'disk-sleep',
    T: 'stopped',
    t: 'tracing-stop',
    Z: 'zombie',
    I: 'idle',
  }),
)

export interface Process {
  readonly pid: number
  readonly ppid: number
  readonly name: string
  readonly cmdline: string[]
  readonly username: string
  readonly status: string
  readonly threads: number
  /** Seconds after boot. */
  readonly started: number
  readonly cpu: Readonly<Record<'user' | 'system' | 'children_user' | 'children_system', number>>
  readonly memory: Readonly<Record<'rss' | 'vms', number>>
}

const seconds = (ticks: number): number => ticks / TICKS_PER_SECOND

/** Those that end while they are being read are left out. */
export function readProcesses(pids = processIds()): Process[] {
  const accounts = host.lines('/etc/passwd').map((line) => line.split(':'))
  const usernames = new Map(accounts.toReversed().map(([name, , uid]) => [uid, name]))
  return pids.flatMap((pid) => {
    const stat = readProcessStat(pid)
    if (stat === undefined) return []
    const { name, cpu } = stat
    const status = new Map(host.fields(`/proc/${pid}/status`))
    const uid = status.get('Uid')?.split('\t')[0] ?? ''
    const words = host.text(`/proc/${pid}/cmdline`)?.replace(/\0+$/, '')
    const cmdline = words ? words.split('\0') : []
    const program = basename(cmdline[0] ?? '')
    return {
      pid,
      ppid: stat.parent,
      // The kernel keeps only 15 characters of a name.
      name: name.length === 15 && program.startsWith(name) ? program : name,
      cmdline,
      username: usernames.get(uid) ?? uid,
      status: STATES.get(stat.state) ?? 'dead',
      threads: stat.threads,
      started: seconds(stat.started),
      cpu: {
        user: seconds(cpu.user),
        system: seconds(cpu.system),
        children_user: seconds(cpu.childrenUser),
        children_system: seconds(cpu.childrenSystem),
      },
      memory: { rss: Number.parseInt(status.get('VmRSS') ?? '0', 10) * 1024, vms: stat.virtualBytes },
    }
  })
}

/** As `ps` shows it: a kernel thread has only a name. */
export function commandOf({ cmdline, name }: Process): string {
  return cmdline.join(' ') || `[${name}]`
}
