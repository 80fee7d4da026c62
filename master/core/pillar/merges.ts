import { type EncodedPiece, encodedAs, type Layer, type Piece } from '../../../modules/pillar/assemble/layer.ts'
import { pillarError } from '../../../modules/pillar/assemble/parts.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import type { Cache, CacheBudget } from './cache-budget.ts'
import type { RenderQueue } from './render-queue.ts'

/** Carries out the recipes in a layer. Only what survives a merge is encoded, so an overridden value goes no further. */
export class Merges {
  readonly #done: Cache<EncodedPiece>
  readonly #underWay = new Map<string, Promise<EncodedPiece>>()

  constructor(
    memory: CacheBudget,
    private readonly queue: RenderQueue,
    private readonly deadlineMs: number,
  ) {
    this.#done = memory.newCache()
  }

  /** `onMerge` hears of each key that was not at hand. */
  async encode(layer: Layer, onMerge?: () => void): Promise<EncodedPiece[]> {
    const pieces = Array.from(layer.values(), (piece) =>
      'bytes' in piece ? piece : (this.#done.get(piece.id) ?? piece),
    )
    if (pieces.every((piece) => 'bytes' in piece)) return pieces
    return Promise.all(
      pieces.map((piece) => {
        if ('bytes' in piece) return piece
        onMerge?.()
        return remember(this.#underWay, piece.id, () =>
          this.#merge(piece).finally(() => this.#underWay.delete(piece.id)),
        )
      }),
    )
  }

  async #merge(piece: Piece): Promise<EncodedPiece> {
    const { slot, id } = piece
    try {
      const { deadlineMs } = this
      const bytes = await this.queue.run({ kind: 'pillar.merge', lane: 'computing', deadlineMs, input: piece })
      const encoded = encodedAs(piece, bytes)
      this.#done.set(id, encoded, bytes.length)
      return encoded
    } catch (error) {
      if (!(error instanceof BrineError)) throw error
      throw pillarError({ code: error.code, reason: `merging the key '${slot.slice(1)}': ${error.message}` })
    }
  }
}
