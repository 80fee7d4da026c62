import { randomBytes } from 'node:crypto'
import { closeSync, fsync, openSync } from 'node:fs'
import { mkdir, open, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'

export const syncDescriptor = promisify(fsync)

/** Makes a folder, and any missing parents, that only this user can enter. */
export async function makePrivateDirectory(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 })
}

/** An unpredictable, hidden name in the same folder as `path`, so that a rename can replace `path` atomically. */
export function temporaryNameBeside(path: string): string {
  return join(dirname(path), `.brine-${randomBytes(8).toString('hex')}.tmp`)
}

/** Writes one of Brine's own files, mode 0600. A reader sees all of it or none, and it survives a power cut. */
export async function writePrivateFile(path: string, contents: Uint8Array | string): Promise<void> {
  const temporary = temporaryNameBeside(path)
  try {
    const file = await open(temporary, 'wx', 0o600)
    try {
      await file.writeFile(contents)
      await file.sync()
    } finally {
      await file.close()
    }
    await rename(temporary, path)
  } catch (error) {
    await rm(temporary, { force: true })
    throw error
  }
  await syncDirectory(dirname(path))
}

/** Makes the creation, renaming or removal of a folder's entries durable. */
export async function syncDirectory(path: string | Buffer): Promise<void> {
  const directory = openSync(path, 'r')
  try {
    await syncDescriptor(directory)
  } finally {
    closeSync(directory)
  }
}
