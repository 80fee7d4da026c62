import { type EncodedPiece, slotOf } from '../../../modules/pillar/assemble/layer.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Cache } from './cache-budget.ts'

/** Decoded values take about this many times their encoded size. */
const DECODED_FACTOR = 8

/** A pillar for targets to read. A key is decoded when it is asked for, once for all the minions that share its value. */
export class PillarView extends Dict {
  readonly #pieces: ReadonlyMap<string, EncodedPiece>

  constructor(
    pieces: readonly EncodedPiece[],
    private readonly decoded: Cache<Dict>,
  ) {
    super()
    this.#pieces = new Map(pieces.map((piece) => [piece.slot, piece]))
  }

  override get size(): number {
    return this.#pieces.size
  }

  override has(key: Value): boolean {
    return this.#pieces.has(slotOf(key))
  }

  override get(key: Value): Value | undefined {
    const piece = this.#pieces.get(slotOf(key))
    return piece && this.#decode(piece).get(key)
  }

  override *entries(): IterableIterator<[Value, Value]> {
    for (const piece of this.#pieces.values()) yield* this.#decode(piece)
  }

  #decode({ id, bytes }: EncodedPiece): Dict {
    const known = this.decoded.get(id)
    if (known !== undefined) return known
    const entry = decodeDict(bytes)
    this.decoded.set(id, entry, bytes.length * DECODED_FACTOR)
    return entry
  }
}
