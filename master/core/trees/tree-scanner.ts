import { hash } from 'node:crypto'
import { accessSync, constants, statSync } from 'node:fs'
import { join } from 'node:path'
import { ifPresent, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import { compileGlob } from '../../../shared/data/python/glob.ts'
import { compileRegex } from '../../../shared/data/python/regex.ts'
import { pack } from '../../../shared/protocol/frames.ts'
import type { Manifest } from '../../../shared/protocol/messages.ts'
import { isWithin } from '../../../shared/system/files/paths.ts'
import { isSettled, signatureOf } from '../../../shared/system/files/stat-signature.ts'
import { hashFile, realFolders } from '../../../shared/system/files/tree.ts'
import { type Tree, type TreeFilter, type WalkHooks, walkSteadily } from '../../../shared/system/files/walk.ts'
import type { MasterOptions } from '../config.ts'

export interface ScanSettings {
  readonly ignoreGlobs: readonly string[]
  readonly ignoreRegexes: readonly string[]
  readonly followLinks: boolean
  readonly linkRoots: readonly string[]
}

/** Real folders: those of one environment, and the others that its links may lead into. */
export interface ScanFolders {
  readonly own: readonly string[]
  readonly others: readonly string[]
}

/** Where some contents are, for as long as the file's change time stays the same. */
export interface Location {
  readonly path: string
  readonly ctimeMs: number
}

export interface Scan extends Pick<Tree, 'gaps' | 'changedAt' | 'links'> {
  /** Differs whenever anything in the scan does. */
  readonly version: string
  /** Of the files' names and contents alone, which another master's copy of the tree shares. */
  readonly contents: string
  readonly digest: string
  readonly manifest: Uint8Array
  /** By hash. Nothing else is ever served. */
  readonly locations: ReadonlyMap<string, Location>
}

/** The hashes of files by their stat signatures, so that the next scan reads only what has changed. */
export type Hashes = ReadonlyMap<string, string>

export function scanSettingsOf(options: MasterOptions): ScanSettings {
  return {
    ignoreGlobs: options.file_ignore_glob,
    ignoreRegexes: options.file_ignore_regex,
    followLinks: options.fileserver_followsymlinks,
    linkRoots: options.fileserver_symlink_roots,
  }
}

/** Lists and hashes a tree. It blocks, so it has a thread of its own. */
export function scanFolders(
  folders: ScanFolders,
  settings: ScanSettings,
  known: Hashes = new Map(),
  entering?: WalkHooks['entering'],
): { scan: Scan; hashes: Hashes; tree: Tree } {
  let hashed: Hashed = { byPath: new Map(), settled: known, isSteady: true }
  const tree = walkSteadily(folders.own, { admits: filterOf(folders, settings), entering }, (walked) => {
    hashed = hashAll(walked, hashed.settled)
    return hashed.isSteady
  })
  return { scan: scanOf(tree, hashed.byPath), hashes: hashed.settled, tree }
}

function scanOf(tree: Tree, hashes: ReadonlyMap<string, string>): Scan {
  const { gaps, changedAt, links } = tree
  const locations = new Map<string, Location>()
  const files: Manifest['files'][number][] = []
  let [names, places] = ['', '']
  for (const [path, { realPath, stats }] of sortedByKey(tree.files)) {
    const digest = hashes.get(realPath)
    if (digest === undefined) continue
    files.push([path, digest, stats.size, stats.mode & 0o7777])
    locations.set(digest, { path: realPath, ctimeMs: stats.ctimeMs })
    names += `${path}\0${digest}\0`
    places += `${realPath}\0${stats.ctimeMs}\0`
  }
  const manifest = new Uint8Array(
    pack({
      files,
      directories: [...tree.directories].sort(),
      symlinks: sortedByKey(tree.symlinks),
      ...(gaps.length > 0 && { gaps }),
    } satisfies Manifest),
  )
  const digest = hash('sha256', manifest)
  const version = shortHash(`${digest} ${changedAt} ${places}`)
  return { version, contents: shortHash(names), digest, manifest, locations, gaps, changedAt, links }
}

function filterOf({ own, others }: ScanFolders, settings: ScanSettings): TreeFilter {
  const { ignoreGlobs, ignoreRegexes, followLinks, linkRoots } = settings
  const permitted = [...own, ...others, ...realFolders(linkRoots)]
  const ignores = [
    ...ignoreGlobs.map(compileGlob),
    ...ignoreRegexes.map((pattern) => (path: string) => compileRegex(pattern).search(path) !== undefined),
  ]
  return (path, realPath) => {
    if (ignores.some((ignored) => ignored(path) || ignored(realPath))) return false
    if (!followLinks && !own.some((root) => realPath === join(root, path))) return false
    if (!permitted.some((root) => isWithin(realPath, root)))
      return `it leads out of file_roots, to ${realPath}. See fileserver_symlink_roots`
    return isReadable(realPath) || `the master may not read ${realPath}`
  }
}

interface Hashed {
  readonly byPath: ReadonlyMap<string, string>
  readonly settled: Hashes
  /** No file changed between the walk and its hash. */
  readonly isSteady: boolean
}

function hashAll({ files }: Tree, known: Hashes): Hashed {
  const settled = new Map<string, string>()
  const byPath = new Map<string, string>()
  const startedAt = Date.now()
  let isSteady = true
  for (const { realPath, stats } of files.values()) {
    if (byPath.has(realPath)) continue
    const signature = signatureOf(stats)
    const digest = known.get(signature) ?? ifPresent(() => hashFile(realPath, stats.size))
    if (digest !== undefined) byPath.set(realPath, digest)
    const isAsWalked = known.has(signature) || ifPresent(() => signatureOf(statSync(realPath))) === signature
    if (digest === undefined || !isAsWalked) isSteady = false
    else if (isSettled(stats, startedAt)) settled.set(signature, digest)
  }
  return { byPath, settled, isSteady }
}

function shortHash(text: string): string {
  return hash('sha256', text).slice(0, 24)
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
