export interface FileEntry {
  /** SHA-256 of the contents, in hex. */
  readonly hash: string
  readonly size: number
  /** Permission bits. */
  readonly mode: number
}

/** A place in a tree that could not be read. It may hold anything, so it never counts as missing or empty. */
export interface Gap {
  /** Empty for the whole environment. */
  readonly path: string
  readonly reason: string
  /** It is a link that could not be followed, and can still be copied as a link. */
  readonly isLink: boolean
  /** The environment was too large to list. Its top file alone was looked for. */
  readonly isTooLarge?: boolean
}

/** Paths are relative to the roots, with no `salt://`, and sorted. */
export interface Listing {
  readonly files: readonly string[]
  readonly directories: readonly string[]
  /** Link to target, as written. A link that leads to a file inside the roots is in `files` too. */
  readonly symlinks: ReadonlyMap<string, string>
  /** Whoever acts on what a listing lacks must first call `requireListed`. */
  readonly gaps?: readonly Gap[]
}

/**
 * The tree behind `salt://`: a master's file server, or local roots. One source serves one run from one revision, which
 * it takes when it is first used. A missing file is undefined, and an environment that is not configured has no files.
 * What cannot be read, or is no longer as the revision has it, is an error.
 */
export interface FileSource {
  /** Takes the revision now, if none is taken yet, for a run that will read this environment. */
  begin?(saltenv: string): Promise<void>
  /** For `revision=`: throws unless this environment is read at those earlier commits from now on. */
  rollBack?(revision: string, saltenv: string): Promise<void>
  /** Whether some environments are branches in git, which anyone who may push can add to. */
  hasBranches?(): Promise<boolean>
  environments(): Promise<readonly string[]>
  list(saltenv: string): Promise<Listing>
  stat(path: string, saltenv: string): Promise<FileEntry | undefined>
  read(path: string, saltenv: string): Promise<Uint8Array | undefined>
  /** Where a copy is on this machine, for streaming a large file. It must not be written to. */
  localPath(path: string, saltenv: string): Promise<string | undefined>
  /** For a source that keeps copies: where that of this file is, if it has been fetched. It may be removed. */
  cachedPath?(path: string, saltenv: string): Promise<string | undefined>
}
