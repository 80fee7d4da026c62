import { LRUCache } from 'lru-cache'
import type { Store } from '../store.ts'

export type Records = Pick<Store, 'record' | 'putRecord'>

/** How long a release can still be read after the last run began on it. */
const LEASE_MS = 24 * 3600_000
const RENEWAL_MS = 3600_000

interface Lease<T> {
  readonly value: T
  readonly expiresAt: number
  /** Undefined once the write has failed. */
  stored?: Promise<void>
}

/** The pins, or the snapshots, that runs have begun on. They are in the store too, for a restart and for other masters. */
export class Leases<T extends { readonly name: string }> {
  readonly #leases: LRUCache<string, Lease<T>>

  constructor(
    private readonly store: Records,
    private readonly collection: string,
    maxInMemory: number,
  ) {
    this.#leases = new LRUCache({ max: maxInMemory })
  }

  /** It can be found here at once. The promise resolves when the store has it. The lease counts from `lastUse`. */
  renew(value: T, lastUse = Date.now()): Promise<void> {
    const expiresAt = lastUse + LEASE_MS + RENEWAL_MS
    const held = this.#leases.get(value.name)
    if (held?.stored !== undefined && expiresAt - held.expiresAt < RENEWAL_MS) return held.stored
    const stored = this.#write(value, expiresAt)
    const lease: Lease<T> = { value, expiresAt, stored }
    stored.catch(() => {
      lease.stored = undefined
    })
    this.#leases.set(value.name, lease)
    return stored
  }

  kept(name: string): T | undefined {
    const lease = this.#leases.get(name)
    return lease !== undefined && lease.expiresAt > Date.now() ? lease.value : undefined
  }

  async find(name: string): Promise<T | undefined> {
    const kept = this.kept(name)
    if (kept !== undefined) return kept
    const record = await this.store.record(this.collection, name)
    if (record === undefined) return undefined
    const value = JSON.parse(Buffer.from(record.value).toString()) as T
    this.#leases.set(name, { value, expiresAt: record.expiresAt ?? 0, stored: Promise.resolve() })
    return value
  }

  /** Another master, or this one before a restart, may have taken a longer lease for a job that waits. */
  async #write(value: T, expiresAt: number): Promise<void> {
    const earlier = await this.store.record(this.collection, value.name)
    if ((earlier?.expiresAt ?? 0) < expiresAt)
      await this.store.putRecord(this.collection, value.name, Buffer.from(JSON.stringify(value)), { expiresAt })
  }
}
