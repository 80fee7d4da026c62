import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import type { PeerMessages, PeerNotices } from './peer-messages.ts'

export type PeerEvents = PeerMessages & PeerNotices

/** If it gives a promise, `sync` waits for that, and a rejection counts as missed messages. */
export type PeerListener<K extends keyof PeerEvents> = (message: PeerEvents[K], peer: string) => MaybePromise<void>

/**
 * The other masters. Whatever a master holds in memory is kept in step through this, and nothing else. Messages arrive
 * once and in order. Where some are lost, `missed` says so, and the store has the facts.
 */
export interface Peers {
  /** New at each start. */
  readonly self: string
  /** For how long this master has been unable to hear the others. */
  readonly outOfTouchMs: number
  /** Whether it has been in touch for long enough to have heard from every live master. */
  readonly areAllKnown: boolean
  /** True on the oldest live master. This is no election: around a failure it may briefly be true on two, or on none. */
  readonly isOldest: boolean
  /** How often to read the store for a change whose master died before it could send a message. */
  readonly recheckMs: number
  /** A message that is costly to make can be given as a function, which is called only if it will be sent. */
  send<K extends keyof PeerMessages>(kind: K, message: PeerMessages[K] | (() => PeerMessages[K])): void
  /** Like `send`, but this master's own listeners get it too, since a peer's write may have come just after its own. */
  invalidate<K extends 'key' | 'grains'>(kind: K, message: PeerMessages[K]): void
  on<K extends keyof PeerEvents>(kind: K, listener: PeerListener<K>): void
  /** Resolves once the others can read all that was sent here, and all that they had sent is handled. Rejects as `unavailable`. */
  sync(): Promise<void>
  /** Begins to pass on messages, from the moment of opening. Listeners are added before this. */
  start(): void
  close(): Promise<void>
}

/** A single master's. Nothing changes its store behind its back. */
export const NO_PEERS: Peers = {
  self: '',
  outOfTouchMs: 0,
  areAllKnown: true,
  isOldest: true,
  recheckMs: Number.POSITIVE_INFINITY,
  send() {},
  invalidate() {},
  on() {},
  async sync() {},
  start() {},
  async close() {},
}
