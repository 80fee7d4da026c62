import { EventEmitter } from 'node:events'
import { LRUCache } from 'lru-cache'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { sameBytes } from '../../../shared/system/crypto/keys.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { MasterOptions } from '../config.ts'
import type { EventLog } from '../events/event-log.ts'
import type { Peers } from '../peers.ts'
import { Rereads } from '../rereads.ts'
import type { DeliveryKey, KeyRecord, KeyReplacement, KeyState, MinionKey, Store } from '../store.ts'
import { HANDOVERS, packHandover, unpackHandover } from './handovers.ts'
import { automaticState } from './key-policy.ts'
import { keyFingerprint, keyText, kindOf } from './key-text.ts'
import { noteWithdrawn } from './withdrawn-keys.ts'

export type KeyDestination = Exclude<KeyState, 'denied'> | 'deleted'

/** Salt's word for each, in events. */
const ACTS = { accepted: 'accept', pending: 'pend', rejected: 'reject', denied: 'denied', deleted: 'delete' } as const

/** Anyone can offer one new key after another, so an id is warned of only once in this time. */
const DENIAL_WARNINGS = { ttl: 10 * 60_000, max: 10_000 }

interface KeyRingEvents {
  /** The state of this id's key has changed, through any master. */
  changed: [id: string]
  /** The key that was accepted for this id no longer is, so all that was kept for that minion must go. */
  revoked: [id: string]
  /** The same host has gone over to its other kind of minion. The old one is cut off, and all else stays. */
  replaced: [id: string]
  /** These jobs ended with a key that was withdrawn through this master. */
  closed: [deliveries: readonly DeliveryKey[]]
}

interface KeyRingSetup {
  readonly store: Store
  readonly peers: Peers
  readonly eventLog: EventLog
  readonly options: MasterOptions
  readonly log: Logger
}

/** The minions' keys: a copy of what the store holds, changed only after the store has been. */
export class KeyRing {
  readonly events = new EventEmitter<KeyRingEvents>()
  readonly #keys = new Map<string, KeyRecord>()
  readonly #denied = new Map<string, KeyRecord>()
  readonly #warnedOf = new LRUCache<string, true>(DENIAL_WARNINGS)
  /** Keys that are not accepted, and offers on their way to the store. */
  #unaccepted = 0
  readonly #rereads: Rereads<KeyRecord>
  /** Rises whenever a key comes, goes or moves. */
  changes = 0

  static async load(setup: KeyRingSetup): Promise<KeyRing> {
    const ring = new KeyRing(setup)
    for (const key of await setup.store.keys()) ring.#put(key)
    return ring
  }

