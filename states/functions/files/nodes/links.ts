import { basename, dirname, isAbsolute, resolve } from 'node:path'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { fileMode, type Permissions } from '../../../../modules/files/host/permissions.ts'
import type { FileReader, Stats } from '../../../../modules/files/host/reader.ts'
import { defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, text } from '../../../../shared/data/params/types.ts'
import { normalizePath, withoutTrailingSlash } from '../../../../shared/system/files/paths.ts'
import { blocked, change, converged, type Plan, refused } from '../../../api/plan.ts'
import { leadsThrough, overlap, refuseBackup } from '../common/overlap.ts'
import { OWNERSHIP_PARAMS, requireOwner, withDefaultOwner } from '../common/ownership.ts'
import {
  definePathState,
  isEmpty,
  MAKEDIRS_PARAM,
  type PathProbe,
  requireParent,
  WINDOWS_ARGUMENTS,
} from '../common/path-state.ts'

interface WantedSymlink {
  readonly path: string
  readonly target: string
  readonly owner: Permissions
  readonly makedirs: boolean
  readonly dirMode: number | undefined
  /** Whether a file or folder that is in the way may be removed. */
  readonly force: boolean
  /** Where to move it instead. */
  readonly backup?: { readonly path: string; readonly copyIfNeeded: boolean } | undefined
}

export const symlink = definePathState({
  name: 'file.symlink',
  summary: 'Keep a symbolic link pointing at a target.',
  params: {
    name: required(text, 'The path of the link.'),
    target: required(text, 'What it points at.'),
    force: defaulted(flag, false, 'Replaces a file or folder that is in the way.'),
    backupname: optional(text, 'Where to move a file or folder that is in the way: an absolute path, or a name.'),
    makedirs: MAKEDIRS_PARAM,
    ...OWNERSHIP_PARAMS,
    mode: optional(fileMode, 'The mode of the folders that `makedirs` makes.'),
    atomic: defaulted(flag, false, 'Replaces a file that is in the way. A link is always made in one step.'),
    disallow_copy_and_unlink: defaulted(flag, false, 'Fails if `backupname` is on another file system.'),
    inherit_user_and_group: defaulted(flag, false, 'Keeps the owner of a link that exists, where none is given.'),
  },
  unsupported: WINDOWS_ARGUMENTS,
  examples: ['/srv/current: {file.symlink: [{target: /srv/v2}]}'],
  async plan(name, args, probe) {
    const { target, backupname, makedirs } = args
    const path = withoutTrailingSlash(name)
    if (target === '') return refused('The target of a symlink cannot be empty')
    if (backupname !== undefined && !isAbsolute(backupname) && backupname !== basename(backupname))
      return refused(`Backupname must be an absolute path or a file name: ${backupname}`)
    const stats = probe.read(hostFiles).lstat(path)
    const inherited = args.inherit_user_and_group && stats?.isSymbolicLink() ? stats : undefined
    const { user = inherited?.uid, group = inherited?.gid } = await requireOwner(probe, args)
    const backup = backupname
      ? {
          path: resolve(dirname(path), backupname),
          copyIfNeeded: !args.disallow_copy_and_unlink,
        }
      : undefined
    const force = args.force || (args.atomic && backup === undefined && !stats?.isDirectory())
    return planSymlink(probe, { path, target, owner: { user, group }, makedirs, dirMode: args.mode, force, backup })
  },
})

