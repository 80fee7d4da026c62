import { hash } from 'node:crypto'
import { constants } from 'node:fs'
import { open, readlink } from 'node:fs/promises'
import { LRUCache } from 'lru-cache'
import { isSystemError } from '../../../shared/base/errors/brine-error.ts'
import { CHUNK_BYTES } from '../../../shared/protocol/limits.ts'
import type { Piece } from './revisions.ts'
import type { Location, Scan } from './tree-scanner.ts'

/** Reads the files that scans have listed. */
export class Contents {
  /** Files that fit in one piece, by hash. Each is checked against its hash on the way in, so none can go stale. */
  readonly #small = new LRUCache<string, Uint8Array>({
    max: 10_000,
    maxSize: 32 * 2 ** 20,
    sizeCalculation: ({ length }) => length,
  })

  /** From the first of `scans` that can still give it. */
  async piece(scans: Iterable<Scan | undefined>, wanted: Piece): Promise<Uint8Array | null> {
    const { offset, length } = wanted
    for (const scan of scans) {
      const location = scan?.locations.get(wanted.hash)
      if (location === undefined) continue
      const kept = this.#small.get(wanted.hash)
      if (kept !== undefined) return kept.subarray(offset, offset + length)
      const piece = await readPiece(location, offset, length)
      if (piece === null) continue
      const mayBeWhole = offset === 0 && piece.length === length && length < CHUNK_BYTES
      if (mayBeWhole && hash('sha256', piece) === wanted.hash) this.#small.set(wanted.hash, piece)
      return piece
    }
    return null
  }
}

/** Null unless what is there is still the regular file that was scanned, reached without links. */
async function readPiece({ path, ctimeMs }: Location, offset: number, length: number): Promise<Uint8Array | null> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(
    (error: unknown) => {
      if (!isSystemError(error, 'ENOENT', 'ENOTDIR', 'ELOOP')) throw error
    },
  )
  if (file === undefined) return null
  try {
    const [stats, opened] = await Promise.all([file.stat(), readlink(`/proc/self/fd/${file.fd}`)])
    if (!stats.isFile() || opened !== path || stats.ctimeMs !== ctimeMs) return null
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafeSlow(length), 0, length, offset)
    return buffer.subarray(0, bytesRead)
  } finally {
    await file.close()
  }
}
