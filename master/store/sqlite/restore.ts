import { chmod, copyFile, mkdtemp, open, rename, rm } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { BrineError, messageOf, unlessMissing } from '../../../shared/errors/brine-error.ts'
import { syncDirectory, temporaryNameBeside } from '../../../shared/files/private-files.ts'
import { checkFormat } from './database.ts'

/** Puts a backup in the place of the store, which no master may be using. Gives the folder that the old files went to. */
export async function restoreSqliteStore(backup: string, path: string): Promise<string> {
  const temporary = temporaryNameBeside(path)
  try {
    await copyFile(backup, temporary)
    await chmod(temporary, 0o600)
    prepareCopy(temporary, backup)
    const copy = await open(temporary)
    await copy.sync().finally(() => copy.close())
    const replaced = await setAside(path)
    await rename(temporary, path)
    await syncDirectory(dirname(path))
    return replaced
  } finally {
    await rm(temporary, { force: true })
  }
}

/** Moves a store's files into a new folder beside it, and gives that. */
export async function setAside(path: string): Promise<string> {
  const folder = await mkdtemp(join(dirname(path), 'replaced-'))
  for (const suffix of ['-wal', '-shm', ''])
    await unlessMissing(rename(path + suffix, join(folder, basename(path) + suffix)))
  return folder
}

function prepareCopy(path: string, backup: string): void {
  const copy = new Sqlite(path)
  try {
    checkFormat(copy, backup)
    const verdict = copy.pragma('integrity_check', { simple: true })
    if (verdict !== 'ok') throw new Error(String(verdict))
    // The next open then raises the epoch, also where the backup was only a copy of a stopped master's file.
    copy.exec('UPDATE master SET is_backup = 1')
  } catch (error) {
    throw error instanceof BrineError
      ? error
      : new BrineError('invalid', `${backup} cannot be restored: ${messageOf(error)}`)
  } finally {
    copy.close()
  }
}
