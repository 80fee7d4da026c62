import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { fingerprint, sameBytes } from '../../../shared/system/crypto/keys.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../config.ts'
import type { Peers } from '../peers.ts'
import { Rereads } from '../rereads.ts'
import type { DeliveryKey, KeyRecord, KeyState, Store } from '../store.ts'
import { automaticState } from './key-policy.ts'

export type KeyDestination = Exclude<KeyState, 'denied'> | 'deleted'

export interface KeyMove {
  readonly id: string
  readonly to: KeyDestination
  /** The jobs that ended with it. */
  readonly closed: readonly DeliveryKey[]
}

/** The minions' keys: a copy of what the store holds, changed only after the store has been. */
export class KeyRing {
  readonly #keys = new Map<string, KeyRecord>()
  readonly #denied = new Map<string, KeyRecord>()
  /** Keys that are not accepted, and offers on their way to the store. */
  #strangers = 0
  readonly #rereads: Rereads<KeyRecord>
  /** Rises whenever a key comes, goes or moves. */
  changes = 0
  onOffer: (key: KeyRecord) => void = () => {}
  /** Only for a move that was made through this master. */
  onMove: (move: KeyMove) => void = () => {}
  /** Through any master. `revoked` if the key that was accepted for this id no longer is. */
  onChange: (id: string, revoked: boolean) => void = () => {}

  static async load(store: Store, peers: Peers, options: MasterOptions, log: Logger): Promise<KeyRing> {
    const ring = new KeyRing(store, peers, options, log)
    for (const key of await store.keys()) ring.#put(key)
    return ring
  }

  private constructor(
    private readonly store: Store,
    private readonly peers: Peers,
    private readonly options: MasterOptions,
    private readonly log: Logger,
  ) {
    this.#rereads = new Rereads({
      readAll: () => store.keys(),
      read: (ids) => store.keysOf(ids),
      ids: () => this.list().map(({ id }) => id),
      replace: (id, keys) => this.#replace(id, keys),
    })
    peers.on('missed', () => this.#rereads.all())
    peers.on('key', ({ id, revoked }) => {
      // The key may be back by the time that it is read, but what went with it is not.
      if (revoked) this.onChange(id, true)
      return this.#rereads.one(id)
    })
  }

  list(): KeyRecord[] {
    return [...this.#keys.values(), ...this.#denied.values()]
  }

  acceptedIds(): string[] {
    return [...this.#keys.keys()].filter((id) => this.isAccepted(id))
  }

  isAccepted(id: string, publicKey?: Uint8Array): boolean {
    const key = this.#keys.get(id)
    return key?.state === 'accepted' && (publicKey === undefined || sameBytes(key.publicKey, publicKey))
  }

  /** Takes note of a key that a minion has proved, and gives its state. */
  async offer(id: string, publicKey: Uint8Array): Promise<KeyState> {
    const state = await this.#stateOfOffer(id, publicKey)
    this.onOffer({ id, state, publicKey })
    return state
  }

  async #stateOfOffer(id: string, publicKey: Uint8Array): Promise<KeyState> {
    const known = [this.#keys.get(id), this.#keys.has(id) ? this.#denied.get(id) : undefined].find(
      (key) => key !== undefined && sameBytes(key.publicKey, publicKey),
    )
    if (known !== undefined && known.state !== 'pending') return known.state
    const wanted = automaticState(id, this.options, this.log)
    if (known !== undefined) return wanted !== 'pending' && (await this.move(known, wanted)) ? wanted : 'pending'

    const limit = this.options.max_pending_keys
    if (wanted !== 'accepted' && !this.#keys.has(id) && this.#strangers >= limit) {
      throw new BrineError(
        'limit',
        `the master holds ${limit} keys that are not accepted, which is its limit (max_pending_keys)`,
      )
    }
    const state = await this.add({ id, publicKey, state: wanted })
    if (state === 'denied')
      this.log.warning(`denied a second key for ${id} (${fingerprint(publicKey)}); see brine-key -l denied`)
    return state
  }

  /** Gives the state that the key has now, which is `denied` if its id has another. */
  async add({ id, publicKey, state: wanted }: KeyRecord): Promise<KeyState> {
    this.#strangers++
    const state = await this.store.offerKey(id, publicKey, wanted).finally(() => {
      this.#strangers--
      this.#spread(id)
    })
    this.#put({ id, state, publicKey: new Uint8Array(publicKey) })
    return state
  }

  /** False if the key is no longer what the caller saw. */
  async move(key: KeyRecord, to: KeyDestination): Promise<boolean> {
    const { id } = key
    const { moved, closed } = await this.store.moveKey(key, to).finally(() => this.#spread(id))
    if (!moved) return false
    const before = this.#keys.get(id)
    this.#remove(key)
    if (to !== 'deleted') this.#put({ ...key, state: to })
    const revoked = this.#isRevoked(before)
    if (revoked) this.peers.tell('key', { id, revoked })
    this.onChange(id, revoked)
    this.onMove({ id, to, closed })
    return true
  }

  /** After any write, since one that failed may have been applied, and another master's may have come just after it. */
  #spread(id: string): void {
    if (!this.peers.exist) return
    this.peers.tell('key', { id, revoked: false })
    this.peers.takeIn(this.#rereads.one(id))
  }

  #replace(id: string, keys: readonly KeyRecord[]): void {
    const before = this.#keys.get(id)
    for (const key of [before, this.#denied.get(id)]) if (key !== undefined) this.#remove(key)
    for (const key of keys) this.#put(key)
    const revoked = this.#isRevoked(before)
    if (revoked || this.#keys.get(id)?.state !== before?.state) this.onChange(id, revoked)
  }

  #isRevoked(before: KeyRecord | undefined): boolean {
    return before?.state === 'accepted' && !this.isAccepted(before.id, before.publicKey)
  }

  #put(key: KeyRecord): void {
    this.#remove(key)
    this.#shelfOf(key).set(key.id, key)
    if (isStranger(key)) this.#strangers++
  }

  #remove(key: KeyRecord): void {
    this.changes++
    const held = this.#shelfOf(key).get(key.id)
    this.#shelfOf(key).delete(key.id)
    if (held !== undefined && isStranger(held)) this.#strangers--
  }

  #shelfOf({ state }: KeyRecord): Map<string, KeyRecord> {
    return state === 'denied' ? this.#denied : this.#keys
  }
}

function isStranger({ state }: KeyRecord): boolean {
  return state === 'pending' || state === 'rejected'
}
