import { LRUCache } from 'lru-cache'
import { remember } from '../../../shared/base/collections/remember.ts'
import { callsStateFunction } from '../../../shared/protocol/compound.ts'
import { unpack } from '../../../shared/protocol/frames.ts'
import type { Manifest, Tops } from '../../../shared/protocol/messages.ts'
import type { FileEntry, Listing } from '../../../shared/system/files/file-source.ts'
import { requireMissing } from '../../../shared/system/files/gaps.ts'
import type { Commit } from '../../../shared/system/files/git-pins.ts'
import { changedError, requireRolledBack } from '../../../shared/system/files/revision.ts'
import type { ServedRevision } from '../../core/trees/revisions.ts'
import type { MinionServices } from '../services.ts'
import type { Deliveries, RunningJob } from './deliveries.ts'

/** A connection that belongs to no job takes a new revision after it has been silent for this long. */
const IDLE_MS = 10_000
const MAX_INDEXED_FILES = 500_000
/** A minion can name any number of environments. */
const MAX_ENVIRONMENTS_HELD = 256

/** Who asks. It is the same object for all requests of one minion on one connection. */
export interface Sender {
  /** Empty for a minion of protocol 2, which asks for files without a name. */
  readonly id: string
}

interface Index extends Listing {
  readonly entries: ReadonlyMap<string, FileEntry>
}

interface Pin {
  readonly tree: Promise<Tree>
  readonly job: RunningJob | undefined
  usedAt: number
}

/**
 * Chooses the revision that a request is answered from. No request names its job, but each process of a minion has
 * connections of its own. So a connection stays on the revision that it began with, and while a minion's newest job is a
 * state function, its new connections share that job's.
 */
export class Trees {
  readonly #ofJobs = new WeakMap<RunningJob, Promise<Tree>>()
  readonly #ofConnections = new WeakMap<Sender, Pin>()
  /** By the digest of the manifest, so that all minions share one. */
  readonly #indexes = new LRUCache<string, Index>({
    maxSize: MAX_INDEXED_FILES,
    sizeCalculation: ({ files }) => Math.min(files.length + 1, MAX_INDEXED_FILES),
  })

  constructor(
    private readonly files: MinionServices['files'],
    private readonly deliveries: Pick<Deliveries, 'newestOf' | 'running'>,
  ) {}

  of(sender: Sender): Promise<Tree> {
    const now = performance.now()
    let pin = this.#ofConnections.get(sender)
    if (pin === undefined || (pin.job === undefined ? now - pin.usedAt > IDLE_MS : pin.job.hasEnded)) {
      const job = this.#stateJobOf(sender.id)
      pin = { job, usedAt: now, tree: job === undefined ? this.#open(undefined) : this.#ofJob(job) }
      this.#ofConnections.set(sender, pin)
      pin.tree.catch(() => this.#ofConnections.delete(sender))
    }
    pin.usedAt = now
    return pin.tree
  }

  /** The name of the revision to render a minion's pillar from. Undefined for the trees as they are. */
  async forPillar(id: string, saltenv: string | undefined): Promise<string | undefined> {
    const job = this.#stateJobOf(id)
    const tree = job && (await this.#ofJob(job))
    // Salt ignores `revision=`, so this is where a rollback of the wrong environment shows.
    if (tree?.rolledBack !== undefined && saltenv !== undefined) requireRolledBack(tree.rolledBack, saltenv)
    return tree?.name
  }

  /** Notes, for its report, what the pillar of a minion's state run came from. */
  async notePillar(id: string, commits: readonly Commit[]): Promise<void> {
    const job = this.#stateJobOf(id)
    if (job !== undefined) (await this.#ofJob(job)).note(commits)
  }

  /** Those that a state run has read through this master. */
  async commitsOf(id: string, jid: string): Promise<Commit[]> {
    const job = this.deliveries.running(id, jid)
    const tree = job && (await this.#ofJobs.get(job)?.catch(() => undefined))
    return tree?.commits ?? []
  }

  #stateJobOf(id: string): RunningJob | undefined {
    const job = this.deliveries.newestOf(id)
    return job !== undefined && callsStateFunction(job.fun) ? job : undefined
  }

  #ofJob(job: RunningJob): Promise<Tree> {
    let tree = this.#ofJobs.get(job)
    if (tree === undefined) {
      tree = this.#open(job.jid)
      this.#ofJobs.set(job, tree)
      tree.catch(() => this.#ofJobs.delete(job))
    }
    return tree
  }

  /** A state run looks for a top file in every environment, so all are listed. */
  async #open(jid: string | undefined): Promise<Tree> {
    const { revision: name, tops } = await this.files.begin({ all: true, jid })
    return new Tree(name, await this.files.revision(name), this.#indexes, tops)
  }
}

/** One revision of the state tree, by path. Paths are a minion's text: they are looked up, never joined to a folder. */
export class Tree {
  readonly #held = new Map<string, Promise<Index>>()
  readonly #commits = new Map<string, Commit>()

  constructor(
    readonly name: string,
    private readonly revision: ServedRevision,
    private readonly indexes: LRUCache<string, Index>,
    private readonly tops: Tops | undefined,
  ) {}

  get rolledBack(): string | undefined {
    return this.revision.pins.git?.snapshot.rolledBack
  }

  get commits(): Commit[] {
    return [...this.#commits.values()]
  }

  note(commits: readonly Commit[]): void {
    if (this.#commits.size > MAX_ENVIRONMENTS_HELD) return
    for (const commit of commits) this.#commits.set(JSON.stringify(commit), commit)
  }

  get environments(): readonly string[] {
    return this.revision.environments
  }

  list(saltenv: string): Promise<Index> {
    if (this.#held.size > MAX_ENVIRONMENTS_HELD) this.#held.clear()
    return remember(this.#held, saltenv, () => this.#index(saltenv))
  }

  async stat(path: string, saltenv: string): Promise<FileEntry | undefined> {
    const top = this.tops?.path === path && this.tops.groups.find(({ saltenvs }) => saltenvs.includes(saltenv))
    if (top) return top.file
    const { entries, gaps = [] } = await this.list(saltenv)
    const entry = entries.get(path)
    if (entry === undefined) requireMissing(gaps, path, saltenv)
    return entry
  }

  /** Throws if the file can no longer be served as it was listed. */
  async read(
    path: string,
    saltenv: string,
    piece: { hash: string; offset: number; length: number },
  ): Promise<Uint8Array> {
    const [bytes] = await this.revision.pieces(saltenv, [piece])
    if (bytes?.length !== piece.length) throw changedError(`salt://${path}`)
    return bytes
  }

  async #index(saltenv: string): Promise<Index> {
    const { digest, manifest, commits = [] } = await this.revision.manifest(saltenv)
    this.note(commits)
    const index = this.indexes.get(digest) ?? indexOf(unpack(manifest) as Manifest)
    this.indexes.set(digest, index)
    return index
  }
}

function indexOf({ files, directories, symlinks, gaps }: Manifest): Index {
  const entries = new Map(files.map(([path, hash, size, mode]) => [path, { hash, size, mode }]))
  return { entries, files: [...entries.keys()], directories, symlinks: new Map(symlinks), gaps }
}
