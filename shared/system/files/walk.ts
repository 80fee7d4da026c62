import { lstatSync, readdirSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs'
import { join } from 'node:path'
import { remember } from '../../base/collections/remember.ts'
import { BrineError, ifPresent, isSystemError, systemReason } from '../../base/errors/brine-error.ts'
import type { Gap } from './file-source.ts'
import { covers, TOP_FILE } from './gaps.ts'
import { editedAt, identityOf, isAfter } from './stat-signature.ts'
import { isVersionControl, leadsToVersionControl } from './tree.ts'

export interface TreeFile {
  /** With links resolved. */
  readonly realPath: string
  readonly stats: Stats
}

export interface Tree {
  readonly files: Map<string, TreeFile>
  readonly directories: Set<string>
  readonly symlinks: Map<string, string>
  readonly gaps: Gap[]
  /** When anything in it was last changed, in milliseconds since 1970. */
  changedAt: number
  /** The identity of what each folder and link led to, by its location. */
  readonly places: Map<string, string>
  /** The real path that each link led to, if any, by its location. */
  readonly links: Map<string, string | undefined>
}

/** Whether an entry belongs to the tree, from its path there and where it really is; or else why it is withheld. */
export type TreeFilter = (path: string, realPath: string) => boolean | string

export interface WalkHooks {
  readonly admits?: TreeFilter
  /** Hears of each real folder before it is read. */
  entering?(folder: string): void
}

/** Links can give one folder any number of paths. These bound what is listed a second time or more. */
const MAX_REPEATED_FOLDERS = 20_000
const MAX_REPEATED_ENTRIES = 500_000
const MAX_WALKS = 3
/** The kernel stamps files from a clock that lags by up to this much. */
const CLOCK_TICK_MS = 10

type Entry = { readonly name: string; readonly location: string; readonly target?: string } & (
  | TreeFile
  | { readonly fault: string }
)

class TooManyPaths extends Error {}

/** Lists the regular files, folders and links under real `folders`, following links. It blocks, so not on a daemon's main thread. */
export function walkTree(folders: readonly string[], { admits = () => true, entering }: WalkHooks = {}): Tree {
  try {
    return new Walk(admits, entering).through(folders)
  } catch (error) {
    if (!(error instanceof TooManyPaths)) throw error
    const tree = new Walk((path, realPath) => path === TOP_FILE && admits(path, realPath), entering).through(folders)
    tree.gaps.push({ path: '', reason: error.message, isLink: false, isTooLarge: true })
    return tree
  }
}

/**
 * Walks again if the tree was edited meanwhile, or if `accepts` finds that it was, so that a listing is not part old
 * and part new. A file that is written all the time must not stop every run, so the last walk counts all the same,
 * unless a folder or link was replaced under it.
 */
export function walkSteadily(
  folders: readonly string[],
  hooks?: WalkHooks,
  accepts: (tree: Tree) => boolean = () => true,
): Tree {
  for (let count = 1; ; count++) {
    const startedAt = Date.now()
    const tree = walkTree(folders, hooks)
    const isSteady = accepts(tree) && !isAfter(tree.changedAt, startedAt - CLOCK_TICK_MS)
    const replaced = [...tree.places].find(([location, identity]) => identityAt(location) !== identity)
    if (replaced === undefined && (isSteady || count === MAX_WALKS)) return tree
    if (count === MAX_WALKS) throw new BrineError('failed', `${replaced?.[0]} keeps being replaced`)
  }
}

/** One file, without a walk. `notIn` hears of each folder that was searched in vain. */
export function findFile<Root extends { readonly realPath: string }>(
  roots: readonly Root[],
  path: string,
  notIn: (root: Root) => void = () => {},
): (TreeFile & { readonly root: Root }) | Gap | undefined {
  if (isVersionControl(path)) return undefined
  for (const root of roots) {
    const location = join(root.realPath, path)
    const stats = ifPresent(() => statSync(location, { throwIfNoEntry: false }))
    if (stats?.isFile()) {
      const realPath = realpathSync.native(location)
      return leadsToVersionControl(root.realPath, realPath) ? undefined : { root, realPath, stats }
    }
    const gap = stats === undefined ? danglingLinkOn(root.realPath, path) : undefined
    if (gap !== undefined) return gap
    notIn(root)
  }
  return undefined
}

function danglingLinkOn(root: string, path: string): Gap | undefined {
  let part = ''
  for (const name of path.split('/')) {
    part = join(part, name)
    const location = join(root, part)
    const own = ifPresent(() => lstatSync(location, { throwIfNoEntry: false }))
    if (own === undefined) return undefined
    if (own.isSymbolicLink() && identityAt(location) === undefined)
      return { path: part, reason: danglingReason(readlinkSync(location)), isLink: true }
  }
  return undefined
}

function danglingReason(target: string): string {
  return `it is a link to ${target}, which does not exist`
}

export function identityAt(location: string): string | undefined {
  const stats = ifPresent(() => statSync(location))
  return stats && identityOf(stats)
}

class Walk {
  readonly #tree: Tree = {
    files: new Map(),
    directories: new Set(),
    symlinks: new Map(),
    gaps: [],
    changedAt: 0,
    places: new Map(),
    links: new Map(),
  }
  /** Each real folder is read once, however many paths lead to it. Text says why it could not be. */
  readonly #folders = new Map<string, readonly Entry[] | string>()
  readonly #repeats = { folders: 0, entries: 0 }
  /** What earlier roots could not show may hide what a later one has. */
  #earlierGaps: readonly Gap[] = []

  constructor(
    private readonly admits: TreeFilter,
    private readonly entering: WalkHooks['entering'],
  ) {}

  through(roots: readonly string[]): Tree {
    for (const root of roots) {
      this.#earlierGaps = [...this.#tree.gaps]
      const stats = ifPresent(() => statSync(root))
      if (stats !== undefined) this.#note(root, stats)
      this.#visit(root, '', [root])
    }
    return this.#tree
  }

  /** `ancestors` are the real folders on the way here, from the root to this one. */
  #visit(folder: string, path: string, ancestors: readonly string[]): void {
    const isRepeat = this.#folders.has(folder)
    if (!isRepeat) this.entering?.(folder)
    const entries = remember(this.#folders, folder, () => readFolder(folder))
    if (typeof entries === 'string') {
      this.#tree.gaps.push({ path, reason: entries, isLink: false })
      return
    }
    if (isRepeat) this.#countRepeat(path, entries.length)
    for (const entry of entries) this.#add(entry, path === '' ? entry.name : `${path}/${entry.name}`, ancestors)
  }

  #add(entry: Entry, path: string, ancestors: readonly string[]): void {
    const { files, directories, symlinks, gaps, links } = this.#tree
    const { location, target } = entry
    const isLink = target !== undefined
    if (this.#earlierGaps.some((gap) => covers(gap, path))) return
    if (isLink) {
      if (this.admits(path, location) !== true) return
      if (!symlinks.has(path)) symlinks.set(path, target)
      links.set(location, 'realPath' in entry ? entry.realPath : undefined)
    }
    if (isLink && 'realPath' in entry && leadsToVersionControl(ancestors[0] ?? '/', entry.realPath)) return
    const verdict = this.admits(path, 'fault' in entry ? location : entry.realPath)
    if (verdict === false) return
    if (verdict !== true || 'fault' in entry) {
      if (!files.has(path)) gaps.push({ path, reason: 'fault' in entry ? entry.fault : String(verdict), isLink })
      return
    }
    const { realPath, stats } = entry
    this.#note(isLink || stats.isDirectory() ? location : undefined, stats)
    if (stats.isFile() && !files.has(path)) files.set(path, entry)
    if (stats.isDirectory() && !ancestors.includes(realPath)) {
      directories.add(path)
      this.#visit(realPath, path, [...ancestors, realPath])
    }
  }

  #note(place: string | undefined, stats: Stats): void {
    const changedAt = editedAt(stats)
    if (isAfter(changedAt, this.#tree.changedAt)) this.#tree.changedAt = changedAt
    if (place !== undefined) this.#tree.places.set(place, identityOf(stats))
  }

  #countRepeat(path: string, entries: number): void {
    this.#repeats.folders++
    this.#repeats.entries += entries
    if (this.#repeats.folders <= MAX_REPEATED_FOLDERS && this.#repeats.entries <= MAX_REPEATED_ENTRIES) return
    throw new TooManyPaths(
      `its links lead to the same folders by too many paths, such as '${path}'. ` +
        `The limit is ${MAX_REPEATED_FOLDERS} repeated folders, with ${MAX_REPEATED_ENTRIES} entries`,
    )
  }
}

function readFolder(folder: string): Entry[] | string {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
      isVersionControl(entry.name) ? [] : (readEntry(folder, entry.name, entry.isSymbolicLink()) ?? []),
    )
  } catch (error) {
    if (!isSystemError(error)) throw error
    return `${folder}: ${systemReason(error)}`
  }
}

/** Undefined if it has just been removed. */
function readEntry(folder: string, name: string, isLink: boolean): Entry | undefined {
  const location = join(folder, name)
  const target = isLink ? ifPresent(() => readlinkSync(location)) : undefined
  try {
    const realPath = isLink ? ifPresent(() => realpathSync.native(location)) : location
    const stats = realPath === undefined ? undefined : ifPresent(() => statSync(realPath))
    if (realPath !== undefined && stats !== undefined) return { name, location, target, realPath, stats }
    // Emacs marks an open file with such a link.
    if (target === undefined || name.startsWith('.#')) return undefined
    return { name, location, target, fault: danglingReason(target) }
  } catch (error) {
    if (!isSystemError(error)) throw error
    return { name, location, target, fault: `${location}: ${systemReason(error)}` }
  }
}
