import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ifPresent, isSystemError } from '../../shared/base/errors/brine-error.ts'
import { identityOf, isAlive } from '../../shared/system/process/process-identity.ts'

export interface RunningJob {
  readonly jid: string
  readonly fun: string
  readonly pid: number
  /** The entry that started it. */
  readonly schedule?: string
}

const folderIn = (dataDirectory: string): string => join(dataDirectory, 'running-v1')
const MAX_PART_LENGTH = 90

/** Lists this process as running a job until it ends. The file's name says it all, so there is never half an entry. */
export function announceJob(dataDirectory: string, { jid, fun, schedule = '' }: Omit<RunningJob, 'pid'>): void {
  const name = [jid, identityOf(process.pid), ...[fun, schedule].map(namePart)].join(' ')
  const path = join(folderIn(dataDirectory), name)
  try {
    mkdirSync(folderIn(dataDirectory), { recursive: true, mode: 0o700 })
    writeFileSync(path, '', { mode: 0o600 })
    process.once('exit', () => rmSync(path, { force: true }))
  } catch (error) {
    // The job that makes room on a full disk must be able to run.
    if (!isSystemError(error, 'ENOSPC', 'EDQUOT')) throw error
  }
}

/** Oldest first. Entries that a killed process left are removed on the way. */
export function runningJobs(dataDirectory: string): RunningJob[] {
  const folder = folderIn(dataDirectory)
  return (ifPresent(() => readdirSync(folder)) ?? []).sort().flatMap((name) => {
    const [jid = '', identity = '', fun = '', schedule = ''] = name.split(' ')
    if (isAlive(identity)) return { jid, fun, pid: Number.parseInt(identity, 10), schedule: schedule || undefined }
    rmSync(join(folder, name), { force: true })
    return []
  })
}

/** A name as `runningJobs` gives it back. */
export function namePart(name: string): string {
  return name.replace(/[^\w.,@:-]/g, '_').slice(0, MAX_PART_LENGTH)
}
