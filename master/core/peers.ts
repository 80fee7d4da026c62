import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import type { Notices, PeerMessages } from './peer-messages.ts'

export type Heard = PeerMessages & Notices

/** If it gives a promise, `sync` waits for that, and a rejection counts as missed news. */
export type Listener<K extends keyof Heard> = (news: Heard[K], peer: string) => MaybePromise<void>

/**
 * The other masters. Whatever a master holds in memory is kept in step through this, and nothing else. PeerMessages comes in
 * the order in which it was told, and once; where some is lost, that is noticed, and the store has the facts.
 */
export interface Peers {
  /** False for a master that is not part of a cluster. */
  readonly exist: boolean
  /** New at each start. */
  readonly self: string
  /** For how long this master has been unable to hear the others. */
  readonly outOfTouchMs: number
  /** Whether it has been in touch for long enough to have heard from every live master. */
  readonly areAllKnown: boolean
  /** True on the eldest live master. This is no election: around a failure it may briefly be true on two, or on none. */
  readonly isOldest: boolean
  tell<K extends keyof PeerMessages>(kind: K, news: PeerMessages[K]): void
  on<K extends keyof Heard>(kind: K, listener: Listener<K>): void
  /** Counts a read of the store like a listener's: `sync` waits for it, and it is made up for if it fails. */
  takeIn(reading: Promise<void>): void
  /** Resolves once all that was told here is in Redis, and all that others had put there is taken in. Rejects as `unavailable`. */
  sync(): Promise<void>
  /** Begins to pass on news, from the moment of opening. Listeners are added before this. */
  start(): void
  close(): Promise<void>
}

export const NO_PEERS: Peers = {
  exist: false,
  self: '',
  outOfTouchMs: 0,
  areAllKnown: true,
  isOldest: true,
  tell() {},
  on() {},
  takeIn() {},
  async sync() {},
  start() {},
  async close() {},
}
