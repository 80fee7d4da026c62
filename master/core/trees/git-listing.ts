import { hash } from 'node:crypto'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import type { Manifest } from '../../../shared/protocol/messages.ts'
import type { FileEntry } from '../../../shared/system/files/file-source.ts'
import type { Blob } from '../../../shared/system/git/commit-files.ts'
import type { Mount } from '../../../shared/system/git/environments.ts'
import { entryOf, listMounts, overlay } from '../../../shared/system/git/git-tree.ts'

export interface ListRequest {
  readonly mounts: readonly Mount[]
  /** The packed manifest of the environment's folders, if it has any. */
  readonly folders?: Uint8Array
  readonly isBeforeRoots: boolean
}

/** Where some contents are in git. */
export type BlobLocation = Pick<Blob, 'repository' | 'id'> & Pick<FileEntry, 'size'>

export interface GitListing {
  readonly digest: string
  readonly manifest: Uint8Array
  /** For `locationIn`. As bytes they cost the main thread nothing to receive, and little to keep. */
  readonly locations: Uint8Array
  readonly repositories: readonly string[]
}

/** How many blobs are asked of git at a time. */
const BATCH = 1000
/** A location is a SHA-256, a blob's id padded to as long, its length, a repository's number and a size. */
const [HASH_BYTES, ID_LENGTH_AT, REPOSITORY_AT, SIZE_AT, LOCATION_BYTES] = [32, 64, 65, 67, 73]

/** Lists and hashes an environment, which is too much work for the main thread. */
export async function listEnvironment({ mounts, folders, isBeforeRoots }: ListRequest): Promise<GitListing> {
  const listed = await listMounts(mounts)
  const blobs = [...listed.files]
  const files = new Map<string, FileEntry>()
  const located = new Map<string, BlobLocation>()
  for (let start = 0; start < blobs.length; start += BATCH) {
    const hashed = blobs.slice(start, start + BATCH).map(async ([path, blob]) => {
      const entry = await entryOf(blob)
      files.set(path, entry)
      located.set(entry.hash, { repository: blob.repository, id: blob.id, size: entry.size })
    })
    await Promise.all(hashed)
  }
  const git = { ...listed, files }
  const roots = folders && filesOf(unpack(folders) as Manifest)
  const all = roots === undefined ? git : overlay(isBeforeRoots ? [git, roots] : [roots, git])
  const manifest = new Uint8Array(
    pack({
      files: [...all.files].sort(byKey).map(([path, entry]) => [path, entry.hash, entry.size, entry.mode] as const),
      directories: [...all.directories].sort(),
      symlinks: [...all.symlinks].sort(byKey),
      ...(all.gaps.length > 0 && { gaps: all.gaps }),
    } satisfies Manifest),
  )
  const repositories = mounts.map(({ repository }) => repository)
  return { digest: hash('sha256', manifest), manifest, repositories, locations: packLocations(located, repositories) }
}

export function locationIn({ locations, repositories }: GitListing, digest: string): BlobLocation | undefined {
  const table = Buffer.from(locations.buffer, locations.byteOffset, locations.length)
  const wanted = Buffer.from(digest, 'hex')
  for (let [low, high] = [0, table.length / LOCATION_BYTES]; low < high; ) {
    const middle = (low + high) >> 1
    const row = table.subarray(middle * LOCATION_BYTES)
    const order = wanted.compare(row, 0, HASH_BYTES)
    if (order < 0) high = middle
    else if (order > 0) low = middle + 1
    else {
      const id = row.toString('hex', HASH_BYTES, HASH_BYTES + row.readUInt8(ID_LENGTH_AT))
      return { repository: repositories[row.readUInt16BE(REPOSITORY_AT)] ?? '', id, size: row.readUIntBE(SIZE_AT, 6) }
    }
  }
  return undefined
}

function packLocations(located: ReadonlyMap<string, BlobLocation>, repositories: readonly string[]): Uint8Array {
  const table = Buffer.alloc(located.size * LOCATION_BYTES)
  for (const [index, [digest, { repository, id, size }]] of [...located].sort(byKey).entries()) {
    const at = index * LOCATION_BYTES
    table.write(digest + id, at, 'hex')
    table.writeUInt8(id.length / 2, at + ID_LENGTH_AT)
    table.writeUInt16BE(repositories.indexOf(repository), at + REPOSITORY_AT)
    table.writeUIntBE(size, at + SIZE_AT, 6)
  }
  return table
}

function filesOf({ files, ...rest }: Manifest) {
  return { ...rest, files: new Map(files.map(([path, digest, size, mode]) => [path, { hash: digest, size, mode }])) }
}

function byKey([a]: readonly [string, unknown], [b]: readonly [string, unknown]): number {
  return a < b ? -1 : 1
}
