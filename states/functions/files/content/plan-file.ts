import { dirname } from 'node:path'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { defaultFileMode, enclosingMode, type Permissions } from '../../../../modules/files/host/permissions.ts'
import type { FileReader, Stats } from '../../../../modules/files/host/reader.ts'
import type { Contents } from '../../../../modules/files/host/replace-file.ts'
import type { Source } from '../../../../modules/files/sources/sources.ts'
import { describeDifference, MAX_DIFF_BYTES } from '../../../../modules/files/text/diff.ts'
import { defaulted } from '../../../../shared/data/params/params.ts'
import { flag, text } from '../../../../shared/data/params/types.ts'
import { isTruthy } from '../../../../shared/data/values/compare.ts'
import { blocked, change, converged, type Plan, refused } from '../../../api/plan.ts'
import type { Host, Probe } from '../../../api/state.ts'
import { ownIds } from '../common/ownership.ts'
import { isEmpty, type PathProbe, requireParent } from '../common/path-state.ts'
import { type Check, checkContents } from './check-command.ts'

export const BACKUP_PARAM = defaulted(text, '', "With `minion`, keeps the old file in the minion's data folder.")
export const SHOW_CHANGES_PARAM = defaulted(flag, true, 'Reports a diff. Turn it off for a file that holds secrets.')

/** A regular file as a state wants it. */
export interface WantedFile {
  readonly path: string
  /** If left out, a file that exists keeps its contents, and a new one is empty. */
  readonly body: Body | undefined
  /** Salt reports the mode of a new file that came from a source even when none was asked for. */
  readonly fromSource?: boolean
  readonly permissions: Permissions
  readonly makedirs: boolean
  readonly dirMode?: number | undefined
  readonly followLinks?: boolean
  /** The letters of `lsattr`. */
  readonly flags?: string | undefined
  readonly showChanges: boolean
  readonly backup: string
  readonly check?: Check
}

/** Flags that tell how a file is stored, which `chattr` cannot clear. */
const STORAGE_FLAGS = 'eEINV'

export function planFile(probe: PathProbe, file: WantedFile): Promise<Plan> | Plan {
  const { path, followLinks = true } = file
  const read = probe.read(hostFiles)
  const stats = followLinks ? read.stat(path) : read.lstat(path)
  if (stats === undefined) {
    requireParent(probe, path, file.makedirs, 'Parent directory not present')
    return planNewFile(probe, file)
  }
  if (stats.isDirectory()) return blocked(`Specified target ${path} is a directory`)
  if (!stats.isFile() && !stats.isSymbolicLink() && file.body !== undefined)
    return refused(`Specified target ${path} is not a regular file`)
  return planExistingFile(probe, file, stats)
}

/** Plans a file as if nothing were at its path. */
export async function planNewFile(probe: Probe, file: WantedFile): Promise<Plan> {
  const { path, body, permissions, fromSource, flags } = file
  const read = probe.read(hostFiles)
  const mode = permissions.mode ?? (fromSource ? defaultFileMode() : undefined)
  const changes = {
    ...(body === undefined ? { new: `file ${path} created` } : { diff: 'New file' }),
    ...(await read.permissionChanges({ ...ownIds(), mode: 0o600 }, { ...permissions, mode })),
  }
  return change({
    comment: `The file ${path} is set to be changed`,
    // The file system chooses the flags that a new file starts with.
    changes: { ...changes, attrs: flags ? { new: flags } : undefined },
    async apply(host) {
      await writeBody(host, file, body ?? new Uint8Array())
      const attrs = await flagChanges(read, file)
      await setFlags(host, read, file)
      return { comment: body === undefined ? 'Empty file' : `File ${path} updated`, changes: { ...changes, attrs } }
    },
  })
}

