import { hash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { lstat, readdir, realpath, stat, writeFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { BrineError, isSystemError, systemReason, unlessSystemError } from '../../base/errors/brine-error.ts'
import { fnmatch, hasGlob } from '../../data/python/glob.ts'
import type { GitPins } from './git-pins.ts'
import { makePrivateDirectory } from './private-files.ts'
import { identityOf } from './stat-signature.ts'
import { ANY_ENVIRONMENT, type Roots } from './tree.ts'

export interface TreeOptions {
  readonly file_roots: Roots
  readonly pillar_roots?: Roots
  readonly extension_modules?: string
  /** Where to note which roots have held files. */
  readonly data_dir?: string
}

export type TreeName = 'file_roots' | 'pillar_roots' | 'extension_modules'

/** A configured folder, and where it led. */
export interface Folder {
  readonly path: string
  readonly realPath: string
  readonly identity: string
}

interface BrokenFolder {
  readonly path: string
  readonly fault: string
}

/** One entry of an option, with all that its wildcards and `__env__` matched. */
interface PinnedRoot {
  readonly tree: TreeName
  readonly environment: string
  readonly pattern: string
  readonly matches: readonly (Folder | BrokenFolder)[]
}

/** Where all the roots led at one moment. Reading through it is not affected by a later swap of a link. It is plain data. */
export interface Pins {
  /** Equal just when the roots are. It says nothing of `git`. */
  readonly name: string
  readonly roots: readonly PinnedRoot[]
  /** The commits, where trees come from git too. */
  readonly git?: GitPins
}

/** Many sites have no pillar, or no states, and never make these. */
const DEFAULT_FOLDERS: Readonly<Partial<Record<TreeName, string>>> = {
  file_roots: '/srv/salt',
  pillar_roots: '/srv/pillar',
}
const MAX_READINGS = 20
/** Has a note for each root that has held anything, with the identity of the folder that last did. */
const SEEN_FOLDER = 'roots-seen-v1'
const EMPTY_STAND_IN =
  'has been replaced by an empty one, as when a share is not mounted. If it is meant to be empty, put any file in it'

export async function pinRoots(options: TreeOptions): Promise<Pins> {
  // A link above two roots may be swapped between them, so a reading counts once the next one agrees with it.
  let [earlier, later] = [await readRoots(options), await readRoots(options)]
  for (let count = 2; earlier.name !== later.name; count++) {
    if (count === MAX_READINGS) throw new BrineError('failed', 'file_roots or pillar_roots keeps being replaced')
    earlier = later
    later = await readRoots(options)
  }
  return later
}

/** The folders of one environment, the first of which wins. Throws if one of them is missing or cannot be read. */
export function foldersOf(pins: Pins, tree: TreeName, saltenv: string): Folder[] {
  return matchesOf(pins, tree, saltenv).map((match) => {
    if ('fault' in match) throw new BrineError('failed', describeFault(tree, match))
    return match
  })
}

/** What `foldersOf` gives, in terms that are the same on each machine that has these trees. */
export function layoutOf(pins: Pins, tree: TreeName, saltenv: string): string {
  const entries = rootsOf(pins, tree, saltenv).map((root) => {
    const fixed = root.pattern.split('/').findIndex(varies)
    return matchesFor(root, saltenv).map((match) => {
      if ('fault' in match) return { fault: match.fault }
      return fixed === -1 ? [] : match.path.split('/').slice(fixed)
    })
  })
  return JSON.stringify(entries)
}

/** Whether each is still the folder that was pinned, and not another under its name. */
export async function areInPlace(folders: readonly Folder[]): Promise<boolean> {
  const found = await Promise.all(folders.map(({ realPath }) => stat(realPath).then(identityOf, () => undefined)))
  return folders.every(({ identity }, index) => identity === found[index])
}

/** Why each root that cannot be read cannot. */
export function faultsOf({ roots }: Pins): string[] {
  const faults = roots.flatMap(({ tree, matches }) =>
    matches.flatMap((match) => ('fault' in match ? describeFault(tree, match) : [])),
  )
  return [...new Set(faults)]
}

/** The real folders of a tree that do not depend on which environment is asked for. */
export function fixedFoldersOf({ roots }: Pins, tree: TreeName): string[] {
  return roots
    .filter((root) => root.tree === tree && !root.pattern.includes(ANY_ENVIRONMENT))
    .flatMap(({ matches }) => matches.flatMap((match) => ('fault' in match ? [] : match.realPath)))
}

/** Where a path below a configured folder is under these pins, and the real folder that it is in. */
export function locate({ roots }: Pins, path: string): { readonly root: string; readonly realPath: string } {
  let nearest: Folder | undefined
  for (const { matches } of roots)
    for (const match of matches)
      if (!('fault' in match) && match.path.length > (nearest?.path.length ?? 0) && isBelow(path, match.path))
        nearest = match
  if (nearest === undefined) return { root: '/', realPath: path }
  return { root: nearest.realPath, realPath: nearest.realPath + path.slice(nearest.path.length) }
}

export function matchesOf(pins: Pins, tree: TreeName, saltenv: string): (Folder | BrokenFolder)[] {
  return rootsOf(pins, tree, saltenv).flatMap((root) => matchesFor(root, saltenv))
}

function isBelow(path: string, folder: string): boolean {
  return path[folder.length] === '/' && path.startsWith(folder)
}

function describeFault(tree: TreeName, { path, fault }: BrokenFolder): string {
  return `the folder ${path} of ${tree} ${fault}`
}

function varies(name: string): boolean {
  return hasGlob(name) || name.includes(ANY_ENVIRONMENT)
}

function rootsOf({ roots }: Pins, tree: TreeName, saltenv: string): PinnedRoot[] {
  const named = (name: string) => roots.filter((root) => root.tree === tree && root.environment === name)
  const own = saltenv === ANY_ENVIRONMENT ? [] : named(saltenv)
  // The name may come from a minion, and must not act as a wildcard.
  return own.length > 0 || !/^\w[\w.-]*$/.test(saltenv) ? own : named(ANY_ENVIRONMENT)
}

function matchesFor({ environment, pattern, matches }: PinnedRoot, saltenv: string): PinnedRoot['matches'] {
  if (environment !== ANY_ENVIRONMENT || !pattern.includes(ANY_ENVIRONMENT)) return matches
  const wanted = pattern.replaceAll(ANY_ENVIRONMENT, saltenv).split('/')
  // A fault may be some folders above the end of the pattern.
  return matches.filter(({ path }) =>
    path.split('/').every((name, index) => name === wanted[index] || fnmatch(name, wanted[index] ?? '')),
  )
}

async function readRoots({ file_roots, pillar_roots, extension_modules, data_dir }: TreeOptions): Promise<Pins> {
  const extensions = new Map(extension_modules === undefined ? [] : [['base', [extension_modules]]])
  const trees = [
    ['file_roots', file_roots],
    ['pillar_roots', pillar_roots ?? new Map<string, string[]>()],
    ['extension_modules', extensions],
  ] as const
  const roots = await Promise.all(
    trees.flatMap(([tree, environments]) =>
      [...environments].flatMap(([environment, written]) => {
        // An environment with no folders must still hide `__env__`.
        if (written.length === 0) return [Promise.resolve({ tree, environment, pattern: '', matches: [] })]
        return written.map(async (each): Promise<PinnedRoot> => {
          const pattern = resolve(each)
          const glob = environment === ANY_ENVIRONMENT ? pattern.replaceAll(ANY_ENVIRONMENT, '*') : pattern
          return { tree, environment, pattern, matches: await expand(tree, glob, data_dir) }
        })
      }),
    ),
  )
  return { name: hash('sha256', JSON.stringify(roots)).slice(0, 32), roots }
}

/** The folder that an entry of an option names, or the one above its first wildcard. Undefined if it may be absent, and is. */
async function pinBase(
  tree: TreeName,
  path: string,
  dataDirectory: string | undefined,
): Promise<Folder | BrokenFolder | undefined> {
  const found = await pin(path)
  if (found === 'file') return { path, fault: 'is not a folder' }
  // Salt makes this folder itself, so a configuration often names one that is not there.
  if (tree === 'extension_modules') return found === 'missing' ? undefined : found
  const note = dataDirectory && join(dataDirectory, SEEN_FOLDER, hash('sha256', path))
  // The trees may be on a share that hangs, but this is on Brine's own disk, and is read at the start of every run.
  const lastFilled = note && unlessSystemError(() => readFileSync(note, 'utf8'))
  if (found === 'missing')
    return path === DEFAULT_FOLDERS[tree] && lastFilled === undefined ? undefined : { path, fault: 'does not exist' }
  if ('fault' in found || note === undefined || found.identity === lastFilled) return found
  const names = await readdir(found.realPath).catch(() => undefined)
  if (names?.length === 0) return lastFilled === undefined ? found : { path, fault: EMPTY_STAND_IN }
  // A full or read-only disk must not stop the tree from being read.
  await makePrivateDirectory(dirname(note))
    .then(() => writeFile(note, found.identity, { mode: 0o600 }))
    .catch(() => {})
  return found
}

function exists(path: string): Promise<boolean> {
  return lstat(path).then(
    () => true,
    () => false,
  )
}

/** The part before the first wildcard must exist. Past it, what is missing or is a file is just no match. */
async function expand(
  tree: TreeName,
  glob: string,
  dataDirectory: string | undefined,
): Promise<(Folder | BrokenFolder)[]> {
  const names = glob.split('/')
  const wild = names.findIndex(hasGlob)
  const start = await pinBase(tree, wild === -1 ? glob : names.slice(0, wild).join('/') || '/', dataDirectory)
  if (start === undefined) return []
  let matches = [start]
  for (const name of wild === -1 ? [] : names.slice(wild))
    matches = (await Promise.all(matches.map((parent) => matchesIn(parent, name)))).flat()
  return matches
}

async function matchesIn(parent: Folder | BrokenFolder, pattern: string): Promise<(Folder | BrokenFolder)[]> {
  if ('fault' in parent) return [parent]
  let names: string[]
  try {
    names = hasGlob(pattern) ? await readdir(parent.realPath) : [pattern]
  } catch (error) {
    return [unreadable(parent.path, error)]
  }
  const wanted = names.filter((name) => name === pattern || (!name.startsWith('.') && fnmatch(name, pattern)))
  const pinned = await Promise.all(wanted.sort().map((name) => pin(join(parent.path, name))))
  return pinned.filter((match) => typeof match === 'object')
}

async function pin(path: string): Promise<Folder | BrokenFolder | 'missing' | 'file'> {
  try {
    const realPath = await realpath(path)
    // With the dot, this fails for a folder that may not be entered.
    return { path, realPath, identity: identityOf(await stat(`${realPath}/.`)) }
  } catch (error) {
    if (isSystemError(error, 'ENOTDIR')) return 'file'
    if (!isSystemError(error, 'ENOENT')) return unreadable(path, error)
    return (await exists(path)) ? { path, fault: 'is a link that leads nowhere' } : 'missing'
  }
}

function unreadable(path: string, error: unknown): BrokenFolder {
  if (!isSystemError(error)) throw error
  return { path, fault: `cannot be read (${systemReason(error)})` }
}
