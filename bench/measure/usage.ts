import type { ChildProcess } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'

/** Fixed at 100 in Linux's interface to programs. */
const TICKS_PER_SECOND = 100

export interface Usage {
  /** Resident. */
  readonly megabytes: number
  readonly peakMegabytes: number
  readonly cpuSeconds: number
  readonly descriptors: number
  readonly threads: number
  readonly children: number
}

/** What a running process takes up, as the kernel tells it. */
export function usageOf(child: ChildProcess | undefined): Usage {
  if (child?.exitCode !== null || child.signalCode !== null) throw new Error(`${child?.spawnargs.join(' ')} has ended`)
  const folder = `/proc/${child.pid}`
  const status = readFileSync(`${folder}/status`, 'latin1')
  const field = (name: string): number => Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(status)?.[1])
  // The fields after the command's name; see proc_pid_stat(5).
  const [userTicks, systemTicks] = readFileSync(`${folder}/stat`, 'latin1')
    .replace(/^.*\) /s, '')
    .split(' ')
    .slice(11)
  return {
    megabytes: field('VmRSS') / 1024,
    peakMegabytes: field('VmHWM') / 1024,
    cpuSeconds: (Number(userTicks) + Number(systemTicks)) / TICKS_PER_SECOND,
    descriptors: readdirSync(`${folder}/fd`).length,
    threads: field('Threads'),
    children: readFileSync(`${folder}/task/${child.pid}/children`, 'latin1').match(/\d+/g)?.length ?? 0,
  }
}
