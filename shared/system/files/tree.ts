import { createHash } from 'node:crypto'
import { closeSync, openSync, readdirSync, readSync, realpathSync } from 'node:fs'
import { join, posix } from 'node:path'
import { ifPresent } from '../../base/errors/brine-error.ts'
import { fnmatch, hasGlob } from '../../data/python/glob.ts'

/** `file_roots` or `pillar_roots`: each environment's folders, the first of which wins. */
export type Roots = ReadonlyMap<string, readonly string[]>

/** The roots under this name serve every environment that has none of its own. */
export const ANY_ENVIRONMENT = '__env__'

const VERSION_CONTROL = /(^|\/)(\.git|\.hg|\.svn|\.bzr|\.jj|\.pijul|_darcs|CVS|\.fslckout|_FOSSIL_)(\/|$)/
const HASH_BLOCK_BYTES = 1 << 20

/** The one spelling of a path in a tree, or undefined if it would lead out of the tree. */
export function treePath(path: string): string | undefined {
  const normal = posix.normalize(path.replace(/^\/+/, ''))
  return normal === '..' || normal.startsWith('../') || normal.includes('\0') ? undefined : normal
}

export function environmentsOf(roots: Roots): string[] {
  return [...new Set([...roots.keys()].map((name) => (name === ANY_ENVIRONMENT ? 'base' : name)))]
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

/** Whether a path has the name of a checkout's own data in it, which holds credentials and all that was ever deleted. */
export function isVersionControl(path: string): boolean {
  return VERSION_CONTROL.test(path)
}

/** The same for where a link leads. The folders that it shares with the root do not count. */
export function leadsToVersionControl(root: string, realPath: string): boolean {
  return isVersionControl(realPath) && isVersionControl(posix.relative(root, realPath))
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
