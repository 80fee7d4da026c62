import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { Tops } from '../../../shared/protocol/messages.ts'
import type { GitPins, Snapshot } from '../../../shared/system/files/git-pins.ts'
import { matchesOf, type Pins } from '../../../shared/system/files/pins.ts'
import { type Revision, withGit } from '../../../shared/system/files/revision.ts'
import { commitsOf, gitEnvironments, type Mount, stateMounts } from '../../../shared/system/git/environments.ts'
import { rollBack } from '../../../shared/system/git/stand-in.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { GitContents } from './git-contents.ts'
import { type GitListing, locationIn } from './git-listing.ts'
import type { GitMirrors } from './git-mirrors.ts'
import { GitTops } from './git-tops.ts'
import { Leases, type Records } from './leases.ts'
import type { Piece, PinRequest, RevisionBackend, ServedRevision } from './revisions.ts'

interface Parts {
  readonly contents: GitContents
  readonly tops: GitTops
}

export interface GitBackendSetup {
  readonly folders: RevisionBackend
  readonly mirrors: GitMirrors
  readonly store: Records
  /** The path of the top file. */
  readonly topFile: string
  readonly log: Logger
}

const MAX_SNAPSHOTS_IN_MEMORY = 32

/** Revisions that have commits beside their folders. A name is that of the folders' revision, a dot, and the snapshot's. */
export class GitBackend implements RevisionBackend {
  readonly #parts: Parts
  readonly #leases: Leases<Snapshot>
  readonly #loading = new Map<string, Promise<Snapshot>>()

  constructor(private readonly setup: GitBackendSetup) {
    this.#parts = { contents: new GitContents(), tops: new GitTops(setup.topFile) }
    this.#leases = new Leases(setup.store, 'git-snapshots-v1', MAX_SNAPSHOTS_IN_MEMORY)
  }

