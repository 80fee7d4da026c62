// What a process takes up together with its descendants, as the kernel tells it. Any of them may end while it is read.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { isSystemError } from '../../shared/base/errors/brine-error.ts'
import { sum } from './statistics.ts'

/** Fixed in Linux's interface to programs. */
const TICK_MS = 10
const PEAK_LOOK_MS = 50

/** User and system time so far, including that of threads and children that have ended. */
export function cpuMsOf(root: number): number {
  return sum(treeOf(root).map(ownCpuMs))
}

export async function cpuMsDuring(root: number, work: () => Promise<unknown>): Promise<number> {
  const before = cpuMsOf(root)
  await work()
  return cpuMsOf(root) - before
}

/** Proportional set size: a page that several processes share counts for each by its share. */
export function pssMegabytesOf(root: number): number {
  return sum(treeOf(root).map((pid) => megabytesIn(`${pid}/smaps_rollup`, 'Pss')))
}

/** The sum of the highest resident size that each process reaches during `work`. */
export async function peakMegabytesDuring(roots: readonly number[], work: () => Promise<unknown>): Promise<number> {
  // This starts the kernel's high-water mark again from the present size.
  for (const root of roots) writeFileSync(`/proc/${root}/clear_refs`, '5')
  const peaks = new Map<number, number>()
  const look = (): void => {
    for (const pid of roots.flatMap(treeOf))
      peaks.set(pid, megabytesIn(`${pid}/status`, 'VmHWM') || (peaks.get(pid) ?? 0))
  }
  const looking = setInterval(look, PEAK_LOOK_MS)
  await work().finally(() => clearInterval(looking))
  look()
  return sum([...peaks.values()])
}

function treeOf(pid: number): number[] {
  const children = readThreads(pid, 'children').join(' ').match(/\d+/g) ?? []
  return [pid, ...children.flatMap((child) => treeOf(Number(child)))]
}

/** The scheduler counts nanoseconds but forgets threads that have ended; `stat` remembers those but rounds down to ticks. */
function ownCpuMs(pid: number): number {
  // The fields after the command's name; see proc_pid_stat(5).
  const fields = read(`${pid}/stat`)
    .replace(/^.*\) /s, '')
    .split(' ')
    .map(Number)
  const scheduledMs = sum(readThreads(pid, 'schedstat').map((line) => Number(line.split(' ')[0]))) / 1e6
  return Math.max(scheduledMs, sum(fields.slice(11, 13)) * TICK_MS) + sum(fields.slice(13, 15)) * TICK_MS
}

function megabytesIn(path: string, field: string): number {
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(read(path))?.[1] ?? 0) / 1024
}

function readThreads(pid: number, name: string): string[] {
  return (unlessEnded(() => readdirSync(`/proc/${pid}/task`)) ?? []).map((id) => read(`${pid}/task/${id}/${name}`))
}

function read(path: string): string {
  return unlessEnded(() => readFileSync(`/proc/${path}`, 'latin1')) ?? ''
}

function unlessEnded<T>(look: () => T): T | undefined {
  try {
    return look()
  } catch (error) {
    if (isSystemError(error, 'ENOENT', 'ESRCH')) return undefined
    throw error
  }
}
