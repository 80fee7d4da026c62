import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { FileEntry, Gap, Listing } from '../files/file-source.ts'
import { covers, gapError } from '../files/gaps.ts'
import { treePath } from '../files/tree.ts'
import { type Blob, findBlob, listMount, type MountedFiles } from './commit-files.ts'
import type { Mount } from './environments.ts'
import { digestOf } from './objects.ts'

const MAX_KEPT_PATHS = 100_000

/** What was looked up in a commit holds for ever. These are shared by all that a thread reads. */
const lookUps = new LRUCache<string, Promise<Blob | Gap | undefined>>({ max: 20_000 })
const listings = new LRUCache<string, MountedFiles, () => Promise<MountedFiles>>({
  maxSize: MAX_KEPT_PATHS,
  sizeCalculation: ({ files, directories }) => Math.min(files.size + directories.size + 1, MAX_KEPT_PATHS),
  fetchMethod: (_key, _stale, { context }) => context(),
  ignoreFetchAbort: true,
})
const listingVersions = new WeakMap<MountedFiles, string>()

/** Equal for mounts that have the same files. */
export function keyOf(mounts: readonly Mount[]): string {
  return JSON.stringify(
    mounts.map(({ repository, commit, root, mountpoint }) => [repository, commit, root, mountpoint]),
  )
}

/** The file at a path in the first mount that has one. A link that cannot be followed is a gap. */
export async function lookUp(mounts: readonly Mount[], written: string): Promise<Blob | Gap | undefined> {
  const path = treePath(written)
  if (path === undefined) return undefined
  for (const mount of mounts) {
    const key = keyOf([mount]) + path
    let found = lookUps.get(key)
    if (found === undefined) {
      found = findBlob(mount, path)
      lookUps.set(key, found)
      found.catch(() => lookUps.delete(key))
    }
    if ((await found) !== undefined) return found
  }
  return undefined
}

export function requireNoGap(found: Blob | Gap | undefined, saltenv: string): Blob | undefined {
  if (found !== undefined && 'reason' in found) throw gapError(found, saltenv)
  return found
}

export async function entryOf({ repository, id, mode }: Blob): Promise<FileEntry> {
  return { ...(await digestOf(repository, id)), mode }
}

/** All the mounts as one tree, or only what is below `folder` and on the way to it. */
export async function listMounts(mounts: readonly Mount[], folder = ''): Promise<MountedFiles> {
  return overlay(await Promise.all(mounts.map((mount) => listMount(mount, folder))))
}

/** The same, kept for the next caller. It must not be changed. */
export function keptListing(mounts: readonly Mount[], folder = ''): Promise<MountedFiles> {
  return listings.forceFetch(keyOf(mounts) + folder, { context: () => listMounts(mounts, folder) })
}

/** Differs whenever the names or links in a listing do. */
export function listingVersion(listing: MountedFiles): string {
  const version =
    listingVersions.get(listing) ?? hash('sha256', JSON.stringify([namesOf(listing), [...listing.symlinks]]))
  listingVersions.set(listing, version)
  return version
}

export interface Files<T> {
  readonly files: ReadonlyMap<string, T>
  readonly directories: Iterable<string>
  readonly symlinks: Iterable<readonly [string, string]>
  readonly gaps?: readonly Gap[]
}

/** Lays trees over each other. The first that has a path gives it, and what one could not show hides the later ones' too. */
export function overlay<T>(trees: readonly Files<T>[]) {
  const all = {
    files: new Map<string, T>(),
    directories: new Set<string>(),
    symlinks: new Map<string, string>(),
    gaps: [] as Gap[],
  }
  for (const { files, directories, symlinks, gaps = [] } of trees) {
    const earlier = [...all.gaps]
    const isFree = (path: string): boolean => !all.files.has(path) && !earlier.some((gap) => covers(gap, path))
    for (const [path, target] of symlinks) if (isFree(path) && !all.symlinks.has(path)) all.symlinks.set(path, target)
    for (const gap of gaps) if (isFree(gap.path)) all.gaps.push(gap)
    for (const [path, file] of files) if (isFree(path)) all.files.set(path, file)
    for (const path of directories) all.directories.add(path)
  }
  return all
}

export function namesOf({ files, directories, symlinks, gaps }: Files<unknown>): Listing {
  return { files: [...files.keys()].sort(), directories: [...directories].sort(), symlinks: new Map(symlinks), gaps }
}

/** A folder's listing and that of git as one, in the order of `fileserver_backend`. */
export function mergeListings(folders: Listing, git: Files<unknown>, isGitFirst: boolean): Listing {
  const own = { ...folders, files: new Map(folders.files.map((path) => [path, undefined])) }
  return namesOf(overlay(isGitFirst ? [git, own] : [own, git]))
}

/** The part of a tree that is below a folder, with paths relative to it. */
export function below<T>({ files, directories, symlinks, gaps = [] }: Files<T>, folder: string): Files<T> {
  const prefix = folder && `${folder}/`
  const moved = <V>(entries: Iterable<readonly [string, V]>): [string, V][] =>
    [...entries].flatMap(([path, value]) => (path.startsWith(prefix) ? [[path.slice(prefix.length), value]] : []))
  return {
    files: new Map(moved(files)),
    directories: moved(Array.from(directories, (path) => [path, path] as const)).map(([path]) => path),
    symlinks: moved(symlinks),
    // The folder itself, or one above it, may be a link that leads nowhere.
    gaps: gaps.map((gap) => ({ ...gap, path: gap.path.startsWith(prefix) ? gap.path.slice(prefix.length) : '' })),
  }
}
