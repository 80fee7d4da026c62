import { basename, dirname, join, relative } from 'node:path'
import { readVariable } from '../../../../modules/core/host/variables.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { copyTree } from '../../../../modules/files/host/copy-tree.ts'
import { enclosingMode, fileMode, MODE_BITS, type Permissions } from '../../../../modules/files/host/permissions.ts'
import type { FileReader } from '../../../../modules/files/host/reader.ts'
import type { FileWriter } from '../../../../modules/files/host/writer.ts'
import { defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { flag, text } from '../../../../shared/data/params/types.ts'
import { withoutTrailingSlash } from '../../../../shared/system/files/paths.ts'
import { temporaryNameBeside } from '../../../../shared/system/files/private-files.ts'
import { blocked, change, converged, refused } from '../../../api/plan.ts'
import { leadsThrough, overlap } from '../common/overlap.ts'
import { OWNERSHIP_PARAMS, ownIds, requireOwner, withDefaultOwner } from '../common/ownership.ts'
import { definePathState, isEmpty, MAKEDIRS_PARAM, requireParent } from '../common/path-state.ts'

const PARAMS = {
  name: required(text, 'The new path.'),
  source: required(text, 'A path on this host.'),
  force: defaulted(flag, false, 'Replaces what is at the new path.'),
  makedirs: MAKEDIRS_PARAM,
}

export const copy = definePathState({
  name: 'file.copy',
  summary: 'Copy a file or folder of this host, unless the copy exists.',
  params: {
    ...PARAMS,
    preserve: defaulted(flag, false, 'Takes the owner, group and mode from the source.'),
    ...OWNERSHIP_PARAMS,
    mode: optional(fileMode, 'The mode. That of the source if left out.'),
    dir_mode: optional(fileMode, 'The mode of the folders that `makedirs` makes.'),
    subdir: defaulted(flag, false, 'If `name` is a folder, copies into it.'),
  },
  async plan(name, args, probe) {
    const read = probe.read(hostFiles)
    const source = await read.expandHome(args.source)
    const stats = read.stat(source)
    if (stats === undefined)
      return blocked(`Source file "${source}" is not present`, read.lstat(name) ? {} : { [name]: source })
    if (!stats.isFile() && !stats.isDirectory()) return refused(`Source file "${source}" is not a regular file`)
    const path = args.subdir && read.isDirectory(name) ? join(name, basename(source)) : withoutTrailingSlash(name)
    const owner = args.preserve
      ? { user: stats.uid, group: stats.gid }
      : await withDefaultOwner(probe, await requireOwner(probe, args))
    const mode = (args.preserve ? undefined : args.mode) ?? stats.mode & MODE_BITS
    const existing = read.lstat(path)
    if (existing && !args.force) return converged(`The target file "${path}" exists and will not be overwritten`)
    if (
      existing &&
      isEmpty(await read.permissionChanges(existing, { ...owner, mode })) &&
      (await isCopyOf(read, source, path))
    )
      return converged(`The target file "${path}" is a copy of "${source}"`)
    if (overlap(read, read.realpath(source), path))
      return refused(`Cannot copy "${source}" to "${path}": one is inside the other`)
    requireParent(probe, path, args.makedirs, `The target directory ${dirname(path)} is not present`)
    const asCopied = { ...ownIds(), mode: stats.mode }
    const corrected = args.preserve ? {} : await read.permissionChanges(asCopied, { ...owner, mode })
    return change({
      comment: `File "${source}" is set to be copied to "${path}"`,
      changes: { [path]: source, ...corrected },
      async apply(host) {
        const write = host.write(hostFiles)
        await write.makeDirectories(dirname(path), { ...owner, mode: args.dir_mode ?? enclosingMode(mode) })
        await putCopy(read, write, source, path, { ...owner, mode })
        return { comment: `Copied "${source}" to "${path}"` }
      },
    })
  },
})

/** What is at `path` is removed only once the whole copy stands beside it. */
async function putCopy(
  read: FileReader,
  write: FileWriter,
  source: string,
  path: string,
  permissions: Permissions,
): Promise<void> {
  const temporary = temporaryNameBeside(path)
  const isFolder = read.isDirectory(source)
  try {
    if (isFolder) {
      await write.makeDirectories(temporary, { mode: 0o700 })
      await copyTree(read, write, source, temporary, { user: permissions.user, group: permissions.group })
      await write.setPermissions(temporary, permissions)
    } else await write.replace(temporary, { copyOf: source }, permissions)
    await moveOver(read, write, temporary, path)
  } finally {
    await write.remove(temporary)
  }
}

/** A rename replaces a file in one step, but cannot put a folder over anything or anything over a folder. */
async function moveOver(read: FileReader, write: FileWriter, from: string, to: string): Promise<void> {
  if (read.lstat(from)?.isDirectory() || read.lstat(to)?.isDirectory()) await write.remove(to)
  await write.move(from, to)
}

async function isCopyOf(read: FileReader, source: string, path: string): Promise<boolean> {
  const fingerprint = async (root: string): Promise<string> => {
    const stats = read.lstat(root)
    const rows = []
    for (const entry of stats?.isDirectory() ? read.walk(root) : stats ? [{ path: root, stats }] : []) {
      const contents = entry.stats.isFile() ? await read.hash(entry.path) : read.readlink(entry.path)
      rows.push([relative(root, entry.path), entry.path === root || entry.stats.mode, contents])
    }
    return JSON.stringify(rows)
  }
  return (await fingerprint(read.realpath(source))) === (await fingerprint(path))
}

export const rename = definePathState({
  name: 'file.rename',
  summary: 'Move a file or folder of this host, if it is still there.',
  params: PARAMS,
  async plan(name, args, probe) {
    const read = probe.read(hostFiles)
    const path = withoutTrailingSlash(expandVariables(name))
    const source = expandVariables(await read.expandHome(args.source))
    if (read.lstat(source) === undefined)
      return converged(`Source file "${source}" has already been moved out of place`)
    if (read.lstat(path) && !args.force)
      return converged(`The target file "${path}" exists and will not be overwritten`)
    if (overlap(read, source, path) || leadsThrough(read, source, path))
      return refused(`Cannot move "${source}" to "${path}": one is inside the other`)
    requireParent(probe, path, args.makedirs, `The target directory ${dirname(path)} is not present`)
    return change({
      comment: `File "${source}" is set to be moved to "${path}"`,
      changes: { [path]: source },
      async apply(host) {
        const write = host.write(hostFiles)
        await write.makeDirectories(dirname(path))
        await moveOver(read, write, source, path)
        // Renaming a hard link over another to the same file succeeds and leaves both.
        await write.remove(source)
        return { comment: `Moved "${source}" to "${path}"` }
      },
    })
  },
})

function expandVariables(path: string): string {
  return path.replace(
    /\$(?:(\w+)|\{(\w+)\})/g,
    (whole, bare?: string, braced?: string) => readVariable(bare ?? braced ?? '') ?? whole,
  )
}
