import { chmod, copyFile, mkdtemp, open, rename, rm } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { BrineError, messageOf, unlessMissing } from '../../shared/base/errors/brine-error.ts'
import { syncDirectory, temporaryNameBeside } from '../../shared/system/files/private-files.ts'
import { Unstarted } from './contents.ts'
import { checkFormat } from './database.ts'

/**
 * Puts a backup in the place of the store, which no master may be using. Gives the folder that the old files went to,
 * and what the store will cancel when it is opened.
 */
export async function restoreSqliteStore(
  backup: string,
  path: string,
): Promise<{ replaced: string; unstarted: Unstarted }> {
  const temporary = temporaryNameBeside(path)
  try {
    await copyBackup(backup, temporary)
    const unstarted = markAsBackup(temporary)
    const copy = await open(temporary)
    await copy.sync().finally(() => copy.close())
    const replaced = await setAside(path)
    await rename(temporary, path)
    await syncDirectory(dirname(path))
    return { replaced, unstarted }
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

/** Makes a private copy of a backup, and checks that it is whole. Opening the copy changes none of its jobs. */
export async function copyBackup(backup: string, path: string): Promise<void> {
  await copyFile(backup, path)
  await chmod(path, 0o600)
  const copy = new Sqlite(path)
  try {
    checkFormat(copy, backup)
    const integrity = copy.pragma('integrity_check', { simple: true })
    if (integrity !== 'ok') throw new Error(String(integrity))
    copy.exec('UPDATE master SET is_backup = 0')
  } catch (error) {
    throw error instanceof BrineError
      ? error
      : new BrineError('invalid', `${backup} cannot be restored: ${messageOf(error)}`)
  } finally {
    copy.close()
  }
}

/** The next open then treats it as a backup, also where it was only a copy of a stopped master's file. */
function markAsBackup(path: string): Unstarted {
  const copy = new Sqlite(path)
  try {
    copy.exec('UPDATE master SET is_backup = 1')
    const unstarted = new Unstarted()
    const queued = copy.prepare<[], { jid: string; fun: string; minion: string }>(
      "SELECT jid, fun, minion FROM deliveries JOIN jobs USING (jid) WHERE status = 'queued' ORDER BY jid",
    )
    for (const { jid, fun, minion } of queued.iterate()) unstarted.note(jid, fun, minion)
    return unstarted
  } finally {
    copy.close()
  }
}
