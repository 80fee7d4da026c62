import { mkdirSync, readdirSync, readlinkSync, rmdirSync, unlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ifPresent, unlessSystemError } from '../../base/errors/brine-error.ts'
import { identityOf } from './process-identity.ts'

// A job records the programs that it is waiting for, so that they can be found if it is killed. Each job has a folder,
// named for its process, and each record is an empty file in it. A program that it has done with has no record, and
// so neither has a daemon which that program left. A record that cannot be written is left out, because the job that
// makes room on a full disk must be able to run.

export interface ProgramRecords {
  /** As `identityOf` gives them. */
  readonly programs: readonly string[]
  /** The pipes that commands write to, as `outputOf` gives them. */
  readonly outputs: readonly string[]
}

let ownFolder: string | undefined
let count = 0

export function recordsFolder(dataDirectory: string): string {
  return join(dataDirectory, 'programs-v1')
}

/** Makes this process record its programs from now on. */
export function startRecordingPrograms(dataDirectory: string): void {
  const folder = join(recordsFolder(dataDirectory), identityOf(process.pid) ?? '')
  unlessSystemError(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    ownFolder = folder
    process.once('exit', () => unlessSystemError(() => rmdirSync(folder)))
  })
}

/** Gives the function that removes the record. */
export function recordProgram(pid: number | undefined): () => void {
  return record('program', () => (pid === undefined ? undefined : identityOf(pid)))
}

/** `descriptor` is a pipe that one command alone will write to. Gives the function that removes the record. */
export function recordOutput(descriptor: number): () => void {
  return record('output', () => outputOf(process.pid, descriptor))
}

export function readRecords(folder: string): ProgramRecords {
  const records = (ifPresent(() => readdirSync(folder)) ?? []).map((name) => name.split(' '))
  const ofKind = (wanted: string): string[] =>
    records.flatMap(([, kind, value]) => (kind === wanted && value ? [value] : []))
  return { programs: ofKind('program'), outputs: ofKind('output') }
}

/** What a process has open as a descriptor, in a form that fits in a file's name. Undefined if it is gone or hidden. */
export function outputOf(pid: number, descriptor: number): string | undefined {
  return unlessSystemError(() => encodeURIComponent(readlinkSync(`/proc/${pid}/fd/${descriptor}`)))
}

function record(kind: string, describe: () => string | undefined): () => void {
  const value = ownFolder && describe()
  if (ownFolder === undefined || value === undefined) return () => {}
  const path = join(ownFolder, `${++count} ${kind} ${value}`)
  unlessSystemError(() => writeFileSync(path, '', { mode: 0o600 }))
  return () => unlessSystemError(() => unlinkSync(path))
}
