import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Secret } from '../../../shared/secrets/forms.ts'
import { secretsUnderKeys } from '../../../shared/secrets/secret-keys.ts'
import { pack, packEntries, packKey } from './wire/msgpack.ts'

const MAX_CACHED_BYTES = 32 * 2 ** 20
/** About what an entry takes up beyond its bytes. */
const ENTRY_OVERHEAD_BYTES = 512

/** A top-level key of a pillar, with its value. */
interface Entry {
  readonly key: Buffer
  readonly value: Buffer
  readonly secrets: readonly Secret[]
}

/** Most parts of a pillar are the same for many minions, so each is packed and searched for secrets only once. */
export class PackedPillars {
  /** By the digest of the part. */
  readonly #parts = new LRUCache<string, readonly Entry[]>({
    maxSize: MAX_CACHED_BYTES,
    sizeCalculation: (entries) =>
      entries.reduce((bytes, { key, value }) => bytes + key.length + value.length + ENTRY_OVERHEAD_BYTES, 1),
  })

  constructor(private readonly secretKeys: readonly string[]) {}

  /** Lays encoded dicts over each other in order. */
  of(parts: readonly Uint8Array[]): { packed: Buffer; secrets: Secret[] } {
    const byKey = new Map(
      parts.flatMap((part) => this.#entriesOf(part)).map((entry) => [entry.key.toString('latin1'), entry]),
    )
    const entries = [...byKey.values()]
    return {
      packed: packEntries(entries.map(({ key, value }) => [key, value])),
      secrets: entries.flatMap(({ secrets }) => secrets),
    }
  }

  #entriesOf(part: Uint8Array): readonly Entry[] {
    const digest = hash('sha256', part)
    const known = this.#parts.get(digest)
    if (known !== undefined) return known
    const entries = Array.from(decodeDict(part), ([key, value]) => ({
      key: packKey(key),
      value: pack(value),
      secrets: secretsUnderKeys(new Dict([[key, value]]), this.secretKeys),
    }))
    this.#parts.set(digest, entries)
    return entries
  }
}
