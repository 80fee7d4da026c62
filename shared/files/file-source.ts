export interface FileEntry {
  /** SHA-256 of the contents, in hex. */
  readonly hash: string
  readonly size: number
  /** Permission bits. */
  readonly mode: number
}

/** Paths are relative to the roots, with no `salt://`, and sorted. */
export interface Listing {
  readonly files: readonly string[]
  readonly directories: readonly string[]
  /** Link to target, as written. A link that leads to a file inside the roots is in `files` too. */
  readonly symlinks: ReadonlyMap<string, string>
}

/**
 * The tree behind `salt://`: a master's file server, or local roots. One source serves one run, and remembers what it
 * has seen, so asking twice is cheap. A missing file is undefined; a missing environment has no files.
 */
export interface FileSource {
  environments(): Promise<readonly string[]>
  list(saltenv: string): Promise<Listing>
  stat(path: string, saltenv: string): Promise<FileEntry | undefined>
  read(path: string, saltenv: string): Promise<Uint8Array | undefined>
  /** Where a copy is on this machine, for streaming a large file. It must not be written to. */
  localPath(path: string, saltenv: string): Promise<string | undefined>
}
