import { closeSync, constants, existsSync, lstatSync, openSync, readlinkSync, type Stats } from 'node:fs'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { nameFromBytes, onDisk } from './names.ts'

// Root works in folders that a user controls, where any name may turn into a link at any moment. Node has no openat,
// so what was opened is addressed through /proc/self/fd.

/** Opens anything, without reading it. Node does not name the flag. */
const O_PATH = 0o10000000
export const ENTRY_FLAGS = O_PATH | constants.O_NOFOLLOW
export const FOLDER_FLAGS = ENTRY_FLAGS | constants.O_DIRECTORY
export const MAX_LINKS = 40

const DESCRIPTORS = '/proc/self/fd'
const STICKY = 0o1000

/** A chroot in which an image is being built may lack /proc, until a state mounts it. */
let hasProc = false

export function canPin(): boolean {
  hasProc ||= existsSync(DESCRIPTORS)
  return hasProc
}

/**
 * Leads to what `descriptor` was opened on, whatever has become of `path` since. Without /proc that is `path` itself,
 * provided that no other user could change where it leads.
 */
export function pinnedPath(descriptor: number, path: string): string {
  if (canPin()) return `${DESCRIPTORS}/${descriptor}`
  requireFixed(isAbsolute(path) ? path : `${process.cwd()}/${path}`)
  return path
}

export function isPinned(path: string): boolean {
  return path.startsWith(`${DESCRIPTORS}/`)
}

/** Gives the real path, and throws if another user could replace any name on the way to it. */
function requireFixed(path: string, links = 0): string {
  if (links > MAX_LINKS) throw new BrineError('limit', `${path} leads through too many links`)
  let real = '/'
  for (const name of path.split('/').filter(Boolean)) {
    const [parent, entry] = [real, join(real, name)]
    const [folder, stats] = [lstatSync(onDisk(parent)), lstatSync(onDisk(entry))]
    if (!keepsOthersOut(folder) && !(keepsOurEntries(folder) && isOurs(stats)))
      throw new BrineError(
        'denied',
        `Refusing to change ${path} while /proc is not mounted: another user could put a link in ${parent}`,
      )
    real = entry
    if (!stats.isSymbolicLink()) continue
    const target = nameFromBytes(readlinkSync(onDisk(entry), 'buffer'))
    real = requireFixed(isAbsolute(target) ? target : `${parent}/${target}`, links + 1)
  }
  return real
}

/** Puts the name that the user knows in an error's message. */
export function unpinned(error: unknown, descriptor: number, path: string): unknown {
  if (error instanceof Error) error.message = error.message.replaceAll(`${DESCRIPTORS}/${descriptor}`, () => path)
  return error
}

/**
 * The real path of a folder. A link that another user could have made is followed only to what that user owns, so that
 * nobody can aim a removal or a change of owner at the files of others.
 */
export function resolveSafely(folder: string, links = 0): string {
  if (links > MAX_LINKS) throw new BrineError('limit', `${folder} leads through too many links`)
  let real = isAbsolute(folder) ? '/' : process.cwd()
  for (const name of folder.split('/')) {
    const [parent, path] = [real, join(real, name)]
    const stats = lstatSync(onDisk(path), { throwIfNoEntry: false })
    real = path
    if (!stats?.isSymbolicLink()) continue
    const target = nameFromBytes(readlinkSync(onDisk(path), 'buffer'))
    real = resolveSafely(isAbsolute(target) ? target : `${parent}/${target}`, links + 1)
    if (!isOurs(stats) && !keepsOthersOut(lstatSync(onDisk(parent))) && lstatSync(onDisk(real)).uid !== stats.uid)
      throw new BrineError('denied', `Refusing to follow the link ${path}: its owner does not own ${real}`)
  }
  return real
}

/** Lends the folder of `path`, held open so that no link can take its place, and the last name of `path`. */
export async function inFolderOf(path: string, use: (folder: string, name: string) => Promise<void>): Promise<void> {
  let reached = '/'
  let held = openSync(reached, FOLDER_FLAGS)
  try {
    for (const name of resolveSafely(dirname(path)).split('/').filter(Boolean)) {
      const inner = openSync(onDisk(join(pinnedPath(held, reached), name)), FOLDER_FLAGS)
      closeSync(held)
      held = inner
      reached = join(reached, name)
    }
    await use(pinnedPath(held, reached), basename(path))
  } catch (error) {
    throw unpinned(error, held, reached)
  } finally {
    closeSync(held)
  }
}

export function isOurs({ uid }: Stats): boolean {
  return uid === 0 || uid === process.geteuid?.()
}

/** Whether only we can remove or rename what is ours in it. */
export function keepsOurEntries(folder: Stats): boolean {
  return keepsOthersOut(folder) || (isOurs(folder) && (folder.mode & STICKY) !== 0)
}

function keepsOthersOut(folder: Stats): boolean {
  return isOurs(folder) && (folder.mode & 0o022) === 0
}
