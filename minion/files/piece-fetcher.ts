import { CHUNK_BYTES, MAX_FILES_PER_REQUEST } from '../../shared/protocol/limits.ts'
import type { FileEntry } from '../../shared/system/files/file-source.ts'
import type { Channel } from '../link/channel.ts'

interface Wanted {
  readonly hash: string
  readonly offset: number
  readonly length: number
  deliver(piece: Uint8Array | null): void
  fail(error: unknown): void
}

/** Fetches the contents of one environment's files. Pieces that are wanted at the same time share a request. */
export class PieceFetcher {
  readonly #queue: Wanted[] = []
  #fetching = false

  constructor(
    private readonly channel: Channel,
    private readonly saltenv: string,
    private readonly revision?: string,
  ) {}

  /** Ends early if the master no longer has these contents. */
  async *pieces({ hash, size }: FileEntry): AsyncGenerator<Uint8Array> {
    for (let offset = 0; offset < size; offset += CHUNK_BYTES) {
      const piece = await new Promise<Uint8Array | null>((deliver, fail) => {
        this.#queue.push({ hash, offset, length: Math.min(CHUNK_BYTES, size - offset), deliver, fail })
        void this.#drain()
      })
      if (piece === null) return
      yield piece
    }
  }

  async #drain(): Promise<void> {
    if (this.#fetching) return
    this.#fetching = true
    await new Promise(setImmediate)
    while (this.#queue.length > 0) await this.#fetch(this.#nextBatch())
    this.#fetching = false
  }

  #nextBatch(): Wanted[] {
    let bytes = 0
    const end = this.#queue.findIndex(({ length }, index) => {
      bytes += length
      return bytes > CHUNK_BYTES || index === MAX_FILES_PER_REQUEST
    })
    return this.#queue.splice(0, end === -1 ? this.#queue.length : end)
  }

  async #fetch(batch: readonly Wanted[]): Promise<void> {
    try {
      const wanted = batch.map(({ hash, offset, length }) => ({ hash, offset, length }))
      const { pieces } = await this.channel.request('files', { saltenv: this.saltenv, revision: this.revision, wanted })
      for (const [index, { deliver }] of batch.entries()) deliver(pieces[index] ?? null)
    } catch (error) {
      for (const { fail } of batch) fail(error)
    }
  }
}
