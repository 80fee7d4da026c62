import { createHash } from 'node:crypto'
import { accessSync, constants } from 'node:fs'
import { join } from 'node:path'
import { ifPresent, isSystemError } from '../../shared/errors/brine-error.ts'
import {
  foldersOf,
  hashFile,
  type Roots,
  realFolders,
  type TreeFile,
  type TreeFilter,
  walkTree,
} from '../../shared/files/tree.ts'
import { pack } from '../../shared/protocol/frames.ts'
import type { Manifest } from '../../shared/protocol/messages.ts'
import { compileGlob } from '../../shared/python/glob.ts'
import { compileRegex } from '../../shared/python/regex.ts'
import { isSettled, signatureOf } from './stat-signature.ts'

export interface ScanSettings {
  readonly roots: Roots
  readonly ignoreGlobs: readonly string[]
  readonly ignoreRegexes: readonly string[]
  readonly followLinks: boolean
  readonly linkRoots: readonly string[]
}

export interface Scan {
  readonly digest: string
  readonly manifest: Uint8Array
  /** Where the contents with each hash are. Nothing else is ever served. */
  readonly locations: ReadonlyMap<string, string>
  readonly warnings: readonly string[]
}

/** Lists and hashes a tree. It blocks, so it has a thread of its own. */
export class TreeScanner {
  /** By environment, then real path. */
  readonly #hashes = new Map<string, Map<string, { signature: string; hash: string }>>()

  constructor(private readonly settings: ScanSettings) {}

  scan(saltenv: string): Scan {
    const warnings: string[] = []
    const folders = foldersOf(this.settings.roots, saltenv)
    const tree = walkTree(folders, this.#filter(folders, warnings))
    const hashes = this.#hashAll(saltenv, tree.files.values())
    const locations = new Map<string, string>()
    const files: Manifest['files'][number][] = []
    for (const [path, { realPath, stats }] of sortedByKey(tree.files)) {
      const hash = hashes.get(realPath)
      if (hash === undefined) continue
      files.push([path, hash, stats.size, stats.mode & 0o7777])
      locations.set(hash, realPath)
    }
    const manifest = new Uint8Array(
      pack({
        files,
        directories: [...tree.directories].sort(),
        symlinks: sortedByKey(tree.symlinks),
      } satisfies Manifest),
    )
    return { digest: createHash('sha256').update(manifest).digest('hex'), manifest, locations, warnings }
  }

  #filter(folders: readonly string[], warnings: string[]): TreeFilter {
    const { roots, ignoreGlobs, ignoreRegexes, followLinks, linkRoots } = this.settings
    const allRoots = [...roots.keys()].flatMap((name) => foldersOf(roots, name))
    const own = realFolders(folders)
    const permitted = [...own, ...realFolders([...allRoots, ...linkRoots])].map((folder) => join(folder, '/'))
    const ignores = [
      ...ignoreGlobs.map(compileGlob),
      ...ignoreRegexes.map((pattern) => (path: string) => compileRegex(pattern).search(path) !== undefined),
    ]
    return (path, realPath) => {
      if (ignores.some((ignored) => ignored(path) || ignored(realPath))) return false
      if (!followLinks && !own.some((root) => realPath === join(root, path))) return false
      if (!permitted.some((root) => `${realPath}/`.startsWith(root))) {
        warnings.push(
          `salt://${path} is not served: it leads out of file_roots, to ${realPath}. See fileserver_symlink_roots`,
        )
        return false
      }
      if (isReadable(realPath)) return true
      warnings.push(`salt://${path} is not served: the master may not read ${realPath}`)
      return false
    }
  }

  #hashAll(saltenv: string, files: Iterable<TreeFile>): Map<string, string> {
    const known = this.#hashes.get(saltenv)
    const settled = new Map<string, { signature: string; hash: string }>()
    const hashes = new Map<string, string>()
    const startedAt = Date.now()
    for (const { realPath, stats } of files) {
      const signature = signatureOf(stats)
      const earlier = known?.get(realPath)
      const hash = earlier?.signature === signature ? earlier.hash : ifPresent(() => hashFile(realPath, stats.size))
      if (hash === undefined) continue
      hashes.set(realPath, hash)
      if (isSettled(stats, startedAt)) settled.set(realPath, { signature, hash })
    }
    if (settled.size > 0) this.#hashes.set(saltenv, settled)
    else this.#hashes.delete(saltenv)
    return hashes
  }
}

function sortedByKey<T>(map: ReadonlyMap<string, T>): [string, T][] {
  return [...map].sort(([a], [b]) => (a < b ? -1 : 1))
}

function isReadable(path: string): boolean {
  try {
    if (process.geteuid?.() !== 0) accessSync(path, constants.R_OK)
    return true
  } catch (error) {
    return !isSystemError(error, 'EACCES')
  }
}
