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
import { keepExtendedAttributes } from './extended-attributes.ts'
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
 * Gives whether the file is a new one.
 *
 * Only the waits for the disk go through the thread pool, since a trip there costs more than any of the other calls.
 */
export async function replaceFile(
  path: string,
  contents: Contents,
  wanted: NumericPermissions,
  keepHardLinks = false,
): Promise<boolean> {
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
  return old === undefined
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
