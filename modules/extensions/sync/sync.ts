import { createHash } from 'node:crypto'
import { readdir, readFile, rm, rmdir } from 'node:fs/promises'
import { dirname, extname, join, relative } from 'node:path'
import { BrineError, isSystemError, unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import type { FileSource } from '../../../shared/system/files/file-source.ts'
import { requireListed } from '../../../shared/system/files/gaps.ts'
import { waitForLock } from '../../../shared/system/files/lock.ts'
import { makePrivateDirectory, writePrivateFile } from '../../../shared/system/files/private-files.ts'
import { languageOf, type SyncedKind } from './synced-modules.ts'

interface SyncResult<Kind extends SyncedKind> {
  /** New and edited files under Salt's names, such as `modules.motd`. As in Salt, removals are not listed. */
  readonly changed: Map<Kind, string[]>
  /** Whether anything was written or removed. */
  readonly modified: boolean
  /** Identifies what these kinds now hold, so that a long-lived process can notice a sync made by another. */
  readonly digest: string
}

interface TreeFile {
  readonly saltenv: string
  readonly hash: string
}

/** Keyed by the path inside the folder, which is the path in the tree less its leading underscore. */
type Wanted = ReadonlyMap<string, TreeFile>

/** Mirrors `_modules` and its like into `folder`. Where two environments hold one path, the later wins. */
export async function syncExtensions<Kind extends SyncedKind>(
  files: FileSource,
  folder: string,
  kinds: readonly Kind[],
  saltenvs?: readonly string[],
): Promise<SyncResult<Kind>> {
  const wanted = await filesInTree(files, kinds, saltenvs ?? (await files.environments()))
  let work = await outstandingWork(folder, kinds, wanted)
  if (work.write.length + work.remove.length > 0) {
    await makePrivateDirectory(folder)
    const lock = await waitForLock(join(folder, 'sync.lock'))
    try {
      // Another job may have done the work while this one waited.
      work = await outstandingWork(folder, kinds, wanted)
      await carryOut(work, files, folder)
    } finally {
      await lock.release()
    }
  }
  return {
    changed: writtenByKind(work, kinds),
    modified: work.write.length + work.remove.length > 0,
    digest: sha256(JSON.stringify(Array.from(wanted, ([path, { hash }]) => [path, hash]).sort())),
  }
}

/** What a sync would list, for each kind in which it would write or remove anything. It changes nothing. */
export async function pendingSync<Kind extends SyncedKind>(
  files: FileSource,
  folder: string,
  kinds: readonly Kind[],
  saltenvs?: readonly string[],
): Promise<Map<Kind, string[]>> {
  const wanted = await filesInTree(files, kinds, saltenvs ?? (await files.environments()))
  const work = await outstandingWork(folder, kinds, wanted)
  const touched = [...work.write.map(([path]) => path), ...work.remove]
  const outdated = kinds.filter((kind) => touched.some((path) => path.startsWith(`${kind}/`)))
  return writtenByKind(work, outdated)
}

function writtenByKind<Kind extends SyncedKind>({ write }: Work, kinds: readonly Kind[]): Map<Kind, string[]> {
  const written = write.map(([path]) => path)
  return new Map(kinds.map((kind) => [kind, written.filter((path) => path.startsWith(`${kind}/`)).map(saltName)]))
}

async function filesInTree(
  files: FileSource,
  kinds: readonly SyncedKind[],
  saltenvs: readonly string[],
): Promise<Wanted> {
  const wanted = new Map<string, TreeFile>()
  for (const saltenv of saltenvs) {
    const listing = await files.list(saltenv)
    for (const kind of kinds)
      requireListed(listing, `_${kind}/`, saltenv, ({ path }) => extname(path) === '' || isCode(path))
    for (const path of listing.files) {
      if (!path.startsWith('_') || !kinds.some((kind) => path.startsWith(`_${kind}/`)) || !isCode(path)) continue
      const entry = await files.stat(path, saltenv)
      if (entry !== undefined) wanted.set(path.slice(1), { saltenv, hash: entry.hash })
    }
  }
  return wanted
}

function isCode(path: string): boolean {
  const parts = path.split('/')
  if (path.includes('\0') || parts.some((part) => part === '' || part === '.' || part === '..'))
    throw new BrineError('denied', `the file server lists an unsafe path: ${JSON.stringify(path)}`)
  if (parts.some((part) => part.startsWith('.'))) return false
  return languageOf(path) !== undefined || extname(path) === '.json'
}

interface Work {
  readonly write: readonly [string, TreeFile][]
  readonly remove: readonly string[]
}

/** The copies are hashed rather than recorded in a manifest, which a crash could leave out of step with them. */
async function outstandingWork(folder: string, kinds: readonly SyncedKind[], wanted: Wanted): Promise<Work> {
  const present = new Set((await Promise.all(kinds.map((kind) => filesBelow(folder, kind)))).flat())
  const write: [string, TreeFile][] = []
  for (const [path, file] of wanted) {
    const copy = present.has(path) ? await unlessMissing(readFile(join(folder, path))) : undefined
    if (copy === undefined || sha256(copy) !== file.hash) write.push([path, file])
  }
  return { write, remove: [...present].filter((path) => !wanted.has(path)) }
}

async function filesBelow(folder: string, kind: SyncedKind): Promise<string[]> {
  const entries = await unlessMissing(readdir(join(folder, kind), { recursive: true, withFileTypes: true }))
  return (entries ?? [])
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
}

async function carryOut(work: Work, files: FileSource, folder: string): Promise<void> {
  // Everything is fetched first, so that a link that breaks midway does not leave half of a new version.
  const downloads = await Promise.all(
    work.write.map(async ([path, { saltenv }]) => {
      const contents = await files.read(`_${path}`, saltenv)
      if (contents === undefined) throw new BrineError('unavailable', `salt://_${path} went away during the sync`)
      return { target: join(folder, path), contents }
    }),
  )
  for (const path of work.remove) await removeWithEmptyParents(folder, path)
  for (const { target, contents } of downloads) {
    await makePrivateDirectory(dirname(target))
    await writePrivateFile(target, contents)
  }
}

async function removeWithEmptyParents(folder: string, path: string): Promise<void> {
  await rm(join(folder, path), { force: true })
  try {
    for (let parent = dirname(path); parent !== '.'; parent = dirname(parent)) await rmdir(join(folder, parent))
  } catch (error) {
    if (!isSystemError(error, 'ENOTEMPTY')) throw error
  }
}

function saltName(path: string): string {
  return path.slice(0, -extname(path).length).replaceAll('/', '.')
}

function sha256(contents: Uint8Array | string): string {
  return createHash('sha256').update(contents).digest('hex')
}
