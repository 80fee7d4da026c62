import { hash } from 'node:crypto'
import { lstatSync, readdirSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { ifPresent } from '../../../shared/errors/brine-error.ts'
import type { FileEntry, FileSource, Listing } from '../../../shared/files/file-source.ts'
import { RootsSource } from '../../../shared/files/roots.ts'
import {
  ANY_ENVIRONMENT,
  expandWildcards,
  foldersOf,
  hashFile,
  type Roots,
  treePath,
  walkTree,
} from '../../../shared/files/tree.ts'
import { hasGlob } from '../../../shared/python/glob.ts'
import { ABSENT, folderVersion, type Recorder } from './readings.ts'

/** A tree that records every place on disk that an answer depended on, the places where a file was not included. */
export class WatchedTree implements FileSource {
  readonly #source: RootsSource

  constructor(
    private readonly roots: Roots,
    private readonly recorder: Recorder,
  ) {
    this.#source = new RootsSource(roots)
  }

  environments(): Promise<readonly string[]> {
    return this.#source.environments()
  }

  async read(path: string, saltenv: string): Promise<Uint8Array | undefined> {
    const location = await this.#locate(path, saltenv)
    const contents = await this.#source.read(path, saltenv)
    // The version comes from the very bytes that are used, so an edit during the render cannot go unnoticed.
    if (location !== undefined && contents !== undefined) this.recorder.file(location, hash('sha256', contents))
    return contents
  }

  async stat(path: string, saltenv: string): Promise<FileEntry | undefined> {
    const location = await this.#locate(path, saltenv)
    const entry = await this.#source.stat(path, saltenv)
    if (location !== undefined && entry !== undefined) this.recorder.file(location, entry.hash)
    return entry
  }

  async localPath(path: string, saltenv: string): Promise<string | undefined> {
    await this.stat(path, saltenv)
    return this.#source.localPath(path, saltenv)
  }

  async list(saltenv: string): Promise<Listing> {
    return this.listFolder('', saltenv)
  }

  /** Paths are relative to `folder`. The rest of the tree is neither read nor depended on. */
  listFolder(folder: string, saltenv: string): Listing {
    const starts = this.#folders(saltenv).map((root) => join(root, folder))
    const watched = new Set<string>()
    const watch = (path: string): boolean => {
      for (const start of starts) if (this.#watchEntry(join(start, path))) watched.add(join(start, path))
      return true
    }
    for (const start of starts) this.#watchFolder(start)
    const { files, directories, symlinks } = walkTree(starts, watch)
    // Each folder is recorded before and after the walk reads it; a difference marks it as unsteady.
    for (const path of [...starts, ...watched]) this.#watchFolder(path)
    return { files: [...files.keys()].sort(), directories: [...directories].sort(), symlinks }
  }

  async #locate(path: string, saltenv: string): Promise<string | undefined> {
    const relative = treePath(path)
    if (relative === undefined) return undefined
    const folders = this.#folders(saltenv)
    const location = await this.#source.localPath(path, saltenv)
    for (const candidate of folders.map((folder) => join(folder, relative))) {
      if (candidate === location) break
      // With its slash, the path would stand for a listing.
      if (!candidate.endsWith('/')) this.recorder.file(candidate, ABSENT)
    }
    return location
  }

  #folders(saltenv: string): string[] {
    const patterns = this.roots.get(saltenv) ?? this.roots.get(ANY_ENVIRONMENT) ?? []
    const name = this.roots.has(saltenv) || !/^\w[\w.-]*$/.test(saltenv) ? ANY_ENVIRONMENT : saltenv
    for (const pattern of patterns)
      for (let rest = pattern.replaceAll(ANY_ENVIRONMENT, name); hasGlob(rest); rest = dirname(rest))
        for (const parent of expandWildcards(dirname(rest))) this.#watchFolder(parent)
    return foldersOf(this.roots, saltenv)
  }

  /** A folder's listing covers its plain files, but not what its links lead to. True if `path` is a folder or a link. */
  #watchEntry(path: string): boolean {
    const own = ifPresent(() => lstatSync(path))
    if (own?.isSymbolicLink()) {
      const target = ifPresent(() => statSync(path))
      this.recorder.file(path, target?.isFile() ? hashFile(path, target.size) : ABSENT)
    } else if (!own?.isDirectory()) return false
    this.#watchFolder(path)
    return true
  }

  #watchFolder(path: string): void {
    const entries = ifPresent(() => readdirSync(path, { withFileTypes: true }))
    this.recorder.file(join(path, '/'), entries === undefined ? ABSENT : folderVersion(entries))
  }
}
