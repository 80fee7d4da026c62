import { dirname, join, relative, resolve } from 'node:path'
import { listMembers, type Placed } from '../../../modules/files/archives/layout.ts'
import { type Archive, chooseFormat } from '../../../modules/files/archives/member.ts'
import { EXTRACTED_PARAMS, type ExtractedArgs, trimWithNote } from '../../../modules/files/archives/params.ts'
import { parseOptions, type Selection } from '../../../modules/files/archives/selection.ts'
import { archives, requireInside } from '../../../modules/files/archives/unpack.ts'
import { hostFiles } from '../../../modules/files/backend.ts'
import type { Permissions } from '../../../modules/files/host/permissions.ts'
import type { FileReader } from '../../../modules/files/host/reader.ts'
import { fileSources } from '../../../modules/files/sources/backend.ts'
import type { Source } from '../../../modules/files/sources/sources.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { isWithin } from '../../../shared/system/files/paths.ts'
import { blocked, change, converged, type Plan, refused } from '../../api/plan.ts'
import type { Host, Probe } from '../../api/state.ts'
import { findStrays } from './clean/strays.ts'
import { overlap } from './common/overlap.ts'
import { requireOwner } from './common/ownership.ts'
import { definePathState, isEmpty } from './common/path-state.ts'
import { releasing } from './content/releasing.ts'

/** An archive that has been read through, and where it is to go. */
interface Job {
  readonly root: string
  readonly args: ExtractedArgs
  readonly owner: Permissions
  readonly source: Source
  readonly archive: Archive
  readonly selection: Selection
  readonly members: readonly Placed[]
}

export const extracted = definePathState({
  name: 'archive.extracted',
  summary: 'Keep the members of a tar or zip archive present in a folder.',
  params: EXTRACTED_PARAMS,
  examples: ['/opt: {archive.extracted: [{source: salt://tool.tar.gz}]}'],
  async plan(name, args, probe) {
    const root = resolve(name)
    const read = probe.read(hostFiles)
    const problem = findProblem(root, args)
    if (problem !== undefined) return refused(problem)
    if (read.lstat(root) && !read.isDirectory(root)) return blocked(`${root} exists and is not a directory`)
    if (args.if_missing !== undefined && read.stat(args.if_missing)) return converged(`Path ${args.if_missing} exists`)
    if (args.source_hash_update && !args.source_hash)
      probe.warn("The 'source_hash_update' argument is ignored when 'source_hash' is not also specified.")
    const owner = await requireOwner(probe, args)
    const request = { ...args, keep_source: args.keep_source && (args.keep ?? true), saltenv: probe.origin.saltenv }
    const source = await probe.read(fileSources).open(args.source, request)
    return releasing(source, () => planFromSource(probe, root, args, owner, source))
  },
})

function findProblem(root: string, args: ExtractedArgs): string | undefined {
  if (args.skip_files_list_verify && args.skip_verify)
    return 'Only one of "skip_files_list_verify" and "skip_verify" can be set to True'
  if (args.clean && args.clean_parent) return "Only one of 'clean' and 'clean_parent' can be set to True"
  if (args.enforce_ownership_on !== undefined && !isWithin(resolve(args.enforce_ownership_on), root))
    return `Value for 'enforce_ownership_on' must be within ${root}`
  return undefined
}