  async open(saltenvs: readonly string[] | 'all', snapshot?: string): Promise<ServedRevision> {
    const git = await this.pinsOf(snapshot)
    return new GitRevision(await this.setup.folders.open(saltenvs), git, this.#parts)
  }

  /** A name from before git was configured has no dot. */
  async find(name: string): Promise<ServedRevision> {
    const [folders = '', snapshot] = name.split('.')
    return new GitRevision(await this.setup.folders.find(folders), await this.pinsOf(snapshot), this.#parts)
  }

  async pin({ snapshot: name, rollback, lastUse }: PinRequest): Promise<string | undefined> {
    if (name === undefined && rollback === undefined && this.setup.mirrors.settled === undefined) return undefined
    const git = await this.pinsOf(name)
    const { snapshot } = rollback === undefined ? git : await rollBack(git, rollback.revision, rollback.saltenv)
    await this.keep(snapshot, lastUse)
    return snapshot.name
  }

  /** Resolves once any master can open the snapshot. */
  keep(snapshot: Snapshot, lastUse?: number): Promise<void> {
    return this.#leases.renew(snapshot, lastUse)
  }

  /** The latest, unless a snapshot is named. */
  async pinsOf(name: string | undefined): Promise<GitPins> {
    const { mirrors } = this.setup
    if (name === undefined || name === mirrors.settled?.name) return mirrors.latest()
    return { layout: mirrors.settings.layout, snapshot: await (this.#loading.get(name) ?? this.#load(name)) }
  }

  renew(revision: ServedRevision): void {
    if (!(revision instanceof GitRevision)) return
    this.setup.folders.renew(revision.folders)
    this.keep(revision.git.snapshot).catch((error: unknown) =>
      this.setup.log.debug(`cannot store a run's commits: ${messageOf(error)}`),
    )
  }

  faults(): Promise<string[]> {
    return this.setup.folders.faults()
  }

  async close(): Promise<void> {
    await Promise.all([this.setup.folders.close(), this.setup.mirrors.close(), this.#parts.contents.close()])
  }

  #load(name: string): Snapshot | Promise<Snapshot> {
    const kept = this.#leases.kept(name)
    if (kept !== undefined) return kept
    const loading = this.#leases.find(name).then(async (snapshot) => {
      if (snapshot === undefined)
        throw new BrineError('not_found', 'the commits that this job began with are no longer known. Run it again')
      await this.setup.mirrors.obtain(snapshot)
      return snapshot
    })
    this.#loading.set(name, loading)
    return loading.finally(() => this.#loading.delete(name))
  }
}

class GitRevision implements ServedRevision {
  readonly name: string
  readonly pins: Pins
  readonly isPinned: boolean
  readonly takenAt: number
  readonly latestPins: Revision['latestPins']
  readonly hasSameStates: Revision['hasSameStates']

  constructor(
    readonly folders: ServedRevision,
    readonly git: GitPins,
    private readonly parts: Parts,
  ) {
    const revision = withGit(folders, git)
    this.name = `${folders.name}.${git.snapshot.name}`
    this.pins = revision.pins
    this.isPinned = revision.isPinned
    this.takenAt = revision.takenAt
    this.latestPins = revision.latestPins
    this.hasSameStates = revision.hasSameStates
  }

  get environments(): readonly string[] {
    return [...new Set([...this.folders.environments, ...gitEnvironments(this.git)])]
  }

  /** None for gitfs, because it is the answer about a manifest that gives a run the commits for its report. */
  digests(): [string, string][] {
    return this.#hasGitfs() ? [] : this.folders.digests()
  }

  /** `base` is left out, so that each highstate lists it and records its commit. */
  async tops(): Promise<Tops | undefined> {
    if (!this.#hasGitfs()) return undefined
    const branches = () => [...gitEnvironments(this.git)].filter((name) => name !== 'base')
    const { path, groups } = await this.parts.tops.of(this.git, branches)
    if (this.pins.roots.every(({ tree, environment }) => tree !== 'file_roots' || environment === 'base'))
      return { path, groups }
    const inGitAlone = (saltenv: string): boolean => !this.#hasFolders(saltenv)
    return { path, groups: groups.map(({ file, saltenvs }) => ({ file, saltenvs: saltenvs.filter(inGitAlone) })) }
  }

  async manifest(saltenv: string): ReturnType<ServedRevision['manifest']> {
    const mounts = await stateMounts(this.git, saltenv)
    if (mounts.length === 0) return this.folders.manifest(saltenv)
    const own = this.#hasFolders(saltenv) ? await this.folders.manifest(saltenv) : undefined
    const { digest, manifest } = await this.#list(mounts, own)
    return { digest, manifest, refusal: own?.refusal, commits: commitsOf('states', saltenv, mounts) }
  }

  async pieces(saltenv: string, wanted: readonly Piece[]): Promise<(Uint8Array | null)[]> {
    const mounts = await stateMounts(this.git, saltenv)
    if (mounts.length === 0) return this.folders.pieces(saltenv, wanted)
    const top = await this.parts.tops.in(mounts).catch(() => undefined)
    const isTop = ({ hash }: Piece): boolean => hash === top?.hash
    const listing = wanted.every(isTop) ? undefined : await this.#list(mounts)
    const locations = wanted.map((piece) => (isTop(piece) ? top : listing && locationIn(listing, piece.hash)))
    const others = wanted.filter((_piece, index) => locations[index] === undefined)
    const fromFolders = others.length > 0 && this.#hasFolders(saltenv) ? await this.folders.pieces(saltenv, others) : []
    return Promise.all(
      wanted.map((piece, index) => {
        const location = locations[index]
        return location === undefined ? (fromFolders.shift() ?? null) : this.parts.contents.piece(location, piece)
      }),
    )
  }

  #list(mounts: readonly Mount[], folders?: { digest: string; manifest: Uint8Array }): Promise<GitListing> {
    const request = { mounts, folders: folders?.manifest, isBeforeRoots: this.git.layout.isBeforeRoots }
    return this.parts.contents.listing(request, folders?.digest)
  }

  #hasGitfs(): boolean {
    return this.git.layout.gitfs.length > 0
  }

  #hasFolders(saltenv: string): boolean {
    return matchesOf(this.pins, 'file_roots', saltenv).length > 0
  }
}