  private constructor(private readonly setup: KeyRingSetup) {
    const { store, peers } = setup
    this.#rereads = new Rereads({
      readAll: () => store.keys(),
      read: (ids) => store.keysOf(ids),
      ids: () => this.list().map(({ id }) => id),
      replace: (id, keys) => this.#replace(id, keys),
    })
    peers.on('missed', () => this.#rereads.all())
    peers.on('key', ({ id, revoked }) => {
      // The key may be back by the time that it is read, but what went with it is not.
      if (revoked) this.#emitChange(id, true)
      return this.#rereads.one(id)
    })
  }

  list(): KeyRecord[] {
    return [...this.#keys.values(), ...this.#denied.values()]
  }

  acceptedIds(): string[] {
    return [...this.#keys.keys()].filter((id) => this.isAccepted(id))
  }

  isAccepted(id: string): boolean {
    return this.#keys.get(id)?.state === 'accepted'
  }

  acceptedKey(id: string): KeyRecord | undefined {
    return this.isAccepted(id) ? this.#keys.get(id) : undefined
  }

  /** Whether it is this very key that is accepted for its id. */
  accepts(key: MinionKey): boolean {
    return this.isAccepted(key.id) && isSameKey(this.#keys.get(key.id), key)
  }

  /** Takes note of a key that a minion has proved, and gives its state. */
  async offer(key: MinionKey): Promise<KeyState> {
    if (this.#hasOtherKind(key) && (await this.#noteStandby(key))) return 'pending'
    const isNew = ![this.#keys, this.#denied].some((keys) => isSameKey(keys.get(key.id), key))
    const state = await this.#stateOfOffer(key)
    const result = state === 'accepted' || state === 'pending'
    const event = { tag: 'salt/auth', data: { result, act: ACTS[state], id: key.id, pub: `${keyText(key)}\n` } }
    // A minion that gets no answer offers its key again, which fires the event again.
    if (isNew) await this.setup.eventLog.fire(event)
    else this.setup.eventLog.mention(event)
    return state
  }

  #hasOtherKind({ id, algorithm }: MinionKey): boolean {
    return this.isAccepted(id) && this.#keys.get(id)?.algorithm !== algorithm
  }

  /** Whether a handover has this key on standby. If so, the record now says that it was offered. */
  async #noteStandby(offered: MinionKey): Promise<boolean> {
    const { store } = this.setup
    const record = await store.record(HANDOVERS, offered.id)
    if (record === undefined) return false
    const handover = unpackHandover(record.value)
    const { brine, salt } = handover.keys
    if (!isSameKey(handover.keys[kindOf(offered)], offered) || !(this.accepts(brine) || this.accepts(salt)))
      return false
    if (!handover.isOffered) {
      const value = packHandover({ ...handover, isOffered: true })
      await store.putRecord(HANDOVERS, offered.id, value, { expected: record.value })
    }
    return true
  }

  async #stateOfOffer(offered: MinionKey): Promise<KeyState> {
    const { options, log } = this.setup
    const { id } = offered
    const held = this.#keys.has(id) ? [this.#keys.get(id), this.#denied.get(id)] : []
    const known = held.find((key) => isSameKey(key, offered))
    if (known !== undefined && known.state !== 'pending') return known.state
    const wanted = automaticState(id, options, log)
    if (known !== undefined) {
      if (wanted === 'pending') return wanted
      const moved = await this.move(known, wanted)
      return moved ? wanted : 'pending'
    }

    const limit = options.max_pending_keys
    if (wanted !== 'accepted' && !this.#keys.has(id) && this.#unaccepted >= limit) {
      throw new BrineError(
        'limit',
        `the master holds ${limit} keys that are not accepted, which is its limit (max_pending_keys)`,
      )
    }
    const state = await this.add({ ...offered, state: wanted })
    if (state === 'denied' && !this.#warnedOf.has(id)) {
      this.#warnedOf.set(id, true)
      log.warning(`denied a second key for ${id} (${keyFingerprint(offered)}); see brine-key -l denied`)
    }
    return state
  }

  /** Gives the state that the key has now, which is `denied` if its id has another. */
  async add({ id, algorithm, publicKey, state: wanted }: KeyRecord): Promise<KeyState> {
    this.#unaccepted++
    const state = await this.setup.store.offerKey(id, publicKey, wanted, algorithm).finally(() => {
      this.#unaccepted--
      this.#invalidate(id)
    })
    this.#put({ id, state, algorithm, publicKey: new Uint8Array(publicKey) })
    return state
  }

  /** False if the key is no longer what the caller saw. */
  async move(key: KeyRecord, to: KeyDestination): Promise<boolean> {
    const { id } = key
    const { store, eventLog } = this.setup
    const accepted = this.acceptedKey(id)
    // First, so that no crash leaves a key withdrawn and not noted. The note is of no effect while the key stays.
    if (accepted !== undefined) await this.#noteSaltKeyWithdrawn(accepted)
    const event = eventLog.pack({ tag: 'salt/key', data: { result: true, act: ACTS[to], id } })
    const { moved, closed } = await store.moveKey(key, to, event).finally(() => this.#invalidate(id))
    if (!moved) return false
    const before = this.#keys.get(id)
    this.#remove(key)
    if (to !== 'deleted') this.#put({ ...key, state: to })
    const revoked = this.#isRevoked(before)
    if (revoked) this.setup.peers.send('key', { id, revoked })
    this.#emitChange(id, revoked)
    eventLog.noteAddition()
    this.events.emit('closed', closed)
    if (to === 'deleted' && key.state !== 'denied') await store.deleteRecord(HANDOVERS, id)
    return true
  }

  /** A host that has been migrated loses its Salt key with its Brine key. */
  async #noteSaltKeyWithdrawn(key: MinionKey): Promise<void> {
    const { store } = this.setup
    if (kindOf(key) === 'salt') return noteWithdrawn(store, key)
    const record = await store.record(HANDOVERS, key.id)
    if (record !== undefined) await noteWithdrawn(store, unpackHandover(record.value).keys.salt)
  }

  /** Gives an id to another key of the same host, in one write. */
  async replace(from: MinionKey, to: MinionKey, interrupt: boolean): Promise<KeyReplacement> {
    const { id } = from
    const { result, closed } = await this.setup.store
      .replaceKey(from, to, interrupt)
      .finally(() => this.#invalidate(id))
    this.events.emit('closed', closed)
    if (result !== 'replaced' || this.accepts(to)) return result
    if (isSameKey(this.#denied.get(id), to)) this.#remove({ ...to, state: 'denied' })
    this.#put({ ...to, state: 'accepted', publicKey: new Uint8Array(to.publicKey) })
    this.#emitReplacement(id)
    return result
  }

  #emitReplacement(id: string): void {
    this.events.emit('replaced', id)
    this.events.emit('changed', id)
  }

  /** After any write, since one that failed may have been applied. */
  #invalidate(id: string): void {
    this.setup.peers.invalidate('key', { id, revoked: false })
  }

  #emitChange(id: string, revoked: boolean): void {
    this.events.emit('changed', id)
    if (revoked) this.events.emit('revoked', id)
  }

  #replace(id: string, keys: readonly KeyRecord[]): void {
    const before = this.#keys.get(id)
    for (const key of [before, this.#denied.get(id)]) if (key !== undefined) this.#remove(key)
    for (const key of keys) this.#put(key)
    const revoked = this.#isRevoked(before)
    // Had the first key been withdrawn rather than replaced, its master would say so in a message of its own.
    if (before?.state === 'accepted' && this.#hasOtherKind(before)) this.#emitReplacement(id)
    else if (revoked || this.#keys.get(id)?.state !== before?.state) this.#emitChange(id, revoked)
  }

  #isRevoked(before: KeyRecord | undefined): boolean {
    return before?.state === 'accepted' && !this.accepts(before)
  }

  #put(key: KeyRecord): void {
    this.#remove(key)
    this.#mapOf(key).set(key.id, key)
    if (isUnaccepted(key)) this.#unaccepted++
  }

  #remove(key: KeyRecord): void {
    this.changes++
    const held = this.#mapOf(key).get(key.id)
    this.#mapOf(key).delete(key.id)
    if (held !== undefined && isUnaccepted(held)) this.#unaccepted--
  }

  #mapOf({ state }: KeyRecord): Map<string, KeyRecord> {
    return state === 'denied' ? this.#denied : this.#keys
  }
}

function isUnaccepted({ state }: KeyRecord): boolean {
  return state === 'pending' || state === 'rejected'
}

export function isSameKey(held: MinionKey | undefined, { algorithm, publicKey }: MinionKey): boolean {
  return held?.algorithm === algorithm && sameBytes(held.publicKey, publicKey)
}
