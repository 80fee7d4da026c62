import { hash } from 'node:crypto'
import { lstatSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { ifPresent, isSystemError } from '../../../shared/base/errors/brine-error.ts'
import type { FileEntry, FileSource, Listing } from '../../../shared/system/files/file-source.ts'
import { gapError, requireListed } from '../../../shared/system/files/gaps.ts'
import { type Folder, foldersOf, layoutOf, type Pins, type TreeName } from '../../../shared/system/files/pins.ts'
import { environmentsOf, hashFile, realFolders, treePath } from '../../../shared/system/files/tree.ts'
import { findFile, type TreeFile, walkTree } from '../../../shared/system/files/walk.ts'
import { ABSENT, DANGLING, folderVersion, type Recorder, UNREADABLE } from './readings.ts'

/** A place as it is recorded, and where it really is. */
type Place = Pick<Folder, 'path' | 'realPath'>

/** A tree that records every place on disk that an answer depended on, the places where a file was not included. */
export class WatchedTree implements FileSource {
  constructor(
    private readonly pins: Pins,
    private readonly tree: TreeName,
    private readonly recorder: Recorder,
  ) {}

  async environments(): Promise<readonly string[]> {
    const own = this.pins.roots.filter(({ tree }) => tree === this.tree)
    return environmentsOf(new Map(own.map(({ environment }) => [environment, []])))
  }

  async read(path: string, saltenv: string): Promise<Uint8Array | undefined> {
    const file = this.#find(path, saltenv)
    if (file === undefined) return undefined
    const contents = ifPresent(() => readFileSync(file.realPath))
    // The version comes from the very bytes that are used, so an edit during the render cannot go unnoticed.
    this.recorder.file(file.path, contents === undefined ? ABSENT : hash('sha256', contents))
    return contents
  }

  async stat(path: string, saltenv: string): Promise<FileEntry | undefined> {
    const file = this.#find(path, saltenv)
    if (file === undefined) return undefined
    const { size, mode } = file.stats
    const entry = { hash: hashFile(file.realPath, size), size, mode: mode & 0o7777 }
    this.recorder.file(file.path, entry.hash)
    return entry
  }

  async localPath(path: string, saltenv: string): Promise<string | undefined> {
    await this.stat(path, saltenv)
    return this.#find(path, saltenv)?.realPath
  }

  async list(saltenv: string): Promise<Listing> {
    return this.listFolder('', saltenv)
  }

  /** Paths are relative to `folder`. The rest of the tree is neither read nor depended on. */
  listFolder(folder: string, saltenv: string): Listing {
    const starts = this.#folders(saltenv).map((root) => below(root, folder))
    for (const start of starts) this.#watchFolder(start)
    // This throws if the folder is a link that leads nowhere.
    if (folder !== '') this.#find(folder, saltenv)
    const real = realFolders(starts.map(({ realPath }) => realPath)).filter((path) => statSync(path).isDirectory())
    // The first walk is cheap, and refuses a maze of links before each of its paths is recorded.
    requireListed(walkTree(real), '', saltenv, () => false)
    const watched = new Map<string, Place>()
    const { files, directories, symlinks, gaps } = walkTree(real, {
      admits: (path) => {
        for (const place of starts.map((start) => below(start, path)))
          if (this.#watchEntry(place)) watched.set(place.path, place)
        return true
      },
    })
    // Each folder is recorded before and after the walk reads it; a difference marks it as unsteady.
    for (const place of [...starts, ...watched.values()]) this.#watchFolder(place)
    return { files: [...files.keys()].sort(), directories: [...directories].sort(), symlinks, gaps }
  }

  #find(written: string, saltenv: string): (TreeFile & Place) | undefined {
    const path = treePath(written)
    const folders = this.#folders(saltenv)
    // With its slash, a path would stand for a listing.
    if (path === undefined || path === '.' || path.endsWith('/')) return undefined
    const found = findFile(folders, path, (root) => this.recorder.file(join(root.path, path), ABSENT))
    if (found !== undefined && 'reason' in found) throw gapError(found, saltenv)
    return found && { ...found, path: join(found.root.path, path) }
  }

  #folders(saltenv: string): Folder[] {
    const { pins, tree } = this
    this.recorder.root({ tree, saltenv, layout: layoutOf(pins, tree, saltenv) })
    return foldersOf(pins, tree, saltenv)
  }

  /** A folder's listing covers its plain files, but not what its links lead to. True if `place` is a folder or a link. */
  #watchEntry(place: Place): boolean {
    const { path, realPath } = place
    const own = ifPresent(() => lstatSync(realPath))
    if (own?.isSymbolicLink()) {
      this.#record(path, () => {
        const target = ifPresent(() => statSync(realPath))
        if (target === undefined) return DANGLING
        return target.isFile() ? hashFile(realPath, target.size) : ABSENT
      })
    } else if (!own?.isDirectory()) return false
    this.#watchFolder(place)
    return true
  }

  #watchFolder({ path, realPath }: Place): void {
    this.#record(join(path, '/'), () => folderVersion(readdirSync(realPath, { withFileTypes: true })))
  }

  #record(path: string, version: () => string): void {
    try {
      this.recorder.file(path, ifPresent(version) ?? ABSENT)
    } catch (error) {
      if (!isSystemError(error)) throw error
      this.recorder.file(path, UNREADABLE)
    }
  }
}

function below(folder: Place, path: string): Place {
  return { path: join(folder.path, path), realPath: join(folder.realPath, path) }
}
