import { dirname, resolve } from 'node:path'
import { orNothing } from '../../../../modules/api/argument-types.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { fileMode, type PermissionChanges, type Permissions } from '../../../../modules/files/host/permissions.ts'
import type { FileReader, WalkEntry } from '../../../../modules/files/host/reader.ts'
import { type Args, defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, listOf, oneOf, text } from '../../../../shared/data/params/types.ts'
import type { Plain } from '../../../../shared/data/values/convert.ts'
import { withoutTrailingSlash } from '../../../../shared/system/files/paths.ts'
import { blocked, change, converged, type Plan, refused } from '../../../api/plan.ts'
import type { Probe } from '../../../api/state.ts'
import { findStrays } from '../clean/strays.ts'
import { overlap, refuseBackup } from '../common/overlap.ts'
import { OWNERSHIP_PARAMS, requireOwner } from '../common/ownership.ts'
import { definePathState, isEmpty, MAKEDIRS_PARAM, requireParent, WINDOWS_ARGUMENTS } from '../common/path-state.ts'
import { depth, EXCLUDE_PARAM } from '../common/source-tree.ts'

const recursion = orNothing(listOf(oneOf('user', 'group', 'mode', 'ignore_files', 'ignore_dirs', 'silent')), [])

const PARAMS = {
  name: required(text, 'The path of the folder.'),
  ...OWNERSHIP_PARAMS,
  recurse: defaulted(recursion, [], 'What to enforce on everything inside, too.'),
  max_depth: optional(depth, 'How many levels `recurse` reaches.'),
  dir_mode: optional(fileMode, 'The mode of the folder.'),
  mode: optional(fileMode, 'Another name for `dir_mode`.'),
  file_mode: optional(fileMode, 'The mode that `recurse` gives to files. `dir_mode` if left out.'),
  makedirs: MAKEDIRS_PARAM,
  clean: defaulted(flag, false, 'Removes all that no state of the run manages.'),
  exclude_pat: EXCLUDE_PARAM,
  follow_symlinks: defaulted(flag, false, 'Sets the owner and mode of what links point at.'),
  force: defaulted(flag, false, 'Replaces a file or link that is in the way.'),
  backupname: optional(text, 'Where to move a file or link that is in the way.'),
  allow_symlink: defaulted(flag, true, 'Accepts a link to a folder.'),
  children_only: defaulted(flag, false, 'Leaves the owner and mode of the folder itself alone.'),
}

type DirectoryArgs = Args<typeof PARAMS>

interface Correction {
  readonly path: string
  readonly permissions: Permissions
  readonly changes: PermissionChanges
}

export const directory = definePathState({
  name: 'file.directory',
  summary: 'Keep a folder present, with its owner and mode.',
  params: PARAMS,
  unsupported: WINDOWS_ARGUMENTS,
  examples: ["/srv/app: {file.directory: [{mode: '0750'}, {makedirs: true}]}"],
  async plan(name, args, probe) {
    const path = withoutTrailingSlash(name)
    const problem = findProblem(args)
    if (problem !== undefined) return refused(problem)
    const permissions = { ...(await requireOwner(probe, args)), mode: args.dir_mode ?? args.mode }
    const read = probe.read(hostFiles)
    const stats = read.lstat(path)
    if (stats === undefined) {
      requireParent(probe, path, args.makedirs, `No directory to create ${path} in`)
      return change({
        comment: `The following files will be changed:\n${path}: directory - new\n`,
        changes: { [path]: { directory: 'new' } },
        async apply(host) {
          await host.write(hostFiles).makeDirectories(path, permissions)
          return { comment: `Directory ${path} created` }
        },
      })
    }
    const inTheWay = !read.isDirectory(path) || (stats.isSymbolicLink() && (args.force || !args.allow_symlink))
    return inTheWay ? planReplacement(read, path, args, permissions) : planUpdate(probe, path, args, permissions)
  },
})

function findProblem({ recurse, max_depth, clean }: DirectoryArgs): string | undefined {
  if (max_depth !== undefined && clean) return 'Cannot specify both max_depth and clean'
  if (recurse.includes('ignore_files') && recurse.includes('ignore_dirs'))
    return 'Must not specify "recurse" options "ignore_files" and "ignore_dirs" at the same time.'
  return undefined
}

