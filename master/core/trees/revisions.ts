import type { Answer, Body } from '../../../shared/protocol/messages.ts'
import type { Commit } from '../../../shared/system/files/git-pins.ts'
import type { Revision } from '../../../shared/system/files/revision.ts'

export type Piece = Body<'files'>['wanted'][number]

/** A revision as a master serves it. Every transport reads files and pillar through one. */
export interface ServedRevision extends Revision {
  /** Any master of the cluster can find the revision by this, after a restart too. Only the back end reads it. */
  readonly name: string
  readonly environments: readonly string[]
  /** The digests of the manifests that it has at hand, by environment. */
  digests(): [string, string][]
  /** A packed `Manifest`. Throws if the environment cannot be read, or can no longer be given as it was. */
  manifest(saltenv: string): Promise<
    Required<Pick<Answer<'manifest'>, 'digest' | 'manifest'>> & {
      readonly refusal?: Error
      readonly commits?: readonly Commit[]
    }
  >
  /** The top files of git's branches, so that a highstate need list only those that it takes states from. */
  tops?(): Promise<Answer<'revision'>['tops']>
  /** Null for contents that are no longer available. */
  pieces(saltenv: string, wanted: readonly Piece[]): Promise<(Uint8Array | null)[]>
}

/** What a job asks of its commits. */
export interface PinRequest {
  /** That of the orchestration which sends it. The latest if left out. */
  readonly snapshot?: string
  readonly rollback?: { readonly revision: string; readonly saltenv: string }
  /** When the job's last minion may begin. */
  readonly lastUse: number
}

/** Where revisions come from: the seam between a master and the place where its trees are kept. */
export interface RevisionBackend {
  /** Reflects every change made before the call. `saltenvs` are those that the run is known to need. */
  open(saltenvs: readonly string[] | 'all', snapshot?: string): Promise<ServedRevision>
  /** Only where trees come from git. Gives a `snapshot` that every master can open, unless it is too early to have one. */
  pin?(request: PinRequest): Promise<string | undefined>
  /** The name comes from a minion, and is not trusted. */
  find(name: string): Promise<ServedRevision>
  /** Starts a revision's lease again. Never call it on the strength of a name that a minion sent. */
  renew(revision: ServedRevision): void
  /** What cannot be read, each as a sentence. It is cheap: within the roots, it goes by the last listing. */
  faults(): Promise<string[]>
  close(): Promise<void>
}
