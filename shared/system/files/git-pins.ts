export const REF_TYPES = ['branch', 'tag', 'sha'] as const
export type RefType = (typeof REF_TYPES)[number]

interface Remote {
  /** Its name, or its address without credentials. */
  readonly label: string
  /** With no credentials. */
  readonly url: string
  /** The id of the mirror that it is read from. Remotes with one address and the same refspecs share one. */
  readonly mirror: string
  readonly base: string
  readonly root: string
  readonly mountpoint: string
  readonly fallback?: string
  readonly allSaltenvs?: string
}

export interface SaltenvSettings {
  readonly ref?: string
  readonly root?: string
  readonly mountpoint?: string
}

export interface GitfsRemote extends Remote {
  readonly refTypes: readonly RefType[]
  readonly whitelist: readonly string[]
  readonly blacklist: readonly string[]
  /** Whether branches and tags are environments under their own names. */
  readonly mapsRefs: boolean
  readonly saltenvs: readonly (readonly [string, SaltenvSettings])[]
}

export interface PillarRemote extends Remote {
  /** The entry as Salt's runner names it: the branch, and the address. */
  readonly id: string
  /** `__env__` stands for the environment that is asked for. */
  readonly branch: string
  readonly env?: string
}

/** What the configuration says about git, less the credentials. */
export interface GitLayout {
  /** Holds the mirrors. */
  readonly folder: string
  readonly gitfs: readonly GitfsRemote[]
  /** Whether `gitfs` comes before `roots` in `fileserver_backend`. */
  readonly isBeforeRoots: boolean
  /** The remotes of each `git` entry of `ext_pillar`, by its position there. */
  readonly pillar: Readonly<Record<number, readonly PillarRemote[]>>
  readonly pillarIncludes: boolean
}

/** Commits by `branch/NAME` and `tag/NAME`. A rollback adds `sha/NAME`. */
export type Refs = Readonly<Record<string, string>>

/** Where all branches and tags were at one moment. It means the same to each master of a cluster. */
export interface Snapshot {
  /** Equal just when the rest is. */
  readonly name: string
  /** By mirror. For one that has never been fetched, why not. */
  readonly mirrors: Readonly<Record<string, Refs | string>>
  /** The environment that `revision=` has moved to an earlier commit. */
  readonly rolledBack?: string
}

/** The part of a revision that comes from git. It is plain data. */
export interface GitPins {
  readonly layout: GitLayout
  readonly snapshot: Snapshot
}

/** A commit that a run read, as its report records it. */
export interface Commit {
  readonly tree: 'states' | 'pillar'
  readonly environment: string
  readonly remote: string
  readonly commit: string
}