function planReplacement(read: FileReader, path: string, args: DirectoryArgs, permissions: Permissions): Plan {
  const { force, backupname } = args
  const kind = read.readlink(path) === undefined || read.isFile(path) ? 'File' : 'Symlink'
  const backup = backupname ? resolve(dirname(path), backupname) : undefined
  if (backup !== undefined && overlap(read, path, backup)) return refuseBackup(path, backup)
  if (backup === undefined && !force) return blocked(`Specified location ${path} exists and is a ${kind.toLowerCase()}`)
  if (backup !== undefined && !force && read.lstat(backup) !== undefined)
    return blocked(`File exists where the backup target ${backup} should go`)
  const created = { [path]: { directory: 'new' } }
  return change({
    comment: `${path} would be ${backup ? `renamed to ${backup} and ` : ''}replaced with a new directory`,
    changes: backup ? created : { forced: `${kind} was forcibly replaced`, ...created },
    async apply(host) {
      const write = host.write(hostFiles)
      await write.remove(backup ?? path)
      if (backup !== undefined) await write.move(path, backup)
      await write.makeDirectories(path, permissions)
      return { comment: `Directory ${path} created` }
    },
  })
}

async function planUpdate(probe: Probe, path: string, args: DirectoryArgs, permissions: Permissions): Promise<Plan> {
  const corrections = await findCorrections(probe.read(hostFiles), path, args, permissions)
  const strays = args.clean
    ? await findStrays(probe, resolve(path), { excluded: args.exclude_pat })
    : { all: [], outermost: [] }
  const byPath = new Map<string, Readonly<Record<string, Plain>>>([
    ...corrections.map((each) => [each.path, each.changes] as const),
    ...strays.all.map((stray) => [stray, { removed: 'Removed due to clean' }] as const),
  ])
  if (byPath.size === 0) return converged(`The directory ${path} is in the correct state`)
  if (!args.follow_symlinks) for (const each of corrections) probe.read(hostFiles).requireSafeWayTo(each.path)
  const silent = args.recurse.includes('silent')
  const changes = new Map<string, Plain>(silent ? [['recursion', 'Changes silenced']] : byPath)
  // Salt also repeats each kind of correction at the top level.
  for (const each of corrections) for (const [key, value] of Object.entries(each.changes)) changes.set(key, value)
  if (strays.all.length > 0) changes.set('removed', strays.outermost)
  const lines = [...byPath].flatMap(([each, details]) =>
    Object.entries(details).map(([key, value]) => `${each}: ${key} - ${value}\n`),
  )
  return change({
    comment: silent
      ? `The directory ${path} is set to be updated`
      : `The following files will be changed:\n${lines.join('')}`,
    changes,
    async apply(host) {
      const write = host.write(hostFiles)
      for (const correction of corrections)
        await write.setPermissions(correction.path, { ...correction.permissions, followLinks: args.follow_symlinks })
      for (const stray of strays.outermost) await write.remove(stray)
      if (strays.all.length > 0) return { comment: `Files cleaned from directory ${path}` }
      return { comment: `Directory ${path}${args.children_only ? '/*' : ''} updated` }
    },
  })
}

async function findCorrections(
  read: FileReader,
  root: string,
  args: DirectoryArgs,
  wanted: Permissions,
): Promise<Correction[]> {
  const corrections: Correction[] = []
  const check = async ({ path, stats }: WalkEntry, permissions: Permissions): Promise<void> => {
    const current = args.follow_symlinks && stats.isSymbolicLink() ? read.stat(path) : stats
    const changes = current && (await read.permissionChanges(current, permissions))
    if (changes && !isEmpty(changes)) corrections.push({ path, permissions, changes })
  }
  const stats = read.lstat(root)
  if (stats !== undefined && !args.children_only) await check({ path: root, stats }, wanted)

  const recurse = new Set(args.recurse)
  if (recurse.size === 0) return corrections
  const owner = {
    user: recurse.has('user') ? wanted.user : undefined,
    group: recurse.has('group') ? wanted.group : undefined,
  }
  for (const entry of read.walk(root, args.max_depth)) {
    const isDirectory = entry.stats.isSymbolicLink() ? read.isDirectory(entry.path) : entry.stats.isDirectory()
    if (recurse.has(isDirectory ? 'ignore_dirs' : 'ignore_files')) continue
    const mode = isDirectory ? wanted.mode : (args.file_mode ?? wanted.mode)
    await check(entry, { ...owner, mode: recurse.has('mode') ? mode : undefined })
  }
  return corrections
}
