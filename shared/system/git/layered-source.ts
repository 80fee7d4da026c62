import { remember } from '../../base/collections/remember.ts'
import type { FileEntry, FileSource, Gap, Listing } from '../files/file-source.ts'
import type { GitPins } from '../files/git-pins.ts'
import type { Blob } from './commit-files.ts'
import { gitEnvironments, type Mount, mountsOf, type PillarPlace, type View } from './environments.ts'
import { below, entryOf, keptListing, listingVersion, lookUp, mergeListings, requireNoGap } from './git-tree.ts'
import { extractBlob, readBlob } from './objects.ts'

/** What was found at a path in git. It holds for every commit in which that file, or that folder's names, are the same. */
export interface BlobReading {
  readonly view: View
  readonly path: string
  readonly isListing: boolean
  readonly version: string
}

interface Layering {
  /** For a git pillar, whose files are the same whatever environment is asked for. */
  readonly place?: PillarPlace
  onReading?(reading: BlobReading): void
}

/** Files from folders and from git, in the order of `fileserver_backend`. */
export class LayeredSource implements FileSource {
  readonly #mounts = new Map<string, Promise<Mount[]>>()

  constructor(
    private readonly folders: FileSource,
    private readonly git: GitPins,
    private readonly layering: Layering = {},
  ) {}

  async environments(): Promise<readonly string[]> {
    return [...new Set([...(await this.folders.environments()), ...gitEnvironments(this.git)])]
  }

  async list(saltenv: string): Promise<Listing> {
    return this.addListing(await this.folders.list(saltenv), '', saltenv)
  }

  /** Adds what git has below `folder` to a listing whose paths are relative to that. */
  async addListing(listing: Listing, folder: string, saltenv: string): Promise<Listing> {
    const listed = await keptListing(await this.mounts(saltenv), folder)
    const view = this.#view(saltenv)
    this.layering.onReading?.({ view, path: folder, isListing: true, version: listingVersion(listed) })
    return mergeListings(listing, below(listed, folder), this.git.layout.isBeforeRoots)
  }

  stat(path: string, saltenv: string): Promise<FileEntry | undefined> {
    return this.#first(path, saltenv, entryOf, () => this.folders.stat(path, saltenv))
  }

  read(path: string, saltenv: string): Promise<Uint8Array | undefined> {
    const read = ({ repository, id }: Blob): Promise<Uint8Array> => readBlob(repository, id)
    return this.#first(path, saltenv, read, () => this.folders.read(path, saltenv))
  }

  localPath(path: string, saltenv: string): Promise<string | undefined> {
    const extract = ({ repository, id }: Blob) => extractBlob(repository, id)
    return this.#first(path, saltenv, extract, () => this.folders.localPath(path, saltenv))
  }

  /** Stands for a file's contents: git's id for it, which takes no reading, or the hash of a file in a folder. */
  blobId(path: string, saltenv: string): Promise<string | undefined> {
    const fromFolders = async () => (await this.folders.stat(path, saltenv))?.hash
    return this.#first(path, saltenv, async ({ id }) => id, fromFolders)
  }

  mounts(saltenv: string): Promise<Mount[]> {
    return remember(this.#mounts, saltenv, () => mountsOf(this.git, this.#view(saltenv)))
  }

  async #first<T>(
    path: string,
    saltenv: string,
    use: (blob: Blob) => Promise<T>,
    fromFolders: () => Promise<T | undefined>,
  ): Promise<T | undefined> {
    const mounts = await this.mounts(saltenv)
    const fromGit = async (): Promise<T | undefined> => {
      const found = await lookUp(mounts, path)
      this.layering.onReading?.({ view: this.#view(saltenv), path, isListing: false, version: versionOf(found) })
      const blob = requireNoGap(found, saltenv)
      return blob && use(blob)
    }
    return this.git.layout.isBeforeRoots ? ((await fromGit()) ?? fromFolders()) : ((await fromFolders()) ?? fromGit())
  }

  #view(saltenv: string): View {
    return this.layering.place ?? { saltenv }
  }
}

/** Whether a reading would be the same under other commits. */
export async function stillHolds({ view, path, isListing, version }: BlobReading, git: GitPins): Promise<boolean> {
  const mounts = await mountsOf(git, view)
  return (
    version === (isListing ? listingVersion(await keptListing(mounts, path)) : versionOf(await lookUp(mounts, path)))
  )
}

function versionOf(found: Blob | Gap | undefined): string {
  if (found === undefined) return 'absent'
  return 'reason' in found ? found.reason : `${found.id} ${found.mode}`
}
