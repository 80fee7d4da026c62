import { open } from 'node:fs/promises'
import { LRUCache } from 'lru-cache'
import { CHUNK_BYTES } from '../../../shared/protocol/limits.ts'
import { keyOf } from '../../../shared/system/git/git-tree.ts'
import { extractBlob, readBlob } from '../../../shared/system/git/objects.ts'
import { WorkerThread } from '../../../shared/system/process/worker-thread.ts'
import type { BlobLocation, GitListing, ListRequest } from './git-listing.ts'
import type { Piece } from './revisions.ts'

const MAX_LISTING_BYTES = 64 * 2 ** 20
const MAX_LISTINGS = 200
const MAX_SMALL_BYTES = 32 * 2 ** 20

/** Lists commits when they are first used, and reads their files. What memory has dropped is made again from the mirror. */
export class GitContents {
  readonly #listings = new LRUCache<string, GitListing, ListRequest>({
    max: MAX_LISTINGS,
    maxSize: MAX_LISTING_BYTES,
    // Two always fit, since a run on the last commit often overlaps one on the next.
    sizeCalculation: ({ manifest, locations }) => Math.min(manifest.length + locations.length, MAX_LISTING_BYTES / 2),
    fetchMethod: (_key, _stale, { context }) => this.#listInThread(context),
    ignoreFetchAbort: true,
  })
  /** Blobs that fit in one piece, by id. */
  readonly #small = new LRUCache<string, Uint8Array, string>({
    max: 10_000,
    maxSize: MAX_SMALL_BYTES,
    sizeCalculation: ({ length }) => length + 1,
    // A copy, since a small buffer keeps alive the pool that it was cut from.
    fetchMethod: async (id, _stale, { context }) => new Uint8Array(await readBlob(context, id)),
    ignoreFetchAbort: true,
  })
  #thread: WorkerThread<ListRequest, GitListing> | undefined
  #lastListing: Promise<unknown> = Promise.resolve()

  /** `foldersDigest` is that of the request's `folders`. */
  listing(request: ListRequest, foldersDigest = ''): Promise<GitListing> {
    return this.#listings.forceFetch(keyOf(request.mounts) + foldersDigest, { context: request })
  }

  async piece({ repository, id, size }: BlobLocation, { offset, length }: Piece): Promise<Uint8Array> {
    if (size <= CHUNK_BYTES)
      return (await this.#small.forceFetch(id, { context: repository })).subarray(offset, offset + length)
    const file = await open(await extractBlob(repository, id))
    try {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafeSlow(length), 0, length, offset)
      return buffer.subarray(0, bytesRead)
    } finally {
      await file.close()
    }
  }

  async close(): Promise<void> {
    await this.#thread?.close()
  }

  /** One at a time, which bounds the thread's memory. */
  #listInThread(request: ListRequest): Promise<GitListing> {
    const listing = this.#lastListing.then(() => {
      if (!this.#thread?.isRunning) this.#thread = new WorkerThread('git-thread')
      return this.#thread.ask(request)
    })
    this.#lastListing = listing.catch(() => {})
    return listing
  }
}