async function planFromSource(
  probe: Probe,
  root: string,
  args: ExtractedArgs,
  owner: Permissions,
  source: Source,
): Promise<Plan> {
  const format = chooseFormat(args.archive_format, source.url)
  if (args.password && format !== 'zip') return refused("The 'password' argument is only supported for zip archives")
  const selection = parseOptions(args.options, format)
  if (format === 'zip') selection.keepModes = args.extract_perms

  const digest = tracksHash(args) ? (await source.checksum()).digest : undefined
  const recorded = digest && (await probe.read(archives).records().get(source.url, root))
  if (args.skip_files_list_verify && digest !== undefined && recorded === digest)
    return converged(`Archive ${source.label} has the hash that was last extracted, and skip_files_list_verify is set`)

  const archive = { path: await source.path(), format, password: args.password }
  const job = { root, args, owner, source, archive, selection, members: await listMembers(archive, selection) }
  const objection = findObjection(job)
  if (objection !== undefined) return refused(objection)
  const { missing, misfits } = survey(probe.read(hostFiles), job)
  if (misfits.length > 0 && !(args.force || args.clean || args.clean_parent))
    return blocked(
      `The below paths exist, but are the incorrect type (file instead of directory, symlink instead of file, etc.). To remove them and proceed with extraction, set 'force' to True.\n\n- ${misfits.join('\n- ')}`,
    )
  if (missing) return planExtraction(probe, job, misfits, ', due to absence of one or more files/dirs')
  if (args.overwrite || misfits.length > 0) return planExtraction(probe, job, misfits, '')
  if (args.source_hash_update && recorded !== undefined && recorded !== digest)
    return planExtraction(probe, job, [], ', due to source_hash update')
  // Files that were there before Brine count as this version, so that the next one is noticed.
  if (digest !== undefined && recorded === undefined && !isTruthy(probe.opts.get('test')))
    await probe.read(archives).records().set(source.url, root, digest)
  return planOwnership(probe.read(hostFiles), job)
}

function tracksHash({ source_hash, source_hash_update, skip_files_list_verify }: ExtractedArgs): boolean {
  return Boolean(source_hash) && (source_hash_update || skip_files_list_verify)
}

function findObjection({ args, source, members, archive }: Job): string | undefined {
  if (members.length === 0) return `No files were extracted from ${source.label}`
  if (!args.password && members.some(({ encrypted }) => encrypted))
    return `Archive ${source.label} is password-protected, but no password was specified. Please set the 'password' argument.`
  // Salt overlooks links, and the folders that a tar archive only implies.
  const counted = members.filter(({ isTop, kind }) => (isTop ? kind !== 'symlink' : archive.format === 'zip'))
  const isSingleFolder =
    new Set(counted.map(({ top }) => top)).size <= 1 &&
    counted.every(({ isTop, kind }) => !isTop || kind === 'directory')
  if (args.enforce_toplevel && !isSingleFolder)
    return "Archive does not have a single top-level directory. To allow this archive to be extracted, set 'enforce_toplevel' to False."
  return undefined
}

/** Whether any member is missing, and the paths where something of another kind stands in a member's place. */
function survey(read: FileReader, { root, members }: Job): { missing: boolean; misfits: string[] } {
  const misfits: string[] = []
  let missing = false
  for (const { path: relative, kind } of new Map(members.map((member) => [member.path, member])).values()) {
    const path = join(root, relative)
    if (misfits.some((misfit) => isWithin(path, misfit))) continue
    const stats = relative === '.' ? read.stat(path) : read.lstat(path)
    if (stats === undefined) missing = true
    else if (
      stats.isDirectory() !== (kind === 'directory') ||
      (kind !== 'hardlink' && stats.isSymbolicLink() !== (kind === 'symlink'))
    )
      misfits.push(path)
  }
  return { missing, misfits }
}

/** What goes before the archive is unpacked. Of a folder that holds what another state manages, only the rest goes. */
async function findDoomed(probe: Probe, { root, args, members }: Job, misfits: readonly string[]): Promise<string[]> {
  const read = probe.read(hostFiles)
  if (!(args.clean || args.clean_parent)) return [...misfits]
  const supplied = members.flatMap(({ path, kind }) => (kind === 'directory' ? [] : join(root, path)))
  const { outermost, isManaged } = await findStrays(probe, root, { supplied })
  const contested = misfits.find(isManaged)
  if (contested !== undefined)
    throw new BrineError('unavailable', `${contested} is in the way, and another state manages it or something in it`)
  if (args.clean_parent) {
    return isManaged(root) || read.lstat(root)?.isDirectory() !== true ? [...outermost] : [root]
  }
  const topOf = (path: string): string | undefined => path.split('/', 1)[0]
  const tops = new Set(members.map(({ path }) => topOf(path)))
  return outermost.filter((path) => tops.has(topOf(relative(root, path))))
}

