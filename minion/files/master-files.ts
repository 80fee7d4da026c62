import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { Answer, Body, Tops } from '../../shared/protocol/messages.ts'
import type { FileEntry, FileSource, Listing } from '../../shared/system/files/file-source.ts'
import { requireListed, requireMissing } from '../../shared/system/files/gaps.ts'
import type { Commit } from '../../shared/system/files/git-pins.ts'
import { changedError, requireRolledBack } from '../../shared/system/files/revision.ts'
import { treePath } from '../../shared/system/files/tree.ts'
import { timeSince, trace } from '../../shared/system/log/trace.ts'
import type { Channel } from '../link/channel.ts'
import { ContentCache } from './content-cache.ts'
import { Manifests } from './manifests.ts'
import { PieceFetcher } from './piece-fetcher.ts'

const HASH = /^[\da-f]{64}$/

interface Environment {
  readonly listing: Required<Listing>
  readonly entries: ReadonlyMap<string, FileEntry>
}

/** One revision of a master's tree, for one run: a manifest for each environment, then the contents that the cache lacks. */
export class MasterFiles implements FileSource {
  readonly #cache: ContentCache
  readonly #manifests: Manifests
  readonly #environments = new Map<string, Promise<Environment>>()
  readonly #fetchers = new Map<string, PieceFetcher>()
  /** By hash: whether the cache got those contents. */
  readonly #obtained = new Map<string, Promise<boolean>>()
  readonly #commits = new Map<string, Commit>()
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

  /** The master has resolved the revision for the job, so this only checks that it moved the right environment. */
  async rollBack(_revision: string, saltenv: string): Promise<void> {
    const { rolledBack } = await this.#take({ saltenv })
    if (rolledBack === undefined)
      throw new BrineError('denied', 'revision= is only for a job that is sent from a master with trees in git')
    requireRolledBack(rolledBack, saltenv)
  }

  async hasBranches(): Promise<boolean> {
    return Boolean((await this.#take({ all: true })).tops)
  }

  /** Those that the run has read, for its report. */
  get commits(): Commit[] {
    return [...this.#commits.values()]
  }

  noteCommits(commits: readonly Commit[]): void {
    for (const commit of commits) this.#commits.set(JSON.stringify(commit), commit)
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
    const top = await this.#top(written, saltenv)
    if (top !== undefined) return top.file ?? undefined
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
    const { revision } = await this.#take({ saltenv })
    const fetcher = remember(this.#fetchers, saltenv, () => new PieceFetcher(this.channel, saltenv, revision))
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

  /** What the revision itself says of a branch's top file, which spares listing a branch that the run takes nothing from. */
  async #top(path: string, saltenv: string): Promise<Tops['groups'][number] | undefined> {
    const { tops } = await this.#take({ saltenv })
    const group = tops?.path === path ? tops.groups.find(({ saltenvs }) => saltenvs.includes(saltenv)) : undefined
    return group?.file && !HASH.test(group.file.hash) ? undefined : group
  }

  /** The first call says what the master should list at once. */
  #take(needs: Omit<Body<'revision'>, 'jid'>): Promise<Answer<'revision'>> {
    this.#revision ??= this.channel.request('revision', { ...needs, jid: this.jid })
    return this.#revision
  }

  #environment(saltenv: string): Promise<Environment> {
    return remember(this.#environments, saltenv, async () => {
      const taken = await this.#take({ saltenv })
      const { manifest, changed, commits } = await this.#manifests.fetch(saltenv, taken)
      this.noteCommits(commits)
      trace(() => `revision ${taken.revision} has ${manifest.files.length} files in '${saltenv}'`)
      this.#cache.tidy(changed)
      // A hash becomes a file name, and a path may become one.
      const files = manifest.files.filter(([path, hash]) => HASH.test(hash) && treePath(path) === path)
      return {
        listing: {
          files: files.map(([path]) => path),
          directories: manifest.directories,
          symlinks: new Map(manifest.symlinks),
          gaps: manifest.gaps ?? [],
        },
        entries: new Map(files.map(([path, hash, size, mode]) => [path, { hash, size, mode }])),
      }
    })
  }
}
