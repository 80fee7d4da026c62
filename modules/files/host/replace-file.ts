import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants, createReadStream, lstatSync, type Stats } from 'node:fs'
import { type FileHandle, open, rename, rm, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { BrineError, isSystemError } from '../../../shared/errors/brine-error.ts'
import { syncDirectory, temporaryNameBeside } from '../../../shared/files/private-files.ts'
import { defaultFileMode, MODE_BITS } from './permissions.ts'

/** What to write: text as UTF-8, bytes, a stream, or a copy of a local file. */
export type Contents = string | Uint8Array | AsyncIterable<Uint8Array> | { readonly copyOf: string }

export interface NumericPermissions {
  readonly uid: number | undefined
  readonly gid: number | undefined
  readonly mode: number | undefined
}

/**
 * Puts a whole new file at `path` in one step, so that a reader sees the old file or the new one, each with its own
 * owner and mode. A link at `path` is replaced, not followed. A failure leaves the folder as it was.
 */
export async function replaceFile(path: string, contents: Contents, wanted: NumericPermissions): Promise<void> {
  const existing = lstatSync(path, { throwIfNoEntry: false })
  if (existing !== undefined && !existing.isFile() && !existing.isSymbolicLink())
    throw new BrineError('invalid', `${path} is not a regular file`)
  const old = existing?.isFile() ? existing : undefined
  const temporary = temporaryNameBeside(path)
  try {
    const file = await open(temporary, 'wx', 0o600)
    try {
      await writeFile(file, chunksOf(contents))
      await dress(file, path, old, wanted)
      await file.sync()
    } finally {
      await file.close()
    }
    await moveIntoPlace(temporary, path, old, wanted)
  } catch (error) {
    await rm(temporary, { force: true })
    if (!isSystemError(error)) throw error
    throw new BrineError('failed', `cannot write ${path}: ${error.message.replace(` '${temporary}'`, '')}`)
  }
  await syncDirectory(dirname(path))
}

function chunksOf(contents: Contents): string | Uint8Array | AsyncIterable<Uint8Array> {
  if (typeof contents === 'string' || !('copyOf' in contents)) return contents
  return createReadStream(contents.copyOf, { highWaterMark: 1024 * 1024 })
}

/** The mode comes last, because a change of owner clears the set-id bits. */
async function dress(
  file: FileHandle,
  path: string,
  old: Stats | undefined,
  wanted: NumericPermissions,
): Promise<void> {
  const oldMode = old && old.mode & MODE_BITS
  const mode = wanted.mode ?? oldMode ?? defaultFileMode()
  await file.chown(wanted.uid ?? old?.uid ?? -1, wanted.gid ?? old?.gid ?? -1)
  if (old !== undefined) await copyExtendedAttributes(path, file, mode === oldMode)
  await file.chmod(mode)
}

/**
 * Node has no call for extended attributes, so GNU cp copies them, where there is one and as far as it may. It can
 * copy an ACL only together with the mode, which must not be wider than the new one even for a moment. It is given
 * descriptors, so that whoever owns the folder cannot swap a link in.
 */
async function copyExtendedAttributes(from: string, to: FileHandle, withAcl: boolean): Promise<void> {
  let old: FileHandle | undefined
  try {
    old = await open(from, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
    const preserve = `--preserve=${withAcl ? 'xattr,mode' : 'xattr'}`
    const copy = spawn('cp', ['--attributes-only', preserve, '/proc/self/fd/3', '/proc/self/fd/4'], {
      stdio: ['ignore', 'ignore', 'ignore', old.fd, to.fd],
    })
    await once(copy, 'exit')
  } catch (error) {
    if (!isSystemError(error, 'ENOENT', 'EACCES')) throw error
  } finally {
    await old?.close()
  }
}

/** A file that is a mount point, as /etc/hosts is in a container, cannot be renamed over: it is rewritten in place. */
async function moveIntoPlace(
  temporary: string,
  path: string,
  old: Stats | undefined,
  wanted: NumericPermissions,
): Promise<void> {
  try {
    return await rename(temporary, path)
  } catch (error) {
    if (old === undefined || !isSystemError(error, 'EBUSY')) throw error
  }
  const file = await open(path, constants.O_WRONLY | constants.O_TRUNC | constants.O_NOFOLLOW)
  try {
    await file.chown(wanted.uid ?? -1, wanted.gid ?? -1)
    await file.chmod(wanted.mode ?? old.mode & MODE_BITS)
    await writeFile(file, chunksOf({ copyOf: temporary }))
    await file.sync()
  } finally {
    await file.close()
  }
  await rm(temporary)
}
