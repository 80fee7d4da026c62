import { LRUCache } from 'lru-cache'
import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { Pins } from '../../../shared/system/files/pins.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Store } from '../store.ts'

export type Records = Pick<Store, 'record' | 'putRecord'>

const COLLECTION = 'tree-pins-v1'
/** How long a release can still be read after the last run began on it. */
const LEASE_MS = 24 * 3600_000
const RENEWAL_MS = 3600_000
const MAX_IN_MEMORY = 256

/**
 * The pins that runs have begun on. They are in the store too, for a restarted master and for the others of a cluster.
 * Nothing waits for that write: without it, a run is still served for as long as its trees are unchanged.
 */
export class Leases {
  readonly #leases = new LRUCache<string, { readonly pins: Pins; readonly expiresAt: number }>({ max: MAX_IN_MEMORY })

  constructor(
    private readonly store: Records,
    private readonly log: Logger,
  ) {}

  renew(pins: Pins): void {
    const expiresAt = Date.now() + LEASE_MS + RENEWAL_MS
    if (expiresAt - (this.#leases.get(pins.name)?.expiresAt ?? 0) < RENEWAL_MS) return
    this.#leases.set(pins.name, { pins, expiresAt })
    this.store
      .putRecord(COLLECTION, pins.name, Buffer.from(JSON.stringify(pins)), { expiresAt })
      .catch((error: unknown) => this.log.debug(`cannot store where the trees are: ${messageOf(error)}`))
  }

  async find(name: string): Promise<Pins | undefined> {
    const lease = this.#leases.get(name)
    if (lease !== undefined && lease.expiresAt > Date.now()) return lease.pins
    const record = await this.store.record(COLLECTION, name).catch(() => undefined)
    if (record === undefined) return undefined
    const pins = JSON.parse(Buffer.from(record.value).toString()) as Pins
    this.#leases.set(name, { pins, expiresAt: record.expiresAt ?? 0 })
    return pins
  }
}
