import { dirname, resolve } from 'node:path'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { fileMode, type Permissions } from '../../../../modules/files/host/permissions.ts'
import type { FileReader } from '../../../../modules/files/host/reader.ts'
import { fileSources } from '../../../../modules/files/sources/backend.ts'
import { SOURCE_PARAMS } from '../../../../modules/files/sources/params.ts'
import { type Args, defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, text } from '../../../../shared/data/params/types.ts'
import { blocked, type Change, change, converged, type Plan, refused } from '../../../api/plan.ts'
import type { Probe } from '../../../api/state.ts'
import { findStrays } from '../clean/strays.ts'
import { requireOwner } from '../common/ownership.ts'
import { definePathState, isEmpty, type PathProbe, WINDOWS_ARGUMENTS } from '../common/path-state.ts'
import { listSourceTree, pathsInTree, type SourceTree, TREE_PARAMS } from '../common/source-tree.ts'
import { planSymlink } from '../nodes/links.ts'
import { applySteps, inBatches } from './apply-steps.ts'
import { fileFromSource, modeOrKeep, PER_FILE_PARAMS, wantedFile } from './managed.ts'
import { planFile, planNewFile } from './plan-file.ts'

const PARAMS = {
  name: required(text, 'The folder to copy into.'),
  ...TREE_PARAMS,
  ...PER_FILE_PARAMS,
  clean: defaulted(flag, false, 'Removes what is neither in the source nor managed by a state of the run.'),
  dir_mode: optional(fileMode, 'The mode of the folders.'),
  file_mode: optional(modeOrKeep, 'The mode of the files, or `keep` for those of the source.'),
  sym_mode: optional(fileMode, 'The mode of folders that are made to hold links.'),
  force_symlinks: defaulted(flag, false, 'Replaces what is in the way of a link.'),
  keep_source: SOURCE_PARAMS.keep_source,
  makedirs: defaulted(flag, true, 'Has no effect: missing folders are always made.'),
}

type RecurseArgs = Args<typeof PARAMS>

export const recurse = definePathState({
  name: 'file.recurse',
  summary: 'Keep a folder as a copy of one in the tree.',
  params: PARAMS,
  unsupported: ['selinux', ...WINDOWS_ARGUMENTS],
  async plan(name, args, probe) {
    const root = resolve(name)
    const read = probe.read(hostFiles)
    if (probe.low.has('mode'))
      return refused("'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.")
    const owner = await requireOwner(probe, args)
    const tree = await listSourceTree(probe, root, args, probe.origin.saltenv)
    const isNew = !read.isDirectory(root)
    if (isNew && read.lstat(root) !== undefined) return blocked(`The path ${root} exists and is not a directory`)

    const cleaning = { kept: pathsInTree(tree), supplied: [...tree.files.keys()], excluded: args.exclude_pat }
    const found = args.clean ? await findStrays(probe, root, cleaning) : undefined
    const contested = found && misfitsOf(read, tree).find(found.isManaged)
    if (contested) return blocked(`${contested} is in the way, and another state manages it or something in it`)

    const steps = new Map<string, Change>()
    for await (const [path, plan] of planEntries(probe, args, tree, owner)) {
      if (plan.kind === 'change') steps.set(path, plan)
      else if (plan.kind !== 'converged') return plan
    }
    // Salt does not report the new root folder, so it shows only where there is nothing else to tell.
    if (isNew) steps.delete(root)
    if (isNew && steps.size === 0) steps.set(root, newDirectory(root, { ...owner, mode: args.dir_mode }))
    // A folder that gives way to a file or link goes whole. Its old paths would then lead through that link.
    const strays = (found?.outermost ?? []).filter(
      (path) => !tree.files.has(dirname(path)) && !tree.links.has(dirname(path)),
    )
    if (steps.size === 0 && strays.length === 0) return converged(`The directory ${name} is in the correct state`)

    const predicted = new Map(Array.from(steps, ([path, step]) => [path, step.changes]))
    return change({
      comment: `The directory ${name} is set to be updated`,
      changes: strays.length > 0 ? predicted.set('removed', strays) : predicted,
      async apply(host) {
        await host.write(hostFiles).makeDirectories(root, { ...owner, mode: args.dir_mode })
        // A `check_cmd` was written to run alone, and may look at the files before its own.
        const together = (path: string): boolean => tree.files.has(path) && !args.check_cmd?.length
        return applySteps(host, name, inBatches(steps, together), strays)
      },
    })
  },
})

/** The folders that stand where the source has a file, and the files where it has a folder. */
function misfitsOf(read: FileReader, { files, directories }: SourceTree): string[] {
  return [
    ...[...files.keys()].filter((path) => read.isDirectory(path)),
    ...directories.filter((path) => read.isFile(path)),
  ]
}

async function* planEntries(
  probe: PathProbe,
  args: RecurseArgs,
  tree: SourceTree,
  owner: Permissions,
): AsyncGenerator<[string, Plan]> {
  for (const path of tree.directories)
    yield [path, await planFolder(probe, path, { ...owner, mode: args.dir_mode }, args.clean)]
  for (const [path, target] of tree.links)
    yield [
      path,
      await planSymlink(probe, {
        path,
        target,
        owner,
        makedirs: true,
        dirMode: args.sym_mode,
        force: args.force_symlinks,
      }),
    ]
  for (const [path, url] of tree.files) yield [path, await planCopy(probe, args, path, url, owner)]
}

async function planFolder(probe: Probe, path: string, permissions: Permissions, clean: boolean): Promise<Plan> {
  const read = probe.read(hostFiles)
  const stats = read.lstat(path)
  if (stats === undefined) return change(newDirectory(path, permissions))
  if (!read.isDirectory(path))
    return clean
      ? inPlaceOf(path, change(newDirectory(path, permissions)))
      : blocked(`Specified location ${path} exists and is a file`)
  const changes = await read.permissionChanges(stats, permissions)
  if (isEmpty(changes)) return converged('')
  return change({
    comment: '',
    changes: { [path]: changes, ...changes },
    async apply(host) {
      await host.write(hostFiles).setPermissions(path, { ...permissions, followLinks: false })
      return { comment: '' }
    },
  })
}

function newDirectory(path: string, permissions: Permissions): Change {
  return {
    comment: '',
    changes: { [path]: { directory: 'new' } },
    async apply(host) {
      await host.write(hostFiles).makeDirectories(path, permissions)
      return { comment: '' }
    },
  }
}

async function planCopy(
  probe: PathProbe,
  args: RecurseArgs,
  path: string,
  url: string,
  owner: Permissions,
): Promise<Plan> {
  const read = probe.read(hostFiles)
  const keepMode = args.file_mode === 'keep'
  const placement = { path, permissions: { ...owner, mode: keepMode ? undefined : args.file_mode }, makedirs: true }
  if (!args.replace && read.stat(path) !== undefined) return planFile(probe, wantedFile(args, placement, undefined))
  const source = await probe.read(fileSources).open([{ url }], { saltenv: probe.origin.saltenv })
  const file = await fileFromSource(probe, args, placement, source, keepMode)
  return args.clean && read.isDirectory(path) ? inPlaceOf(path, await planNewFile(probe, file)) : planFile(probe, file)
}

function inPlaceOf(path: string, plan: Plan): Plan {
  if (plan.kind !== 'change') return plan
  return change({
    ...plan,
    async apply(host) {
      await host.write(hostFiles).remove(path)
      return plan.apply(host)
    },
  })
}
