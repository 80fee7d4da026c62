import { createHash } from 'node:crypto'
import { closeSync, openSync, readdirSync, readlinkSync, readSync, realpathSync, type Stats, statSync } from 'node:fs'
import { join, posix } from 'node:path'
import { ifPresent } from '../errors/brine-error.ts'
import { fnmatch, hasGlob } from '../python/glob.ts'

/** `file_roots` or `pillar_roots`: each environment's folders, the first of which wins. */
export type Roots = ReadonlyMap<string, readonly string[]>

export interface TreeFile {
  /** With links resolved. */
  readonly realPath: string
  readonly stats: Stats
}

export interface Tree {
  readonly files: Map<string, TreeFile>
  readonly directories: Set<string>
  readonly symlinks: Map<string, string>
}

/** Decides whether an entry belongs to the tree, from its path there and where it really is. */
export type TreeFilter = (path: string, realPath: string) => boolean

/** The roots under this name serve every environment that has none of its own. */
export const ANY_ENVIRONMENT = '__env__'

const HASH_BLOCK_BYTES = 1 << 20

/** The one spelling of a path in a tree, or undefined if it would lead out of the tree. */
export function treePath(path: string): string | undefined {
  const normal = posix.normalize(path.replace(/^\/+/, ''))
  return normal === '..' || normal.startsWith('../') || normal.includes('\0') ? undefined : normal
}

export function environmentsOf(roots: Roots): string[] {
  return [...new Set([...roots.keys()].map((name) => (name === ANY_ENVIRONMENT ? 'base' : name)))]
}

/** The folders of one environment, with `__env__` and wildcards filled in. */
export function foldersOf(roots: Roots, saltenv: string): string[] {
  const own = roots.get(saltenv)
  if (own !== undefined) return own.flatMap(expandWildcards)
  // The name may come from a minion, and here it becomes part of a path.
  if (!/^\w[\w.-]*$/.test(saltenv)) return []
  return (roots.get(ANY_ENVIRONMENT) ?? []).flatMap((folder) =>
    expandWildcards(folder.replaceAll(ANY_ENVIRONMENT, saltenv)),
  )
}

export function expandWildcards(pattern: string): string[] {
  if (!hasGlob(pattern)) return [pattern]
  const name = posix.basename(pattern)
  return expandWildcards(posix.dirname(pattern)).flatMap((parent) =>
    (ifPresent(() => readdirSync(parent)) ?? [])
      .filter((entry) => entry === name || (!entry.startsWith('.') && fnmatch(entry, name)))
      .sort()
      .map((entry) => join(parent, entry)),
  )
}

/** Lists the regular files, folders and links under `folders`, following links. It blocks, so not on a daemon's main thread. */
export function walkTree(folders: readonly string[], admits: TreeFilter = () => true): Tree {
  const tree: Tree = { files: new Map(), directories: new Set(), symlinks: new Map() }

  function visit(folder: string, prefix: string, ancestors: readonly string[]): void {
    for (const entry of ifPresent(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const path = prefix + entry.name
      // A checkout's history is not part of the tree, and may hold what was deleted from it.
      if (path === '.git') continue
      const location = join(folder, entry.name)
      const realPath = entry.isSymbolicLink() ? ifPresent(() => realpathSync(location)) : location
      if (entry.isSymbolicLink() && !tree.symlinks.has(path) && admits(path, location)) {
        tree.symlinks.set(path, ifPresent(() => readlinkSync(location)) ?? '')
      }
      if (realPath === undefined || !admits(path, realPath)) continue
      const stats = ifPresent(() => statSync(realPath))
      if (stats?.isFile() && !tree.files.has(path)) tree.files.set(path, { realPath, stats })
      if (stats?.isDirectory() && !ancestors.includes(realPath)) {
        tree.directories.add(path)
        visit(realPath, `${path}/`, [...ancestors, realPath])
      }
    }
  }

  for (const root of realFolders(folders)) visit(root, '', [root])
  return tree
}

/** Those of `folders` that exist, with links resolved. */
export function realFolders(folders: readonly string[]): string[] {
  return folders.flatMap((folder) => ifPresent(() => realpathSync(folder)) ?? [])
}

/** SHA-256 in hex, in constant memory. It blocks. */
export function hashFile(path: string, size: number): string {
  const hash = createHash('sha256')
  const block = Buffer.allocUnsafe(Math.min(size + 1, HASH_BLOCK_BYTES))
  const file = openSync(path, 'r')
  try {
    for (let read = readSync(file, block); read > 0; read = readSync(file, block)) hash.update(block.subarray(0, read))
  } finally {
    closeSync(file)
  }
  return hash.digest('hex')
}
