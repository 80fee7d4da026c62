import { Dict } from '../../../shared/data/values/dict.ts'
import { type OwnEnvironments, readGrainsReport } from '../../../shared/protocol/grains-report.ts'
import { sameBytes } from '../../../shared/system/crypto/keys.ts'
import type { KeyRing } from '../keys/key-ring.ts'
import type { Peers } from '../peers.ts'
import { Rereads } from '../rereads.ts'
import type { Store } from '../store.ts'

interface Entry {
  readonly encoded: Uint8Array
  /** Only once a target has needed it. */
  decoded?: ReturnType<typeof readGrainsReport>
}

/** The grains that each minion last reported. */
export class GrainCache {
  /** Rises whenever a minion's grains change. */
  changes = 0
  readonly #entries = new Map<string, Entry>()
  readonly #rereads: Rereads<{ id: string; grains: Uint8Array }>

  static async load(store: Store, ring: KeyRing, peers: Peers): Promise<GrainCache> {
    const cache = new GrainCache(store, ring, peers)
    for (const { id, grains } of await store.allGrains()) cache.#entries.set(id, { encoded: grains })
    return cache
  }

  private constructor(
    private readonly store: Store,
    ring: KeyRing,
    private readonly peers: Peers,
  ) {
    this.#rereads = new Rereads({
      readAll: () => store.allGrains(),
      read: (ids) => store.grainsOf(ids),
      ids: () => this.ids(),
      replace: (id, [stored]) => {
        if (stored === undefined) this.#entries.delete(id)
        else this.#keep(id, stored.grains)
      },
    })
    ring.events.on('revoked', (id) => this.#entries.delete(id))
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
    return this.#report(id)?.grains ?? Dict.of({ id })
  }

  /** Those that its configuration sets. A Salt minion does not say. */
  environmentsOf(id: string): OwnEnvironments {
    return this.#report(id)?.environments ?? {}
  }

  async update(id: string, encoded: Uint8Array): Promise<void> {
    if (this.#holds(id, encoded)) return
    // Refused now if malformed, rather than when some operator's target reads them.
    grainsOf(id, encoded)
    if (!(await this.store.putGrains(id, encoded))) return
    this.#keep(id, encoded)
    this.peers.invalidate('grains', { id })
  }

  #report(id: string): Entry['decoded'] {
    const entry = this.#entries.get(id)
    if (entry !== undefined && entry.decoded === undefined) {
      entry.decoded = readGrainsReport(entry.encoded)
      entry.decoded.grains.set('id', id)
    }
    return entry?.decoded
  }

  #holds(id: string, encoded: Uint8Array): boolean {
    const known = this.#entries.get(id)
    return known !== undefined && sameBytes(known.encoded, encoded)
  }

  #keep(id: string, encoded: Uint8Array): void {
    if (this.#holds(id, encoded)) return
    this.#entries.set(id, { encoded: new Uint8Array(encoded) })
    this.changes++
  }
}

/** A minion may say anything of itself, except who it is. */
export function grainsOf(id: string, encoded: Uint8Array): Dict {
  return readGrainsReport(encoded).grains.set('id', id)
}
