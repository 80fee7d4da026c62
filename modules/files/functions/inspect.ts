import { constants } from 'node:fs'
import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, oneOf, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { float } from '../../../shared/data/values/value.ts'
import { expandGlob } from '../host/glob.ts'
import { formatMode } from '../host/permissions.ts'
import type { Stats } from '../host/reader.ts'
import { HASH_ALGORITHMS, parseChecksum } from '../sources/checksum.ts'
import { definePathFunction, type HostAccess, PATH, requireAbsolute, requireStats } from './host-access.ts'

const FOLLOW = defaulted(flag, true, 'Looks at what a link points at.')
const algorithm = oneOf(...HASH_ALGORITHMS)
const FORM = defaulted(algorithm, 'sha256', 'The kind of hash.')

function question(
  name: `file.${string}`,
  summary: string,
  answer: (path: string, read: HostAccess['read']) => boolean,
  argument: 'path' | 'name' = 'path',
) {
  return definePathFunction({
    name,
    summary,
    effect: 'reads',
    params: { [argument]: PATH },
    run: (path, _args, { read }) => answer(path, read),
  })
}

export const fileExists = question('file.file_exists', 'Tell whether a path is a file.', (path, read) =>
  read.isFile(path),
)
export const directoryExists = question('file.directory_exists', 'Tell whether a path is a folder.', (path, read) =>
  read.isDirectory(path),
)
export const isLink = question(
  'file.is_link',
  'Tell whether a path is a symbolic link.',
  (path, read) => read.readlink(path) !== undefined,
)
export const isFifo = question(
  'file.is_fifo',
  'Tell whether a path is a named pipe.',
  (path, read) => !!read.stat(path)?.isFIFO(),
  'name',
)
export const isBlkdev = question(
  'file.is_blkdev',
  'Tell whether a path is a block device.',
  (path, read) => !!read.stat(path)?.isBlockDevice(),
  'name',
)
export const isChrdev = question(
  'file.is_chrdev',
  'Tell whether a path is a character device.',
  (path, read) => !!read.stat(path)?.isCharacterDevice(),
  'name',
)
export const isHardlink = question(
  'file.is_hardlink',
  'Tell whether a file has another name too.',
  (path, read) => (read.lstat(path)?.nlink ?? 0) > 1,
)
export const pathExistsGlob = question(
  'file.path_exists_glob',
  'Tell whether any path matches a pattern.',
  (path, read) => expandGlob(read, path).length > 0,
)

function attribute(
  name: `file.${string}`,
  summary: string,
  pick: (stats: Stats, read: HostAccess['read']) => MaybePromise<Plain>,
) {
  return definePathFunction({
    name,
    summary,
    effect: 'reads',
    params: { path: PATH, follow_symlinks: FOLLOW },
    run: (path, args, { read }) => pick(requireStats(read, path, args.follow_symlinks), read),
  })
}

export const getUser = attribute('file.get_user', "Give the name of a path's owner.", ({ uid }, read) =>
  read.users.nameOf(uid),
)
export const getGroup = attribute('file.get_group', "Give the name of a path's group.", ({ gid }, read) =>
  read.groups.nameOf(gid),
)
export const getUid = attribute('file.get_uid', "Give the id of a path's owner.", ({ uid }) => uid)
export const getGid = attribute('file.get_gid', "Give the id of a path's group.", ({ gid }) => gid)
export const getMode = attribute('file.get_mode', "Give a path's mode, such as '0644'.", ({ mode }) => formatMode(mode))

const TYPE_NAMES = new Map([
  [constants.S_IFDIR, 'dir'],
  [constants.S_IFCHR, 'char'],
  [constants.S_IFBLK, 'block'],
  [constants.S_IFLNK, 'link'],
  [constants.S_IFIFO, 'pipe'],
  [constants.S_IFSOCK, 'socket'],
])

export const stats = definePathFunction({
  name: 'file.stats',
  summary: "Give a path's type, size, owner, mode and times.",
  effect: 'reads',
  params: {
    path: PATH,
    hash_type: optional(algorithm, 'Adds a hash of this kind, as `sum`.'),
    follow_symlinks: FOLLOW,
  },
  async run(path, { hash_type, follow_symlinks }, { read }) {
    const { ino, uid, gid, atimeMs, mtimeMs, ctimeMs, size, mode } = requireStats(read, path, follow_symlinks)
    return {
      inode: ino,
      uid,
      gid,
      group: await read.groups.nameOf(gid),
      user: await read.users.nameOf(uid),
      atime: float(atimeMs / 1000),
      mtime: float(mtimeMs / 1000),
      ctime: float(ctimeMs / 1000),
      size,
      mode: formatMode(mode),
      sum: hash_type && (await read.hash(path, hash_type)),
      type: TYPE_NAMES.get(mode & constants.S_IFMT) ?? 'file',
      target: read.realpath(path),
    }
  },
})

