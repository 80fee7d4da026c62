import { basename } from 'node:path'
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

export function processIds(): number[] {
  return host
    .list('/proc')
    .map(Number)
    .filter(Number.isInteger)
    .sort((a, b) => a - b)
}

/** Those that end while they are being read are left out. */
export function readProcesses(pids = processIds()): Process[] {
  const accounts = host.lines('/etc/passwd').map((line) => line.split(':'))
  const usernames = new Map(accounts.toReversed().map(([name, , uid]) => [uid, name]))
  return pids.flatMap((pid) => {
    // The name is in parentheses, and may itself hold any character.
    const [, shortName = '', rest] = /\((.*)\) (.*)/s.exec(host.text(`/proc/${pid}/stat`) ?? '') ?? []
    if (rest === undefined) return []
    const stat = rest.split(' ')
    const seconds = (index: number): number => Number(stat[index]) / TICKS_PER_SECOND
    const status = new Map(host.fields(`/proc/${pid}/status`))
    const uid = status.get('Uid')?.split('\t')[0] ?? ''
    const words = host.text(`/proc/${pid}/cmdline`)?.replace(/\0+$/, '')
    const cmdline = words ? words.split('\0') : []
    const program = basename(cmdline[0] ?? '')
    return {
      pid,
      ppid: Number(stat[1]),
      // The kernel keeps only 15 characters of a name.
      name: shortName.length === 15 && program.startsWith(shortName) ? program : shortName,
      cmdline,
      username: usernames.get(uid) ?? uid,
      status: STATES.get(stat[0] ?? '') ?? 'dead',
      threads: Number(stat[17]),
      started: seconds(19),
      cpu: { user: seconds(11), system: seconds(12), children_user: seconds(13), children_system: seconds(14) },
      memory: { rss: Number.parseInt(status.get('VmRSS') ?? '0', 10) * 1024, vms: Number(stat[20]) },
    }
  })
}

/** As `ps` shows it: a kernel thread has only a name. */
export function commandOf({ cmdline, name }: Process): string {
  return cmdline.join(' ') || `[${name}]`
}
