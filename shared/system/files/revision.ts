import { lstat, readlink, stat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { BrineError } from '../../base/errors/brine-error.ts'
import type { GitPins } from './git-pins.ts'
import type { Pins } from './pins.ts'
import { editedAt, isAfter } from './stat-signature.ts'
import type { Tree } from './walk.ts'

/**
 * The state and pillar trees as they were when a run began. A link that is swapped later changes nothing in it. Folders
 * that are edited in place cannot be kept, so what has changed in them is an error, and never a newer file.
 */
export interface Revision {
  /** Where its files are. Render threads read pillar through this. */
  readonly pins: Pins
  /** False where the pins of the run's start were lost, so that these are only where the trees are now. */
  readonly isPinned: boolean
  /** In milliseconds since 1970. */
  readonly takenAt: number
  /** Where the trees are now. */
  latestPins(): Promise<Pins>
  /** Whether the state files that it has listed are just the same under `pins`, as they are now. */
  hasSameStates(pins: Pins): Promise<boolean>
}

const MAX_LINKS = 40

/** A time that is after every change made so far. Files are stamped in fractions of a millisecond. */
export function presentMoment(): number {
  return Date.now() + 1
}

export function changedError(what: string): BrineError {
  return new BrineError('failed', `${what} has changed since this run began. Run it again`)
}

export function requireRolledBack(rolledBack: string, saltenv: string): void {
  if (rolledBack !== saltenv)
    throw new BrineError(
      'invalid',
      `revision= was for '${rolledBack}', and this minion uses '${saltenv}'. Give saltenv=`,
    )
}

/** Whether a tree that was walked after `since` may have been different then. */
export async function treeChangedSince(tree: Pick<Tree, 'changedAt' | 'links'>, since: number): Promise<boolean> {
  if (isAfter(tree.changedAt, since)) return true
  const swapped = await Promise.all(Array.from(tree.links.keys(), (link) => linkChangedSince(link, since)))
  return swapped.includes(true)
}

/** Whether any link on the way to `path` was made or swapped after `since`. */
export async function linkChangedSince(path: string, since: number): Promise<boolean> {
  const names = path.split('/')
  let place = '/'
  for (let followed = 0; names.length > 0 && followed < MAX_LINKS; ) {
    place = join(place, names.shift() ?? '')
    const stats = await lstat(place).catch(() => undefined)
    if (stats === undefined) return false
    if (!stats.isSymbolicLink()) continue
    if (isAfter(stats.ctimeMs, since)) return true
    const target = await readlink(place)
    names.unshift(...target.split('/'))
    place = target.startsWith('/') ? '/' : dirname(place)
    followed++
  }
  return false
}

/** Whether what is at `path` below the real folder `root`, or its absence, may have been different at `since`. */
export async function changedSince(root: string, path: string, since: number): Promise<boolean> {
  let place = root
  let isParentNew = false
  const names = ['', ...path.slice(root.length).split('/').filter(Boolean)]
  for (const [index, name] of names.entries()) {
    place = join(place, name)
    let stats = await lstat(place).catch(() => undefined)
    if (stats?.isSymbolicLink()) {
      if (await linkChangedSince(place, since)) return true
      stats = await stat(place).catch(() => undefined)
    }
    if (stats === undefined) return isParentNew
    const isNew = isAfter(stats.ctimeMs, since)
    // A rename changes both what is moved and the folder that it is moved into. A new neighbour changes only the latter.
    if (isNew && isParentNew) return true
    if (index === names.length - 1) return isAfter(editedAt(stats), since)
    isParentNew = isNew
  }
  return false
}

/** A revision of the folders, with these commits beside it. Whatever happens to the folders, the commits stay. */
export function withGit(folders: Revision, git: GitPins | undefined): Revision {
  if (git === undefined) return folders
  return {
    pins: { ...folders.pins, git },
    isPinned: folders.isPinned,
    takenAt: folders.takenAt,
    latestPins: async () => ({ ...(await folders.latestPins()), git }),
    hasSameStates: (pins) => folders.hasSameStates(pins),
  }
}