async function planExistingFile(probe: Probe, file: WantedFile, stats: Stats): Promise<Plan> {
  const { path, body, permissions, followLinks } = file
  const read = probe.read(hostFiles)
  const diff = body && (await describeBodyChange(probe, file, stats, body))
  const attrs = stats.isSymbolicLink() ? undefined : await flagChanges(read, file)
  const changes = {
    ...(diff && { diff }),
    ...(await read.permissionChanges(stats, permissions)),
    ...(attrs && { attrs }),
  }
  if (isEmpty(changes))
    return converged(
      body ? `File ${path} is in the correct state` : `File ${path} exists with proper permissions. No changes made.`,
    )
  return change({
    comment: `The file ${path} is set to be changed`,
    changes,
    async apply(host) {
      const write = host.write(hostFiles)
      const locks =
        file.flags === undefined || stats.isSymbolicLink() ? '' : (await read.flags(path)).replace(/[^ia]/g, '')
      if (locks) await write.changeFlags(read.realpath(path), `-${locks}`)
      try {
        if (diff) await writeBody(host, file, body)
        else await write.setPermissions(path, { ...permissions, followLinks })
      } finally {
        if (diff || !stats.isSymbolicLink()) await setFlags(host, read, file)
      }
      return { comment: `File ${path} updated` }
    },
  })
}

async function describeBodyChange(
  probe: Probe,
  file: WantedFile,
  stats: Stats,
  body: Body,
): Promise<string | undefined> {
  const read = probe.read(hostFiles)
  if (stats.isSymbolicLink()) return 'Replace symbolic link with regular file'
  if (await holdsBody(read, file.path, stats, body)) return undefined
  if (isTruthy(probe.opts.get('obfuscate_templates'))) return '<Obfuscated Template>'
  return file.showChanges ? diffWithBody(read, file.path, body) : '<show_changes=False>'
}

async function writeBody(host: Host, file: WantedFile, body: Body): Promise<void> {
  const { path, permissions, followLinks } = file
  const write = host.write(hostFiles)
  const contents = await contentsOf(body)
  if (file.check !== undefined) await checkContents(host, file.check, contents, permissions)
  if (file.makedirs) {
    const mode = file.dirMode ?? (permissions.mode === undefined ? undefined : enclosingMode(permissions.mode))
    await write.makeDirectories(dirname(path), { ...permissions, mode })
  }
  const backup = file.backup || host.context.opts.get('backup_mode')
  if (backup === 'minion' || backup === 'both') await write.backUp(path, host.context.agent.dataDirectory)
  await write.replace(path, contents, { ...permissions, followLinks })
}

async function flagChanges(read: FileReader, file: WantedFile): Promise<{ old: string; new: string } | undefined> {
  if (file.flags === undefined) return undefined
  const old = await read.flags(read.realpath(file.path))
  return flagSteps(old, file.flags).length === 0 ? undefined : { old, new: file.flags }
}

async function setFlags(host: Host, read: FileReader, { path, flags }: WantedFile): Promise<void> {
  if (flags === undefined) return
  const real = read.realpath(path)
  for (const step of flagSteps(await read.flags(real), flags)) await host.write(hostFiles).changeFlags(real, step)
}

function flagSteps(old: string, wanted: string): string[] {
  const onlyIn = (some: string, others: string): string =>
    [...some].filter((letter) => !(others + STORAGE_FLAGS).includes(letter)).join('')
  return [`-${onlyIn(old, wanted)}`, `+${onlyIn(wanted, old)}`].filter((step) => step.length > 1)
}

/** What a file is to hold: bytes at hand, or a source of any size, which is never read whole. */
export type Body = Uint8Array | Source

async function holdsBody(read: FileReader, path: string, stats: Stats, body: Body): Promise<boolean> {
  if (body instanceof Uint8Array) return stats.size === body.length && read.slice(path, 0, body.length).equals(body)
  if (body.size !== undefined && body.size !== stats.size) return false
  const { algorithm, digest } = await body.checksum()
  return (await read.hash(path, algorithm)) === digest
}

async function diffWithBody(read: FileReader, path: string, body: Body): Promise<string> {
  // One byte past the limit is enough to tell that a file is too large to show.
  const start = (file: string): Buffer => read.slice(file, 0, Math.min(read.stat(file)?.size ?? 0, MAX_DIFF_BYTES + 1))
  return describeDifference(start(path), body instanceof Uint8Array ? body : start(await body.path()))
}

export async function contentsOf(body: Body): Promise<Contents> {
  return body instanceof Uint8Array ? body : { copyOf: await body.path() }
}