export async function planSymlink(probe: PathProbe, link: WantedSymlink): Promise<Plan> {
  const { path, target, force, backup } = link
  const read = probe.read(hostFiles)
  const owner = await withDefaultOwner(probe, link.owner)
  const stats = read.lstat(path)
  const current = read.readlink(path)
  if (stats !== undefined && current !== undefined && isSameTarget(current, target))
    return planOwner(read, path, stats, owner)

  if (leadsThrough(read, isAbsolute(target) ? target : `${dirname(path)}/${target}`, path))
    return refused(`Cannot link ${path} to ${target}: the link would take the place of its own target`)
  const obstacle = current === undefined ? stats : undefined
  if (obstacle !== undefined && backup !== undefined && overlap(read, path, backup.path))
    return refuseBackup(path, backup.path)
  if (obstacle !== undefined && !force) {
    if (backup === undefined)
      return blocked(`${obstacle.isDirectory() ? 'Directory' : 'File'} exists where the symlink ${path} should be`)
    if (read.lstat(backup.path) !== undefined)
      return blocked(`Symlink & backup dest exists and Force not set. ${path} -> ${target} - backup: ${backup.path}`)
  }
  requireParent(probe, path, link.makedirs, `Directory ${dirname(path)} for symlink is not present`)
  return change({
    comment:
      current === undefined
        ? `Symlink ${path} to ${target} is set for creation`
        : `Link ${path} target is set to be changed to ${target}`,
    changes: { new: path },
    async apply(host) {
      const write = host.write(hostFiles)
      await write.makeDirectories(dirname(path), { ...owner, mode: link.dirMode })
      if (obstacle !== undefined && backup !== undefined) {
        await write.remove(backup.path)
        await write.move(path, backup.path, backup)
      } else if (obstacle?.isDirectory()) await write.remove(path)
      await write.symlink(target, path, owner)
      return { comment: `Created new symlink ${path} -> ${target}` }
    },
  })
}

function isSameTarget(a: string, b: string): boolean {
  return a === b || normalizePath(a) === normalizePath(b)
}

async function planOwner(read: FileReader, path: string, stats: Stats, owner: Permissions): Promise<Plan> {
  const { user = stats.uid, group = stats.gid } = owner
  const userName = typeof user === 'number' ? await read.users.nameOf(user) : user
  const groupName = typeof group === 'number' ? await read.groups.nameOf(group) : group
  const wanted = `${userName}:${groupName}`
  if (isEmpty(await read.permissionChanges(stats, owner)))
    return converged(`Symlink ${path} is present and owned by ${wanted}`)
  return change({
    comment: `The ownership of the symlink ${path} would be changed to ${wanted}`,
    changes: { ownership: wanted },
    async apply(host) {
      await host.write(hostFiles).setPermissions(path, { ...owner, followLinks: false })
      return { comment: `Set ownership of symlink ${path} to ${wanted}` }
    },
  })
}

export const hardlink = definePathState({
  name: 'file.hardlink',
  summary: 'Keep a path as a hard link to a file.',
  params: {
    name: required(text, 'The path of the link.'),
    target: required(text, 'The absolute path of the file.'),
    force: defaulted(flag, false, 'Replaces a file that is in the way.'),
    makedirs: MAKEDIRS_PARAM,
    ...OWNERSHIP_PARAMS,
    dir_mode: optional(fileMode, 'The mode of the folders that `makedirs` makes. They get `user` and `group` too.'),
  },
  async plan(path, args, probe) {
    const { target } = args
    const read = probe.read(hostFiles)
    if (!isAbsolute(target)) return refused(`Specified target ${target} is not an absolute path`)
    const owner = await withDefaultOwner(probe, await requireOwner(probe, args))
    const [wanted, current] = [read.stat(target), read.lstat(path)]
    if (wanted === undefined) return blocked(`Target ${target} for hard link does not exist`)
    if (wanted.isDirectory()) return refused(`Unable to hard link from directory ${target}`)
    if (current?.isDirectory()) return blocked(`Unable to hard link to directory ${path}`)
    if (current?.ino === wanted.ino && current.dev === wanted.dev)
      return converged(`Target of hard link ${path} is already pointing to ${target}`)
    const isOnlyCopy = current?.nlink === 1
    if (isOnlyCopy && !args.force) return blocked(`File exists where the hard link ${path} should be`)
    requireParent(probe, path, args.makedirs, `Directory ${dirname(path)} for hard link is not present`)
    return change({
      comment: `Hard link ${path} to ${target} is set for creation`,
      changes: { forced: isOnlyCopy ? 'File for hard link was forcibly replaced' : undefined, new: path },
      async apply(host) {
        const write = host.write(hostFiles)
        await write.makeDirectories(dirname(path), { ...owner, mode: args.dir_mode })
        await write.hardlink(read.realpath(target), path)
        return { comment: `Created new hard link ${path} -> ${target}` }
      },
    })
  },
})
