import { remember } from '../../base/collections/remember.ts'
import { BrineError } from '../../base/errors/brine-error.ts'
import type { FileEntry, FileSource, Listing } from '../files/file-source.ts'
import type { GitPins } from '../files/git-pins.ts'
import type { TreeOptions } from '../files/pins.ts'
import { type Revision, withGit } from '../files/revision.ts'
import { RootsSource } from '../files/roots.ts'
import { LayeredSource } from './layered-source.ts'
import { rollBack } from './stand-in.ts'

interface Opened {
  readonly git: GitPins | undefined
  readonly files: RootsSource | LayeredSource
  readonly listings: Map<string, Promise<Listing>>
}

/** One revision of the trees on this machine, from folders and from git. */
export class TreeSource implements FileSource {
  readonly #roots: RootsSource
  #opened: Promise<Opened> | undefined

  /** `pinGit` is called once, when the trees are first used. It gives undefined where nothing comes from git. */
  constructor(
    options: TreeOptions,
    private readonly pinGit: () => Promise<GitPins | undefined>,
  ) {
    this.#roots = new RootsSource(options.file_roots, options)
  }

  async revision(saltenvs: readonly string[] = []): Promise<Revision> {
    const { git } = await this.#open()
    return withGit(await this.#roots.revision(saltenvs), git)
  }

  async begin(saltenv: string): Promise<void> {
    await this.revision([saltenv])
  }

  async rollBack(revision: string, saltenv: string): Promise<void> {
    const { git } = await this.#open()
    if (git === undefined) throw new BrineError('invalid', 'revision= needs trees that come from git')
    this.#opened = Promise.resolve(this.#over(await rollBack(git, revision, saltenv)))
  }

  async hasBranches(): Promise<boolean> {
    return Boolean((await this.#open()).git?.layout.gitfs.length)
  }

  async environments(): Promise<readonly string[]> {
    return (await this.#open()).files.environments()
  }

  async list(saltenv: string): Promise<Listing> {
    const { files, listings } = await this.#open()
    return remember(listings, saltenv, () => files.list(saltenv))
  }

  async stat(path: string, saltenv: string): Promise<FileEntry | undefined> {
    return (await this.#open()).files.stat(path, saltenv)
  }

  async read(path: string, saltenv: string): Promise<Uint8Array | undefined> {
    return (await this.#open()).files.read(path, saltenv)
  }

  async localPath(path: string, saltenv: string): Promise<string | undefined> {
    return (await this.#open()).files.localPath(path, saltenv)
  }

  /** Stands for a file's contents: git's id for it, which takes no reading, or the hash of a file in a folder. */
  async blobId(path: string, saltenv: string): Promise<string | undefined> {
    const { files } = await this.#open()
    return files instanceof LayeredSource ? files.blobId(path, saltenv) : (await files.stat(path, saltenv))?.hash
  }

  #open(): Promise<Opened> {
    this.#opened ??= this.pinGit().then((git) => this.#over(git))
    return this.#opened
  }

  #over(git: GitPins | undefined): Opened {
    const files = git?.layout.gitfs.length ? new LayeredSource(this.#roots, git) : this.#roots
    return { git, files, listings: new Map() }
  }
}
