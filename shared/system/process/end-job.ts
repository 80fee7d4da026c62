import { existsSync, readdirSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { ifPresent } from '../../base/errors/brine-error.ts'
import { waitForLock } from '../files/lock.ts'
import { identityOf, isAlive } from './process-identity.ts'
import type { ProcessStat } from './process-stat.ts'
import { followTrees, signalUntilGone } from './process-tree.ts'
import { outputOf, type ProgramRecords, readRecords, recordsFolder } from './program-records.ts'

/**
 * Ends a job's process, the programs that it is waiting for, and all that those started: with `first`, then with SIGKILL
 * for what stays. What its finished commands left running is not touched.
 */
export async function endJob(dataDirectory: string, pid: number, first: NodeJS.Signals = 'SIGTERM'): Promise<void> {
  const job = identityOf(pid)
  if (job !== undefined) await endRecorded(join(recordsFolder(dataDirectory), job), job, first)
}

/** Does the same for the programs of every job that has died. Gives the pids of those that will not end. */
export async function endOrphans(dataDirectory: string): Promise<number[]> {
  const folder = recordsFolder(dataDirectory)
  const dead = (ifPresent(() => readdirSync(folder)) ?? []).filter((job) => !isAlive(job))
  return (await Promise.all(dead.map((job) => endRecorded(join(folder, job), job, 'SIGTERM')))).flat()
}

async function endRecorded(folder: string, job: string, first: NodeJS.Signals): Promise<number[]> {
  const jobPid = Number.parseInt(job, 10)
  // A job that could make no records is taken with all that it started.
  const unrecorded = isAlive(job) && !existsSync(folder)
  const rootsAmong = (processes: readonly ProcessStat[]): number[] => [
    ...(unrecorded ? [jobPid] : []),
    ...recordedAmong(processes, readRecords(folder), jobPid).map(({ pid }) => pid),
  ]
  const trees = followTrees(rootsAmong)
  const living = (): number[] => {
    const programs = trees().filter((pid) => pid !== jobPid)
    // The job comes first, so that it does not go on to its next state.
    return isAlive(job) ? [jobPid, ...programs] : programs
  }
  // To many programs a second SIGTERM means "stop cleaning up", so others wait here. The folder may be gone, or the disk full.
  const lock = await waitForLock(join(folder, 'lock')).catch(() => undefined)
  try {
    const survivors = await signalUntilGone(living, first)
    if (survivors.length === 0) await rm(folder, { recursive: true, force: true, maxRetries: 3 })
    return survivors
  } finally {
    await lock?.release()
  }
}

/** The recorded programs, whatever still writes to a command's output, and what the command put in the background. */
function recordedAmong(
  processes: readonly ProcessStat[],
  { programs, outputs }: ProgramRecords,
  jobPid: number,
): ProcessStat[] {
  const alive = new Set(programs.filter(isAlive).map((identity) => Number.parseInt(identity, 10)))
  const waitedFor = processes.filter(({ pid }) => alive.has(pid))
  if (outputs.length === 0) return waitedFor
  const writers = processes.filter(({ pid }) => [1, 2].some((fd) => outputs.includes(outputOf(pid, fd) ?? '')))
  const latest = waitedFor.toSorted(byStart).at(-1)
  if (latest?.session !== jobPid) return [...waitedFor, ...writers]
  // The job's session also holds what earlier commands left running, and the children of that.
  const session = processes.filter((each) => each.session === jobPid)
  const members = new Set(session.map(({ pid }) => pid))
  const strays = session.filter((each) => !members.has(each.parent) && byStart(each, latest) > 0)
  return [...waitedFor, ...writers, ...strays]
}

function byStart(a: ProcessStat, b: ProcessStat): number {
  return a.started - b.started || a.pid - b.pid
}
