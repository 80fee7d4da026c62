import { hash } from 'node:crypto'
import { readFileSync, type Stats, statSync } from 'node:fs'
import { join } from 'node:path'
import { remember } from '../../base/collections/remember.ts'
import { BrineError, ifPresent } from '../../base/errors/brine-error.ts'
import { trace } from '../log/trace.ts'
import type { FileEntry, FileSource, Listing } from './file-source.ts'
import { gapError, requireListed, requireMissing } from './gaps.ts'
import { areInPlace, foldersOf, type Pins, pinRoots, type TreeOptions } from './pins.ts'
import { changedError, changedSince, presentMoment, type Revision, treeChangedSince } from './revision.ts'
import { environmentsOf, hashFile, type Roots, treePath } from './tree.ts'
import { findFile, type Tree, type TreeFile, walkSteadily } from './walk.ts'

const MAX_OPENINGS = 3

/**
 * One revision of the trees in local folders, for a masterless run or one on the master. A state run lists its
 * environments as it begins. Anything else looks only at the files that it asks for, and goes by their change times.
 */
export class RootsSource implements FileSource {
  readonly #options: TreeOptions
  readonly #trees = new Map<string, Promise<Tree>>()
  readonly #listings = new Map<string, Listing>()
  readonly #found = new Map<string, Promise<TreeFile | undefined>>()
  readonly #hashes = new Map<string, string>()
  #revision: Promise<Revision> | undefined

  constructor(fileRoots: Roots, others: Omit<TreeOptions, 'file_roots'> = {}) {
    this.#options = { ...others, file_roots: fileRoots }
  }

  /** `saltenvs` are listed at once, if this is what takes the revision. */
  revision(saltenvs: readonly string[] = []): Promise<Revision> {
    this.#revision ??= this.#open(saltenvs)
    return this.#revision
  }

  async begin(saltenv: string): Promise<void> {
    await this.revision([saltenv])
  }

  async environments(): Promise<readonly string[]> {
    const environments = environmentsOf(this.#options.file_roots)
    await this.revision(environments)
    return environments
  }

  async list(saltenv: string): Promise<Listing> {
    const revision = await this.revision([saltenv])
    const tree = await remember(this.#trees, saltenv, () => walkLater(revision, saltenv))
    requireListed(tree, '', saltenv, () => false)
    return remember(this.#listings, saltenv, () => ({
      files: [...tree.files.keys()].sort(),
      directories: [...tree.directories].sort(),
      symlinks: tree.symlinks,
      gaps: tree.gaps,
    }))
  }

  async stat(path: string, saltenv: string): Promise<FileEntry | undefined> {
    const file = await this.#find(path, saltenv)
    if (file === undefined) return undefined
    const { size, mode } = file.stats
    const digest = remember(this.#hashes, file.realPath, () => asFound(file, path, () => hashFile(file.realPath, size)))
    return { hash: digest, size, mode: mode & 0o7777 }
  }

  async read(path: string, saltenv: string): Promise<Uint8Array | undefined> {
    const file = await this.#find(path, saltenv)
    if (file === undefined) return undefined
    const contents = asFound(file, path, () => readFileSync(file.realPath))
    const known = this.#hashes.get(file.realPath)
    if (known !== undefined && known !== hash('sha256', contents)) throw changedError(`salt://${path}`)
    return contents
  }

  async localPath(path: string, saltenv: string): Promise<string | undefined> {
    const file = await this.#find(path, saltenv)
    return file && asFound(file, path, () => file.realPath)
  }

  async #open(saltenvs: readonly string[]): Promise<Revision> {
    const latestPins = () => pinRoots(this.#options)
    for (let count = 0; count < MAX_OPENINGS; count++) {
      const pins = await latestPins()
      for (const saltenv of saltenvs) this.#trees.set(saltenv, walk(pins, saltenv))
      // An environment that cannot be read fails whatever goes on to use it.
      await Promise.allSettled(this.#trees.values())
      const takenAt = presentMoment()
      trace(() => `reading revision ${pins.name} of the trees`)
      if (saltenvs.length === 0 || (await latestPins()).name === pins.name)
        return { pins, isPinned: true, takenAt, latestPins, hasSameStates: (other) => this.#hasSameStates(other) }
    }
    throw new BrineError('failed', 'file_roots or pillar_roots keeps being replaced')
  }

  async #hasSameStates(pins: Pins): Promise<boolean> {
    for (const [saltenv, walked] of this.#trees) {
      const before = await walked.catch(() => undefined)
      if (before === undefined) continue
      const { files } = await walk(pins, saltenv)
      const isSame = ([path, { stats }]: [string, TreeFile]) => isSameFile(stats, files.get(path)?.stats)
      if (files.size !== before.files.size || ![...before.files].every(isSame)) return false
    }
    return true
  }

  #find(written: string, saltenv: string): Promise<TreeFile | undefined> {
    return remember(this.#found, `${saltenv}\0${written}`, async () => {
      const path = treePath(written)
      if (path === undefined) return undefined
      const revision = await this.revision()
      const tree = await this.#trees.get(saltenv)
      const file = tree === undefined ? await findUnlisted(revision, path, saltenv) : tree.files.get(path)
      if (file === undefined && tree !== undefined) requireMissing(tree.gaps, path, saltenv)
      trace(() => `salt://${path} in '${saltenv}' is ${file?.realPath ?? 'missing'}`)
      return file
    })
  }
}

async function walk(pins: Pins, saltenv: string): Promise<Tree> {
  const folders = foldersOf(pins, 'file_roots', saltenv)
  const tree = walkSteadily(folders.map(({ realPath }) => realPath))
  if (!(await areInPlace(folders))) throw changedError(`the environment '${saltenv}'`)
  return tree
}

async function walkLater({ pins, takenAt }: Revision, saltenv: string): Promise<Tree> {
  const tree = await walk(pins, saltenv)
  if (await treeChangedSince(tree, takenAt)) throw changedError(`the environment '${saltenv}'`)
  return tree
}

async function findUnlisted({ pins, takenAt }: Revision, path: string, saltenv: string): Promise<TreeFile | undefined> {
  const folders = foldersOf(pins, 'file_roots', saltenv)
  const found = findFile(folders, path)
  if (found !== undefined && 'reason' in found) throw gapError(found, saltenv)
  const searched = found === undefined ? folders : folders.slice(0, folders.indexOf(found.root) + 1)
  const changes = await Promise.all(
    searched.map(({ realPath }) => changedSince(realPath, join(realPath, path), takenAt)),
  )
  if (changes.includes(true) || !(await areInPlace(searched))) throw changedError(`salt://${path}`)
  return found
}

/** What `use` gives counts only if the file is afterwards still as it was found. */
function asFound<T>({ realPath, stats }: TreeFile, path: string, use: () => T): T {
  const result = ifPresent(use)
  const now = ifPresent(() => statSync(realPath))
  if (result === undefined || !isSameFile(stats, now)) throw changedError(`salt://${path}`)
  return result
}

/** A new change time shows an edit that put the modification time back, unless a new link, mode or owner explains it. */
function isSameFile(before: Stats, now: Stats | undefined): boolean {
  const agree = (...fields: (keyof Stats)[]): boolean => fields.every((field) => before[field] === now?.[field])
  return agree('dev', 'ino', 'size', 'mtimeMs') && (agree('ctimeMs') || !agree('nlink', 'mode', 'uid', 'gid'))
}