async function planExtraction(probe: Probe, job: Job, misfits: readonly string[], reason: string): Promise<Plan> {
  const { root, args, source, members } = job
  const read = probe.read(hostFiles)
  const doomed = await findDoomed(probe, job, misfits)
  if (doomed.some((path) => overlap(read, read.realpath(job.archive.path), path)))
    return refused(`Cleaning ${root} would remove the archive itself`)
  const realRoot = read.realpath(root)
  for (const holder of new Set(members.filter(({ path }) => path !== '.').map(({ path }) => dirname(join(root, path)))))
    if (!doomed.some((path) => isWithin(holder, path))) requireInside(read, realRoot, holder)

  const shown = join(root, '/')
  const kinds = new Map(members.map(({ path, kind }) => [join(root, path), kind]))
  const isFolder = (path: string): boolean =>
    kinds.has(path) ? kinds.get(path) === 'directory' : read.isDirectory(path) || misfits.includes(path)
  const removed = doomed.includes(root)
    ? `Directory ${shown} was removed prior to the extraction`
    : doomed.map((path) => (isFolder(path) ? `${path}/` : path))
  const changes = {
    removed: doomed.length > 0 ? removed : undefined,
    directories_created: doomed.includes(root) || !read.isDirectory(root) ? [shown] : undefined,
    extracted_files: reportedNames(job),
  }
  return change({
    comment: `Archive ${source.label} would be extracted to ${shown}${reason}`,
    changes,
    async apply(host) {
      const write = host.write(hostFiles)
      for (const path of doomed) await write.remove(path)
      await write.makeDirectories(root, { user: job.owner.user })
      await host.write(archives).unpack(job.archive, job.selection, root)
      const misowned = await findMisowned(read, job)
      await setOwner(host, misowned, job.owner)
      if (tracksHash(args))
        await probe
          .read(archives)
          .records()
          .set(source.url, root, (await source.checksum()).digest)
      return {
        comment: `${source.label} extracted to ${shown}${reason}`,
        changes: { ...changes, 'updated ownership': misowned.length > 0 || undefined },
      }
    },
  })
}

/** Salt's list comes from Python's tarfile, from tar itself where there are options, or from Python's zipfile. */
function reportedNames({ members, archive, args }: Job): readonly string[] {
  const names = members.map(({ name }) => name)
  if (archive.format === 'zip') return trimWithNote(names, args.trim_output)
  return names.slice(0, args.trim_output).map((name) => (args.options ? name : name.replace(/\/$/, '')))
}

async function planOwnership(read: FileReader, job: Job): Promise<Plan> {
  const comment = 'All files in archive are already present'
  const misowned = await findMisowned(read, job)
  if (misowned.length === 0) return converged(comment)
  return change({
    comment: `${comment}. Ownership would be updated on one or more files/directories.`,
    changes: { 'updated ownership': true },
    async apply(host) {
      await setOwner(host, misowned, job.owner)
      return { comment }
    },
  })
}

async function findMisowned(read: FileReader, { root, args, owner, members }: Job): Promise<string[]> {
  if (owner.user === undefined && owner.group === undefined) return []
  const misowned = []
  for (const top of args.enforce_ownership_on
    ? [args.enforce_ownership_on]
    : new Set(members.map((member) => join(root, member.top)))) {
    const stats = read.lstat(top)
    if (stats === undefined) continue
    for (const entry of [{ path: top, stats }, ...(stats.isDirectory() || top === root ? read.walk(top) : [])])
      if (!isEmpty(await read.permissionChanges(entry.stats, owner))) misowned.push(entry.path)
  }
  return misowned
}

/** Deepest first, so that the new owner of a folder cannot swap what is still to be done in it. */
async function setOwner(host: Host, paths: readonly string[], owner: Permissions): Promise<void> {
  for (const path of paths.toReversed())
    await host.write(hostFiles).setPermissions(path, { ...owner, followLinks: false })
}