export const lstat = definePathFunction({
  name: 'file.lstat',
  summary: 'Give the raw status of a path, without following a link. Empty if it is missing.',
  effect: 'reads',
  params: { path: PATH },
  run(path, _args, { read }) {
    const found = read.lstat(requireAbsolute(path))
    if (found === undefined) return {}
    const [st_atime, st_ctime, st_mtime] = [found.atimeMs, found.ctimeMs, found.mtimeMs].map((ms) => float(ms / 1000))
    const { gid: st_gid, mode: st_mode, nlink: st_nlink, size: st_size, uid: st_uid } = found
    return { st_atime, st_ctime, st_gid, st_mode, st_mtime, st_nlink, st_size, st_uid }
  },
})

export const access = definePathFunction({
  name: 'file.access',
  summary: 'Tell whether this process may use a path.',
  effect: 'reads',
  params: { path: PATH, mode: required(oneOf('f', 'r', 'w', 'x'), 'Find, read, write or execute.') },
  run: (path, { mode }, { read }) =>
    read.isAccessible(
      requireAbsolute(path),
      { f: constants.F_OK, r: constants.R_OK, w: constants.W_OK, x: constants.X_OK }[mode],
    ),
})

export const readFile = definePathFunction({
  name: 'file.read',
  summary: 'Give the contents of a file.',
  effect: 'reads',
  params: { path: PATH, binary: defaulted(flag, false, 'Gives bytes, not text.') },
  run(path, { binary }, { read }) {
    requireStats(read, path)
    return binary ? read.bytes(path) : read.text(path)?.replace(/\r\n?/g, '\n')
  },
})

export const readdir = definePathFunction({
  name: 'file.readdir',
  summary: 'List a folder, with `.` and `..`.',
  effect: 'reads',
  params: { path: PATH },
  run(path, _args, { read }) {
    const names = read.list(requireAbsolute(path))
    if (names === undefined) throw new BrineError('not_found', `A valid directory was not specified: ${path}`)
    return ['.', '..', ...names]
  },
})

export const readlink = definePathFunction({
  name: 'file.readlink',
  summary: 'Give what a symbolic link points at.',
  effect: 'reads',
  params: { path: PATH, canonicalize: defaulted(flag, false, 'Follows every link, to an absolute path.') },
  run(path, { canonicalize }, { read }) {
    const target = read.readlink(requireAbsolute(path))
    if (target === undefined) throw new BrineError('invalid', `A valid link was not specified: ${path}`)
    return canonicalize ? read.realpath(path) : target
  },
})

export const getHash = definePathFunction({
  name: 'file.get_hash',
  summary: 'Give the hash of a file.',
  effect: 'reads',
  params: { path: PATH, form: FORM },
  run: (path, { form }, { read }) => read.hash(path, form),
})

export const getSum = definePathFunction({
  name: 'file.get_sum',
  summary: "Give the hash of a file, or 'File not found'.",
  effect: 'reads',
  params: { path: PATH, form: FORM },
  run: (path, { form }, { read }) => (read.isFile(path) ? read.hash(path, form) : 'File not found'),
})

export const checkHash = definePathFunction({
  name: 'file.check_hash',
  summary: 'Tell whether a file has a hash.',
  effect: 'reads',
  params: { path: PATH, file_hash: required(text, '`HASH` or `TYPE=HASH`.') },
  async run(path, { file_hash }, { read }) {
    const expected = parseChecksum(file_hash)
    return (await read.hash(path, expected.algorithm)) === expected.digest
  },
})

export const diskusage = definePathFunction({
  name: 'file.diskusage',
  summary: 'Add up the sizes of a file, or of the files in a folder. Hard links count once.',
  effect: 'reads',
  params: { path: PATH },
  run(path, _args, { read }) {
    if (!read.isDirectory(path)) return read.stat(path)?.size ?? 0
    const files = [...read.walk(path)].filter((entry) => entry.stats.isFile())
    const sizes = new Map(files.map((entry) => [`${entry.stats.dev}:${entry.stats.ino}`, entry.stats.size]))
    return [...sizes.values()].reduce((total, size) => total + size, 0)
  },
})
