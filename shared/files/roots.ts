import { readFileSync, type Stats, statSync } from 'node:fs'
import { join } from 'node:path'
import { remember } from '../collections/remember.ts'
import { ifPresent } from '../errors/brine-error.ts'
import type { FileEntry, FileSource, Listing } from './file-source.ts'
import { environmentsOf, foldersOf, hashFile, type Roots, treePath, walkTree } from './tree.ts'

interface Found {
  readonly location: string
  readonly stats: Stats
  entry?: FileEntry
}

/** A tree in local folders. It looks only at the files that are asked for, with blocking calls, which are the fastest. */
export class RootsSource implements FileSource {
  readonly #folders = new Map<string, readonly string[]>()
  readonly #listings = new Map<string, Listing>()
  readonly #found = new Map<string, Found | undefined>()

  constructor(private readonly roots: Roots) {}

  async environments(): Promise<readonly string[]> {
    return environmentsOf(this.roots)
  }

  async list(saltenv: string): Promise<Listing> {
    return remember(this.#listings, saltenv, () => {
      const { files, directories, symlinks } = walkTree(this.#foldersOf(saltenv))
      return { files: [...files.keys()].sort(), directories: [...directories].sort(), symlinks }
    })
  }

  async stat(path: string, saltenv: string): Promise<FileEntry | undefined> {
    const found = this.#find(path, saltenv)
    if (found === undefined) return undefined
    const { size, mode } = found.stats
    found.entry ??= { hash: hashFile(found.location, size), size, mode: mode & 0o7777 }
    return found.entry
  }

  async read(path: string, saltenv: string): Promise<Uint8Array | undefined> {
    const found = this.#find(path, saltenv)
    return found && readFileSync(found.location)
  }

  async localPath(path: string, saltenv: string): Promise<string | undefined> {
    return this.#find(path, saltenv)?.location
  }

  #foldersOf(saltenv: string): readonly string[] {
    return remember(this.#folders, saltenv, () => foldersOf(this.roots, saltenv))
  }

  #find(path: string, saltenv: string): Found | undefined {
    return remember(this.#found, `${saltenv}\0${path}`, () => {
      const relative = treePath(path)
      if (relative === undefined) return undefined
      for (const folder of this.#foldersOf(saltenv)) {
        const location = join(folder, relative)
        const stats = ifPresent(() => statSync(location, { throwIfNoEntry: false }))
        if (stats?.isFile()) return { location, stats }
      }
      return undefined
    })
  }
}
