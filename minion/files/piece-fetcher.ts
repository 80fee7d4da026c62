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

/** Pieces that a large file asks for ahead of its reader, and requests under way at once. */
const MAX_AHEAD = 4
/** On a link this slow, or a master this busy, requests go one at a time, so that none waits out its deadline behind others. */
const SLOW_MS = 250

/** Fetches the contents of one environment's files. Pieces that are wanted at the same time share a request. */
export class PieceFetcher {
  readonly #queue: Wanted[] = []
  #underWay = 0
  #mayBeUnderWay = 1

  constructor(
    private readonly channel: Channel,
    private readonly saltenv: string,
    private readonly revision?: string,
  ) {}

  /** Ends early if the master no longer has these contents. */
  async *pieces({ hash, size }: FileEntry): AsyncGenerator<Uint8Array> {
    const ahead: Promise<Uint8Array | null>[] = []
    for (let offset = 0; offset < size || ahead.length > 0; ) {
      for (; offset < size && ahead.length < MAX_AHEAD; offset += CHUNK_BYTES)
        ahead.push(this.#want(hash, offset, Math.min(CHUNK_BYTES, size - offset)))
      const piece = await ahead.shift()
      if (!piece) return
      yield piece
    }
  }

  #want(hash: string, offset: number, length: number): Promise<Uint8Array | null> {
    const piece = new Promise<Uint8Array | null>((deliver, fail) => {
      if (this.#queue.push({ hash, offset, length, deliver, fail }) === 1) setImmediate(() => this.#send())
    })
    // Its reader may stop at an earlier piece.
    piece.catch(() => {})
    return piece
  }

  #send(): void {
    while (this.#queue.length > 0 && this.#underWay < this.#mayBeUnderWay) {
      const sentAt = performance.now()
      this.#underWay++
      void this.#fetch(this.#nextBatch()).then(() => {
        this.#underWay--
        this.#mayBeUnderWay = performance.now() - sentAt > SLOW_MS ? 1 : Math.min(this.#mayBeUnderWay + 1, MAX_AHEAD)
        this.#send()
      })
    }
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
