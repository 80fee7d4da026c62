import { createHash } from 'node:crypto'
import {
  accessSync,
  closeSync,
  constants,
  createReadStream,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { BrineError, ifPresent, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import { runChecked } from '../../process/run-tool.ts'
import { decodeUtf8 } from '../text/encoding.ts'
import { AccountDatabase } from './accounts.ts'
import { nameFromBytes, onDisk } from './names.ts'
import { formatMode, MODE_BITS, type PermissionChanges, type Permissions } from './permissions.ts'
import { MAX_LINKS, resolveSafely } from './pinned.ts'

export type { Stats }

export interface WalkEntry {
  readonly path: string
  /** Of the entry itself, not of what it links to. */
  readonly stats: Stats
}

/** The largest file that is read whole, to edit or to render it. Copying and hashing have no limit. */
const MAX_READ_BYTES = 256 * 1024 * 1024
const CHUNK_BYTES = 1024 * 1024

/**
 * Looks at this host's files. What is missing is undefined. Most calls are synchronous on purpose: a trip through the
 * thread pool costs ten times what the system call does, and a run makes thousands.
 */
export class FileReader {
  readonly users = new AccountDatabase('passwd')
  readonly groups = new AccountDatabase('group')

  stat(path: string): Stats | undefined {
    return ifPresent(() => statSync(onDisk(path), { throwIfNoEntry: false }))
  }

  lstat(path: string): Stats | undefined {
    return ifPresent(() => lstatSync(onDisk(path), { throwIfNoEntry: false }))
  }

  isFile(path: string): boolean {
    return this.stat(path)?.isFile() ?? false
  }

  isDirectory(path: string): boolean {
    return this.stat(path)?.isDirectory() ?? false
  }

  /** `mode` is one of `R_OK`, `W_OK` and their like. */
  isAccessible(path: string, mode: number): boolean {
    try {
      accessSync(onDisk(path), mode)
      return true
    } catch (error) {
      if (isSystemError(error)) return false
      throw error
    }
  }

  /** Undefined for anything but a symbolic link. */
  readlink(path: string): string | undefined {
    return this.lstat(path)?.isSymbolicLink() ? nameFromBytes(readlinkSync(onDisk(path), 'buffer')) : undefined
  }

  /** Where a path leads once every link is followed, whether or not something is there. */
  realpath(path: string): string {
    try {
      return nameFromBytes(realpathSync.native(onDisk(path), 'buffer'))
    } catch (error) {
      if (!isSystemError(error, 'ENOENT', 'ENOTDIR') || dirname(path) === path) throw error
    }
    const parent = this.realpath(dirname(path))
    const target = this.readlink(path)
    if (target === undefined) return join(parent, basename(path))
    return this.realpath(isAbsolute(target) ? target : `${parent}/${target}`)
  }

  /**
   * The real path of every folder and link on the way to `path`, and last of what it names, there or not. Calls that
   * share `known` look at each entry once.
   */
  wayTo(path: string, followLink = true, known = new Map<string, string | undefined>()): string[] {
    const way = []
    const names = path.split('/').filter(Boolean)
    let reached = '/'
    let links = 0
    for (let name = names.shift(); name !== undefined; name = names.shift()) {
      const entry = join(reached, name)
      way.push(entry)
      const follows = (followLink || names.length > 0) && links < MAX_LINKS
      if (follows && !known.has(entry))
        known.set(entry, this.isAccessible(reached, constants.X_OK) ? this.readlink(entry) : undefined)
      const target = follows ? known.get(entry) : undefined
      if (target === undefined) {
        reached = entry
        continue
      }
      links++
      names.unshift(...target.split('/').filter(Boolean))
      if (isAbsolute(target)) reached = '/'
    }
    return way.at(-1) === reached ? way : [...way, reached]
  }

  /** Throws if the writer would refuse to remove `path` or to set its owner, because of a link on the way to it. */
  requireSafeWayTo(path: string): void {
    resolveSafely(dirname(path))
  }

  /** Expands a leading `~` or `~user`. */
  async expandHome(path: string): Promise<string> {
    const [prefix, user] = /^~([^/]*)/.exec(path) ?? []
    if (prefix === undefined) return path
    const home = user ? (await this.users.find(user))?.home : homedir()
    return home === undefined ? path : home + path.slice(prefix.length)
  }

  /** The names in a folder, sorted. */
  list(path: string): string[] | undefined {
    return ifPresent(() => readdirSync(onDisk(path), 'buffer').map(nameFromBytes).sort())
  }

  /** Everything below `root`, each folder before what it holds. Links below `root` are not followed. */
  *walk(root: string, maxDepth = Number.POSITIVE_INFINITY): Generator<WalkEntry> {
    if (maxDepth < 1) return
    for (const name of this.list(root) ?? []) {
      const path = join(root, name)
      const stats = this.lstat(path)
      if (stats === undefined) continue
      yield { path, stats }
      if (stats.isDirectory()) yield* this.walk(path, maxDepth - 1)
    }
  }

  bytes(path: string): Buffer | undefined {
    const stats = this.stat(path)
    if (stats === undefined) return undefined
    requireRegular(path, stats)
    if (stats.size > MAX_READ_BYTES)
      throw new BrineError(
        'limit',
        `${path} is larger than ${MAX_READ_BYTES / 2 ** 20} MB, the most that is read whole`,
      )
    return readFileSync(onDisk(path))
  }

  /** The file as UTF-8, with its line endings and any byte-order mark. */
  text(path: string): string | undefined {
    const bytes = this.bytes(path)
    return bytes && decodeUtf8(bytes, path)
  }

  /** At most `length` bytes from `offset`. */
  slice(path: string, offset: number, length: number): Buffer {
    requireRegular(path, statSync(onDisk(path)))
    const buffer = Buffer.alloc(length)
    const descriptor = openSync(onDisk(path), 'r')
    try {
      return buffer.subarray(0, readSync(descriptor, buffer, 0, length, offset))
    } finally {
      closeSync(descriptor)
    }
  }

  /** In hex. */
  async hash(path: string, algorithm = 'sha256'): Promise<string> {
    const hash = createHash(algorithm)
    const stats = statSync(onDisk(path))
    requireRegular(path, stats)
    if (stats.size <= CHUNK_BYTES) hash.update(readFileSync(onDisk(path)))
    else for await (const chunk of createReadStream(onDisk(path), { highWaterMark: CHUNK_BYTES })) hash.update(chunk)
    return hash.digest('hex')
  }

  /** The letters that `lsattr` shows. */
  async flags(path: string): Promise<string> {
    const listing = await runChecked(['lsattr', '-d', '--', path])
    return (listing.split(' ', 1)[0] ?? '').replaceAll('-', '')
  }

  /** Says which of the user and the group does not exist, if any. */
  async missingOwner({ user, group }: Permissions): Promise<string | undefined> {
    const missing = []
    if (user !== undefined && (await this.users.idOf(user)) === undefined)
      missing.push(this.users.describeMissing(user))
    if (group !== undefined && (await this.groups.idOf(group)) === undefined)
      missing.push(this.groups.describeMissing(group))
    return missing.join(' ') || undefined
  }

  /** What `wanted` would change. A symbolic link has no mode of its own. */
  async permissionChanges(
    current: Pick<Stats, 'uid' | 'gid' | 'mode'> & Partial<Pick<Stats, 'isSymbolicLink'>>,
    { user, group, mode }: Permissions,
  ): Promise<PermissionChanges> {
    const changes: PermissionChanges = {}
    if (user !== undefined && (await this.users.idOf(user)) !== current.uid) changes.user = user
    if (group !== undefined && (await this.groups.idOf(group)) !== current.gid) changes.group = group
    if (mode !== undefined && mode !== (current.mode & MODE_BITS) && !current.isSymbolicLink?.())
      changes.mode = formatMode(mode)
    return changes
  }
}

/** Reading a pipe or a device could wait for ever. */
function requireRegular(path: string, stats: Stats): void {
  if (!stats.isFile()) throw new BrineError('invalid', `${path} is not a regular file`)
}
