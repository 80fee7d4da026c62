import { join } from 'node:path'
import { remember } from '../../shared/collections/remember.ts'
import { BrineError } from '../../shared/errors/brine-error.ts'
import type { FileEntry, FileSource, Listing } from '../../shared/files/file-source.ts'
import { treePath } from '../../shared/files/tree.ts'
import type { Channel } from '../link/channel.ts'
import { ContentCache } from './content-cache.ts'
import { Manifests } from './manifests.ts'
import { PieceFetcher } from './piece-fetcher.ts'

interface Snapshot {
  readonly environments: readonly string[]
  readonly listing: Listing
  readonly entries: ReadonlyMap<string, FileEntry>
  readonly fetcher: PieceFetcher
  /** By hash: whether the cache now holds those contents. */
  readonly obtained: Map<string, Promise<boolean>>
}

/** How often a file may turn out to have changed between the manifest and its download. */
const MAX_ATTEMPTS = 3

/** A master's tree, for one run: one manifest for each environment, then only the contents that the cache lacks. */
export class MasterFiles implements FileSource {
  readonly #cache: ContentCache
  readonly #manifests: Manifests
  readonly #snapshots = new Map<string, Promise<Snapshot>>()

  constructor(
    private readonly channel: Channel,
    folder: string,
  ) {
    this.#cache = new ContentCache(folder)
    this.#manifests = new Manifests(channel, join(folder, 'manifests'))
  }

  async environments(): Promise<readonly string[]> {
    const [any = this.#snapshot('base')] = this.#snapshots.values()
    return (await any).environments
  }

  async list(saltenv: string): Promise<Listing> {
    return (await this.#snapshot(saltenv)).listing
  }

  async stat(path: string, saltenv: string): Promise<FileEntry | undefined> {
    return (await this.#snapshot(saltenv)).entries.get(treePath(path) ?? '')
  }

  async read(path: string, saltenv: string): Promise<Uint8Array | undefined> {
    const entry = await this.#obtain(path, saltenv)
    return entry && this.#cache.read(entry)
  }

  async localPath(path: string, saltenv: string): Promise<string | undefined> {
    const entry = await this.#obtain(path, saltenv)
    return entry && this.#cache.pathOf(entry)
  }

  async #obtain(path: string, saltenv: string): Promise<FileEntry | undefined> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const { entries, fetcher, obtained } = await this.#snapshot(saltenv)
      const entry = entries.get(treePath(path) ?? '')
      if (entry === undefined) return undefined
      const download = async (): Promise<boolean> =>
        this.#cache.holds(entry) || this.#cache.store(entry, fetcher.pieces(entry))
      if (await remember(obtained, entry.hash, download)) return entry
      this.#snapshots.delete(saltenv)
    }
    throw new BrineError('unavailable', `salt://${path} keeps changing on the master`)
  }

  #snapshot(saltenv: string): Promise<Snapshot> {
    return remember(this.#snapshots, saltenv, async () => {
      const { environments, manifest, changed } = await this.#manifests.fetch(saltenv)
      if (changed) this.#cache.keepOnly(this.#manifests.hashesInUse())
      // A hash becomes a file name, and a path may become one.
      const files = manifest.files.filter(([path, hash]) => /^[\da-f]{64}$/.test(hash) && treePath(path) === path)
      return {
        environments,
        listing: {
          files: files.map(([path]) => path),
          directories: manifest.directories,
          symlinks: new Map(manifest.symlinks),
        },
        entries: new Map(files.map(([path, hash, size, mode]) => [path, { hash, size, mode }])),
        fetcher: new PieceFetcher(this.channel, saltenv),
        obtained: new Map(),
      }
    })
  }
}
