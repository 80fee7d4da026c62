import { basename, join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, number, text } from '../../../shared/data/params/types.ts'
import { isWithin } from '../../../shared/system/files/paths.ts'
import { copyTree } from '../host/copy-tree.ts'
import { fileMode, MODE_BITS, OWNER_PARAMS } from '../host/permissions.ts'
import { PRUNING_PARAMS, planPruning, prune } from '../host/pruning.ts'
import { definePathFunction, PATH, requireAbsolute, requireStats } from './host-access.ts'

const FOLDER_PARAMS = { ...OWNER_PARAMS, mode: optional(fileMode, 'The mode of each new folder.') }
const FROM_TO = { src: required(text, 'The path that exists.'), dst: required(text, 'The new path.') }

export const mkdir = definePathFunction({
  name: 'file.mkdir',
  summary: 'Make a folder and its missing parents.',
  effect: 'writes',
  params: { dir_path: PATH, ...FOLDER_PARAMS },
  async run(path, args, { write }) {
    await write.makeDirectories(path, args)
    return true
  },
})

export const makedirs = definePathFunction({
  name: 'file.makedirs',
  summary: 'Make the folders that hold a path. With a trailing slash, the path is one of them.',
  effect: 'writes',
  params: { path: PATH, ...FOLDER_PARAMS },
  async run(path, args, { read, write }) {
    const folder = requireAbsolute(path).replace(/\/+[^/]*$/, '') || '/'
    if (read.isDirectory(folder)) return `Directory '${folder}' already exists`
    await write.makeDirectories(folder, args)
    return null
  },
})

export const touch = definePathFunction({
  name: 'file.touch',
  summary: 'Create an empty file, or set the times of one that exists.',
  effect: 'writes',
  params: {
    name: PATH,
    atime: optional(number, 'The time of last access, in seconds since 1970.'),
    mtime: optional(number, 'The time of last change, in seconds since 1970.'),
  },
  async run(path, { atime, mtime }, { write }) {
    await write.touch(path, atime, mtime)
    return true
  },
})

export const remove = definePathFunction({
  name: 'file.remove',
  summary: 'Remove a file, a link or a whole folder. False if there is none.',
  effect: 'writes',
  params: { path: PATH, force: defaulted(flag, false, 'Has no effect on Linux.') },
  async run(path, _args, { read, write }) {
    if (read.lstat(requireAbsolute(path)) === undefined) return false
    await write.remove(path)
    return true
  },
})

export const rmdir = definePathFunction({
  name: 'file.rmdir',
  summary: 'Remove a folder if it is empty. False if any folder that was to go is left.',
  effect: 'writes',
  params: {
    path: PATH,
    recurse: PRUNING_PARAMS.recurse,
    verbose: defaulted(flag, false, 'Gives the folders that were `deleted`, the `errors`, and the `result`.'),
    older_than: PRUNING_PARAMS.older_than,
  },
  async run(path, args, { read, write }) {
    if (!read.isDirectory(requireAbsolute(path)))
      throw new BrineError('not_found', `A valid directory was not specified: ${path}`)
    const { deleted, errors } = await prune(write, planPruning(read, path, args))
    const result = errors.length === 0 && (args.recurse || deleted.length > 0)
    return args.verbose ? { deleted, errors, result } : result
  },
})

export const symlink = definePathFunction({
  name: 'file.symlink',
  summary: 'Make a symbolic link.',
  effect: 'writes',
  params: {
    src: required(text, 'What it points at.'),
    path: required(text, 'The path of the link.'),
    force: defaulted(flag, false, 'Replaces a file or link that is in the way.'),
    atomic: defaulted(flag, false, 'The same as `force`: a link is always made in one step.'),
  },
  async run(_target, args, { read, write }) {
    const path = requireAbsolute(await read.expandHome(args.path))
    if (read.readlink(path) === args.src) return true
    const existing = read.lstat(path)
    if (existing && !args.force && !args.atomic) {
      const obstacle = existing.isSymbolicLink() ? 'Found existing symlink' : 'Existing path is not a symlink'
      throw new BrineError('failed', `${obstacle}: ${path}`)
    }
    await write.symlink(args.src, path)
    return true
  },
})

export const link = definePathFunction({
  name: 'file.link',
  summary: 'Make a hard link.',
  effect: 'writes',
  params: { src: FROM_TO.src, path: required(text, 'The path of the link.') },
  async run(target, { path }, { read, write }) {
    if (read.lstat(path)) throw new BrineError('failed', `Found existing path: ${path}`)
    await write.hardlink(requireAbsolute(target), path)
    return true
  },
})

export const rename = definePathFunction({
  name: 'file.rename',
  summary: 'Rename a path within its file system.',
  effect: 'writes',
  params: FROM_TO,
  async run(from, { dst }, { read, write }) {
    await write.move(requireAbsolute(from), await read.expandHome(dst), { copyIfNeeded: false })
    return true
  },
})

export const move = definePathFunction({
  name: 'file.move',
  summary: 'Move a path to a new name, or into a folder.',
  effect: 'writes',
  params: { ...FROM_TO, disallow_copy_and_unlink: defaulted(flag, false, 'Fails across file systems.') },
  async run(from, args, { read, write }) {
    const to = requireAbsolute(await read.expandHome(args.dst))
    const copyIfNeeded = !args.disallow_copy_and_unlink
    const path = read.isDirectory(to) ? join(to, basename(from)) : to
    if (read.readlink(from) !== undefined && read.realpath(from) === read.wayTo(path, false).at(-1))
      throw new BrineError('invalid', `Cannot move the link ${from} over its own target`)
    await write.move(requireAbsolute(from), path, { copyIfNeeded })
    return { result: true, comment: `'${from}' moved to '${to}'` }
  },
})

/** Trees use this function as a `check_cmd` that makes a backup, and the path appended to that command lands in `recurse`. */
const flagOrPath: typeof flag = {
  ...flag,
  read: (value) => (typeof value === 'string' && value.startsWith('/') ? true : flag.read(value)),
}

export const copy = definePathFunction({
  name: 'file.copy',
  summary: 'Copy a file or a folder, with its owner and mode.',
  effect: 'writes',
  params: {
    ...FROM_TO,
    recurse: defaulted(flagOrPath, false, 'Allows a folder to be copied.'),
    remove_existing: defaulted(flag, false, 'Removes the folder at `dst` first.'),
  },
  async run(from, args, { read, write }) {
    const to = await read.expandHome(args.dst)
    const stats = requireStats(read, requireAbsolute(from))
    const permissions = { user: stats.uid, group: stats.gid, mode: stats.mode & MODE_BITS }
    if (!stats.isDirectory()) {
      await write.replace(to, { copyOf: from }, permissions)
      return true
    }
    if (!args.recurse) throw new BrineError('invalid', `${from} is a directory: set recurse=True to copy it`)
    const [source, copy] = [read.realpath(from), read.realpath(to)]
    if (isWithin(copy, source) || (args.remove_existing && isWithin(source, copy)))
      throw new BrineError('invalid', `Cannot copy ${from} to ${to}: one is inside the other`)
    if (args.remove_existing) await write.remove(to)
    await copyTree(read, write, from, to)
    await write.setPermissions(to, permissions)
    return true
  },
})
