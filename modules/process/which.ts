import { accessSync, constants, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { isSystemError } from '../../shared/base/errors/brine-error.ts'

/** A daemon is often started with a PATH that lacks some of these. */
const SYSTEM_FOLDERS = ['/bin', '/sbin', '/usr/bin', '/usr/sbin', '/usr/local/bin', '/usr/local/sbin']

/** Where a program is, on PATH or else in the system's usual folders. */
export function which(program: string): string | undefined {
  return findProgram(program, [...(process.env.PATH ?? '').split(':').filter(Boolean), ...SYSTEM_FOLDERS])
}

/** Looks as `execvp` does: a name with a slash is a path from `cwd`. */
export function findProgram(program: string, folders: readonly string[], cwd = '.'): string | undefined {
  const places = program.includes('/') ? ['.'] : folders
  return places.map((folder) => resolve(cwd, folder, program)).find(isExecutable)
}

function isExecutable(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false
    accessSync(path, constants.X_OK)
    return true
  } catch (error) {
    if (isSystemError(error)) return false
    throw error
  }
}
