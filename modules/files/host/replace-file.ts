import { spawn } from 'node:child_process'
import { once } from 'node:events'
import {
  closeSync,
  constants,
  createReadStream,
  fchmodSync,
  fchownSync,
  ftruncateSync,
  lstatSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs'
import { dirname } from 'node:path'
import { BrineError, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import { syncDescriptor, syncDirectory, temporaryNameBeside } from '../../../shared/system/files/private-files.ts'
import { onDisk } from './names.ts'
import { defaultFileMode, MODE_BITS } from './permissions.ts'

/** What to write: text as UTF-8, bytes, a stream, or a copy of a local file. */
export type Contents = string | Uint8Array | AsyncIterable<Uint8Array> | { readonly copyOf: string }

export interface NumericPermissions {
  readonly uid: number | undefined
  readonly gid: number | undefined
  readonly mode: number | undefined
}

const CHUNK_BYTES = 1024 * 1024

/**
 * Puts a whole new file at `path` in one step, so that a reader sees the old file or the new one, each with its own
 * owner and mode. A link at `path` is replaced, not followed. A failure leaves the folder as it was.
 *
 * Only the waits for the disk go through the thread pool, since a trip there costs more than any of the other calls.
 */
export async function replaceFile(
  path: string,
  contents: Contents,
  wanted: NumericPermissions,
  keepHardLinks = false,
): Promise<void> {
  const existing = lstatSync(onDisk(path), { throwIfNoEntry: false })
  if (existing !== undefined && !existing.isFile() && !existing.isSymbolicLink())
    throw new BrineError('invalid', `${path} is not a regular file`)
  const old = existing?.isFile() ? existing : undefined
  const temporary = temporaryNameBeside(path)
  try {
    const file = openSync(onDisk(temporary), 'wx', 0o600)
    try {
      await fill(file, contents)
      await dress(file, path, old, wanted)
      await syncDescriptor(file)
    } finally {
      closeSync(file)
    }
    if (keepHardLinks && old !== undefined && old.nlink > 1) await rewrite(temporary, path, old, wanted)
    else await moveIntoPlace(temporary, path, old, wanted)
  } catch (error) {
    rmSync(onDisk(temporary), { force: true })
    if (!isSystemError(error)) throw error
    throw new BrineError('failed', `cannot write ${path}: ${error.message.replace(` '${temporary}'`, '')}`)
  }
  await syncDirectory(onDisk(dirname(path)))
}

async function fill(file: number, contents: Contents): Promise<void> {
  for await (const chunk of chunksOf(contents)) writeFileSync(file, chunk)
}

function chunksOf(contents: Contents): Iterable<string | Uint8Array> | AsyncIterable<Uint8Array> {
  if (typeof contents === 'string' || contents instanceof Uint8Array) return [contents]
  if (!('copyOf' in contents)) return contents
  const stats = statSync(onDisk(contents.copyOf))
  if (stats.isFile() && stats.size <= CHUNK_BYTES) return [readFileSync(onDisk(contents.copyOf))]
  return createReadStream(onDisk(contents.copyOf), { highWaterMark: CHUNK_BYTES })
}

/** The mode comes last, because a change of owner clears the set-id bits. */
async function dress(file: number, path: string, old: Stats | undefined, wanted: NumericPermissions): Promise<void> {
  const oldMode = old && old.mode & MODE_BITS
  const mode = wanted.mode ?? oldMode ?? defaultFileMode()
  fchownSync(file, wanted.uid ?? old?.uid ?? -1, wanted.gid ?? old?.gid ?? -1)
  if (old !== undefined) await keepExtendedAttributes(path, file, mode === oldMode ? undefined : mode)
  fchmodSync(file, mode)
}

/**
 * An ACL can be copied only together with the mode, which must not be wider than the new one even for a moment. So where
 * there is a `newMode`, it is set on an empty file in between.
 */
async function keepExtendedAttributes(path: string, to: number, newMode: number | undefined): Promise<void> {
  const opened: number[] = []
  try {
    let from = openSync(onDisk(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
    opened.push(from)
    if (newMode !== undefined) {
      const name = onDisk(temporaryNameBeside(path))
      const between = openSync(name, 'wx+', 0o600)
      opened.push(between)
      rmSync(name)
      await copyAttributes(from, between)
      fchmodSync(between, newMode)
      from = between
    }
    await copyAttributes(from, to)
  } catch (error) {
    if (!isSystemError(error, 'ENOENT', 'EACCES')) throw error
  } finally {
    for (const descriptor of opened) closeSync(descriptor)
  }
}

/**
 * Node has no call for extended attributes, so GNU cp copies them, where there is one and as far as it may. It is given
 * descriptors, so that whoever owns the folder cannot swap a link in.
 */
async function copyAttributes(from: number, to: number): Promise<void> {
  const copy = spawn('cp', ['--attributes-only', '--preserve=xattr,mode', '/proc/self/fd/3', '/proc/self/fd/4'], {
    stdio: ['ignore', 'ignore', 'ignore', from, to],
  })
  await once(copy, 'exit')
}

/** A file that is a mount point, as /etc/hosts is in a container, cannot be renamed over: it is rewritten in place. */
async function moveIntoPlace(
  temporary: string,
  path: string,
  old: Stats | undefined,
  wanted: NumericPermissions,
): Promise<void> {
  try {
    return renameSync(onDisk(temporary), onDisk(path))
  } catch (error) {
    if (old === undefined || !isSystemError(error, 'EBUSY')) throw error
  }
  await rewrite(temporary, path, old, wanted)
}

/** The old contents are written over and only then cut short, so that a full disk cannot leave the file empty. */
async function rewrite(temporary: string, path: string, old: Stats, wanted: NumericPermissions): Promise<void> {
  const file = openSync(onDisk(path), constants.O_WRONLY | constants.O_NOFOLLOW)
  try {
    fchownSync(file, wanted.uid ?? -1, wanted.gid ?? -1)
    fchmodSync(file, wanted.mode ?? old.mode & MODE_BITS)
    await fill(file, { copyOf: temporary })
    ftruncateSync(file, statSync(onDisk(temporary)).size)
    await syncDescriptor(file)
  } finally {
    closeSync(file)
  }
  rmSync(onDisk(temporary))
}
