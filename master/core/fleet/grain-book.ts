import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { sameBytes } from '../../../shared/system/crypto/keys.ts'
import type { Peers } from '../peers.ts'
import { Rereads } from '../rereads.ts'
import type { Store } from '../store.ts'

interface Entry {
  readonly encoded: Uint8Array
  /** Only once a target has needed it. */
  decoded?: Dict
}

/** The grains that each minion last reported. */
export class GrainBook {
  readonly #entries = new Map<string, Entry>()
  readonly #rereads: Rereads<{ id: string; grains: Uint8Array }>

  static async load(store: Store, peers: Peers): Promise<GrainBook> {
    const book = new GrainBook(store, peers)
    for (const { id, grains } of await store.allGrains()) book.#entries.set(id, { encoded: grains })
    return book
  }

  private constructor(
    private readonly store: Store,
    private readonly peers: Peers,
  ) {
    this.#rereads = new Rereads({
      readAll: () => store.allGrains(),
      read: (ids) => store.grainsOf(ids),
      ids: () => this.ids(),
      replace: (id, [stored]) => (stored === undefined ? this.forget(id) : this.#keep(id, stored.grains)),
    })
    peers.on('missed', () => this.#rereads.all())
    peers.on('grains', ({ id }) => this.#rereads.one(id))
  }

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
    if (this.#holds(id, encoded)) return
    // Refused now if malformed, rather than when some operator's target reads them.
    grainsOf(id, encoded)
    if (!(await this.store.putGrains(id, encoded))) return
    this.#keep(id, encoded)
    if (!this.peers.exist) return
    this.peers.tell('grains', { id })
    // A read that began before the write must not have the last word.
    this.peers.takeIn(this.#rereads.one(id))
  }

  forget(id: string): void {
    this.#entries.delete(id)
  }

  #holds(id: string, encoded: Uint8Array): boolean {
    const known = this.#entries.get(id)
    return known !== undefined && sameBytes(known.encoded, encoded)
  }

  #keep(id: string, encoded: Uint8Array): void {
    if (!this.#holds(id, encoded)) this.#entries.set(id, { encoded: new Uint8Array(encoded) })
  }
}

/** A minion may say anything of itself, except who it is. */
export function grainsOf(id: string, encoded: Uint8Array): Dict {
  return decodeDict(encoded).set('id', id)
}
