import { sameBytes } from '../../shared/crypto/keys.ts'
import { decodeDict } from '../../shared/values/codec.ts'
import { Dict } from '../../shared/values/dict.ts'
import type { Store } from '../store/store.ts'

interface Entry {
  readonly encoded: Uint8Array
  /** Only once a target has needed it. */
  decoded?: Dict
}

/** The grains that each minion last reported. */
export class GrainBook {
  readonly #entries = new Map<string, Entry>()

  static async load(store: Store): Promise<GrainBook> {
    const book = new GrainBook(store)
    for (const { id, grains } of await store.allGrains()) book.#entries.set(id, { encoded: grains })
    return book
  }

  private constructor(private readonly store: Store) {}

  ids(): string[] {
    return [...this.#entries.keys()]
  }

  has(id: string): boolean {
    return this.#entries.has(id)
  }

  /** Not to be changed. */
  of(id: string): Dict {
    const entry = this.#entries.get(id)
    if (entry === undefined) return Dict.of({ id })
    entry.decoded ??= grainsOf(id, entry.encoded)
    return entry.decoded
  }

  async update(id: string, encoded: Uint8Array): Promise<void> {
    const known = this.#entries.get(id)
    if (known !== undefined && sameBytes(known.encoded, encoded)) return
    // Refused now if malformed, rather than when some operator's target reads them.
    grainsOf(id, encoded)
    if (await this.store.putGrains(id, encoded)) this.#entries.set(id, { encoded: new Uint8Array(encoded) })
  }

  forget(id: string): void {
    this.#entries.delete(id)
  }
}

/** A minion may say anything of itself, except who it is. */
export function grainsOf(id: string, encoded: Uint8Array): Dict {
  return decodeDict(encoded).set('id', id)
}
