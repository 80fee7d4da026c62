import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
} from 'node:fs'
import { chmod, chown } from 'node:fs/promises'
import { BrineError, isSystemError, systemReason } from '../../../shared/base/errors/brine-error.ts'
import { labelNew } from '../../files/host/labels.ts'
import { canPin, FOLDER_FLAGS, isOurs, keepsOurEntries, MAX_LINKS } from '../../files/host/pinned.ts'
import { replaceFile } from '../../files/host/replace-file.ts'
import { readUtf8 } from '../../files/text/encoding.ts'

// A stricter walk than that of other files: a key file is reached through no link of another user's at all.

export interface Owner {
  readonly uid: number
  readonly gid: number
}

/** A name in a folder that is held open. */
interface Place {
  readonly folder: number
  readonly name: string
}

const MAX_BYTES = 64 * 2 ** 20

/** Undefined if the file is missing. */
export async function readGuarded(path: string): Promise<string | undefined> {
  let place: Place | undefined
  let file: number | undefined
  try {
    place = await reach(path)
    file = openSync(pathOf(place), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
    const stats = fstatSync(file)
    if (!stats.isFile() || stats.nlink > 1)
      throw new BrineError('denied', `${path} is not a regular file with one name`)
    if (stats.size > MAX_BYTES) throw new BrineError('limit', `${path} is larger than ${MAX_BYTES / 2 ** 20} MB`)
    return readUtf8(readFileSync(file), path)
  } catch (error) {
    if (isSystemError(error, 'ENOENT')) return undefined
    throw explained(error, path)
  } finally {
    if (file !== undefined) closeSync(file)
    if (place !== undefined) closeSync(place.folder)
  }
}

/** Replaces a file atomically. A new one, and a new folder around it, is private to `owner`, if there is one. */
export async function writeGuarded(path: string, text: string, owner: Owner | undefined): Promise<void> {
  let place: Place | undefined
  try {
    place = await reach(path, async (made, isInnermost) => {
      await labelNew([readlinkSync(made)])
      if (owner === undefined || !isInnermost) return
      await chmod(made, 0o700)
      await chown(made, owner.uid, owner.gid)
    })
    const isNew = !lstatSync(pathOf(place), { throwIfNoEntry: false })?.isFile()
    const given = isNew ? owner : undefined
    await replaceFile(pathOf(place), text, { uid: given?.uid, gid: given?.gid, mode: given && 0o600 })
    if (isNew) await labelNew([path])
  } catch (error) {
    throw explained(error, path)
  } finally {
    if (place !== undefined) closeSync(place.folder)
  }
}

/** Walks to a file, through no link that another user could have made. With `onMade`, it makes missing folders. */
async function reach(path: string, onMade?: (folder: string, isInnermost: boolean) => Promise<void>): Promise<Place> {
  if (!canPin()) throw new BrineError('denied', `${path} cannot be reached safely while /proc is not mounted`)
  const names = path.split('/').filter(Boolean)
  let folder = openSync('/', FOLDER_FLAGS)
  const enter = (next: string) => {
    const opened = openSync(next, FOLDER_FLAGS)
    closeSync(folder)
    folder = opened
  }
  try {
    for (let links = 0; links <= MAX_LINKS; ) {
      const place = { folder, name: names.shift() ?? '.' }
      const stats = lstatSync(pathOf(place), { throwIfNoEntry: false })
      if (stats?.isSymbolicLink()) {
        if (!isOurs(stats) || !keepsOurEntries(fstatSync(folder)))
          throw new BrineError(
            'denied',
            `Refusing to follow the link '${place.name}' in ${path}: another user controls it`,
          )
        const target = readlinkSync(pathOf(place))
        names.unshift(...target.split('/').filter(Boolean))
        if (target.startsWith('/')) enter('/')
        links++
      } else if (names.length === 0) {
        return place
      } else {
        const makes = stats === undefined && onMade !== undefined
        if (makes) mkdirSync(pathOf(place), 0o755)
        enter(pathOf(place))
        if (makes) await onMade(emptyFolder(folder, path), names.length === 1)
      }
    }
    throw new BrineError('limit', `${path} leads through too many links`)
  } catch (error) {
    closeSync(folder)
    throw error
  }
}

/** The user could have renamed a folder of root's into the place of the one just made, to be given it. */
function emptyFolder(folder: number, path: string): string {
  const held = `/proc/self/fd/${folder}`
  if (readdirSync(held).length > 0)
    throw new BrineError('denied', `a folder of ${path} changed while it was being made`)
  return held
}

function pathOf({ folder, name }: Place): string {
  return `/proc/self/fd/${folder}/${name}`
}

function explained(error: unknown, path: string): unknown {
  return isSystemError(error) ? new BrineError('failed', `cannot use ${path}: ${systemReason(error)}`) : error
}
