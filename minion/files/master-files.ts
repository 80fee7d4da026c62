import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { remember } from '../../shared/base/collections/remember.ts'
import type { Answer, Body } from '../../shared/protocol/messages.ts'
import type { FileEntry, FileSource, Listing } from '../../shared/system/files/file-source.ts'
import { requireListed, requireMissing } from '../../shared/system/files/gaps.ts'
import { changedError } from '../../shared/system/files/revision.ts'
import { treePath } from '../../shared/system/files/tree.ts'
import { timeSince, trace } from '../../shared/system/log/trace.ts'
import type { Channel } from '../link/channel.ts'
import { ContentCache } from './content-cache.ts'
import { Manifests } from './manifests.ts'
import { PieceFetcher } from './piece-fetcher.ts'

interface Environment {
  readonly listing: Required<Listing>
  readonly entries: ReadonlyMap<string, FileEntry>
  readonly fetcher: PieceFetcher
}

/** One revision of a master's tree, for one run: a manifest for each environment, then the contents that the cache lacks. */
export class MasterFiles implements FileSource {
  readonly #cache: ContentCache
  readonly #manifests: Manifests
  readonly #environments = new Map<string, Promise<Environment>>()
  /** By hash: whether the cache got those contents. */
  readonly #obtained = new Map<string, Promise<boolean>>()
  #revision: Promise<Answer<'revision'>> | undefined

  constructor(
    private readonly channel: Channel,
    folder: string,
    private readonly jid?: string,
  ) {
    this.#manifests = new Manifests(channel, join(folder, 'manifests'))
    this.#cache = new ContentCache(folder, () => this.#manifests.hashesInUse())
  }

  /** Its name, for the run's pillar. */
  async revision(): Promise<string> {
    return (await this.#take({})).revision
  }

  async begin(saltenv: string): Promise<void> {
    await this.#take({ saltenv })
  }

  async environments(): Promise<readonly string[]> {
    return (await this.#take({ all: true })).environments
  }

  async list(saltenv: string): Promise<Listing> {
    const { listing } = await this.#environment(saltenv)
    requireListed(listing, '', saltenv, () => false)
    return listing
  }

  async stat(written: string, saltenv: string): Promise<FileEntry | undefined> {
    const { entries, listing } = await this.#environment(saltenv)
    const path = entries.has(written) ? written : (treePath(written) ?? '')
    const entry = entries.get(path)
    if (entry !== undefined) return entry
    requireMissing(listing.gaps, path, saltenv)
    trace(() => `salt://${path} in '${saltenv}' is missing`)
    return undefined
  }

  async read(path: string, saltenv: string): Promise<Uint8Array | undefined> {
    const entry = await this.#obtain(path, saltenv)
    return entry && this.#cache.read(entry)
  }

  async localPath(path: string, saltenv: string): Promise<string | undefined> {
    const entry = await this.#obtain(path, saltenv)
    return entry && this.#cache.pathOf(entry)
  }

  async cachedPath(path: string, saltenv: string): Promise<string | undefined> {
    const entry = await this.stat(path, saltenv)
    return entry && this.#cache.holds(entry) ? this.#cache.pathOf(entry) : undefined
  }

  async #obtain(path: string, saltenv: string): Promise<FileEntry | undefined> {
    const entry = await this.stat(path, saltenv)
    if (entry === undefined) return undefined
    const { fetcher } = await this.#environment(saltenv)
    const download = async (): Promise<boolean> => {
      if (this.#cache.holds(entry)) {
        trace(() => `salt://${path} in '${saltenv}' is in the cache`)
        return true
      }
      const startedAt = performance.now()
      const isStored = await this.#cache.store(entry, fetcher.pieces(entry))
      if (isStored)
        trace(() => `fetched salt://${path} in '${saltenv}': ${entry.size} bytes in ${timeSince(startedAt)}`)
      return isStored
    }
    // The cache may have given it up since this run last used it.
    if ((await this.#obtained.get(entry.hash)) && !existsSync(this.#cache.pathOf(entry)))
      this.#obtained.delete(entry.hash)
    if (await remember(this.#obtained, entry.hash, download)) return entry
    throw changedError(`salt://${path}`)
  }

  /** The first call says what the master should list at once. */
  #take(needs: Omit<Body<'revision'>, 'jid'>): Promise<Answer<'revision'>> {
    this.#revision ??= this.channel.request('revision', { ...needs, jid: this.jid })
    return this.#revision
  }

  #environment(saltenv: string): Promise<Environment> {
    return remember(this.#environments, saltenv, async () => {
      const taken = await this.#take({ saltenv })
      const { manifest, changed } = await this.#manifests.fetch(saltenv, taken)
      trace(() => `revision ${taken.revision} has ${manifest.files.length} files in '${saltenv}'`)
      this.#cache.tidy(changed)
      // A hash becomes a file name, and a path may become one.
      const files = manifest.files.filter(([path, hash]) => /^[\da-f]{64}$/.test(hash) && treePath(path) === path)
      return {
        listing: {
          files: files.map(([path]) => path),
          directories: manifest.directories,
          symlinks: new Map(manifest.symlinks),
          gaps: manifest.gaps ?? [],
        },
        entries: new Map(files.map(([path, hash, size, mode]) => [path, { hash, size, mode }])),
        fetcher: new PieceFetcher(this.channel, saltenv, taken.revision),
      }
    })
  }
}
