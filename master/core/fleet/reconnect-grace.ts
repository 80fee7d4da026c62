import { MISSED_HEARTBEATS } from '../minion-transport.ts'
import type { ConnectionRegistry } from './connections.ts'

/** A little over the longest that a minion with default options waits between attempts. */
const QUIET_MS = 15_000
const LONGEST_MS = 300_000

/**
 * After a restart, or the loss of their master, minions come back spread over some seconds. Until they have, their
 * absence is the master's own doing.
 */
export class ReconnectGrace {
  readonly #awaited = new Set<string>()
  #startedAt = 0
  #lastReturn = 0

  /** `known` are the minions that have connected at some time before this start. */
  constructor(known: Iterable<string>, connections: ConnectionRegistry) {
    this.#expect(known)
    connections.events.on('connected', (id) => this.#returned(id))
    connections.events.on('stranded', (stranded, stopped) => {
      const slowestMs = stranded.reduce((slowest, { heartbeatMs }) => Math.max(slowest, heartbeatMs), 0)
      const ids = stranded.map(({ id }) => id)
      this.#expect(ids, stopped ? 0 : MISSED_HEARTBEATS * slowestMs)
    })
  }

  /** `unawareMs` is how long they may take to notice that they must come back. */
  #expect(ids: Iterable<string>, unawareMs = 0): void {
    if (!this.#isUnderWay()) this.#awaited.clear()
    for (const id of ids) this.#awaited.add(id)
    this.#startedAt = Math.max(this.#startedAt, performance.now() + unawareMs)
    this.#lastReturn = Math.max(this.#lastReturn, this.#startedAt)
  }

  #returned(id: string): void {
    if (this.isAwaited(id)) this.#lastReturn = Math.max(this.#lastReturn, performance.now())
    this.#awaited.delete(id)
  }

  isAwaited(id: string): boolean {
    return this.#awaited.has(id) && this.#isUnderWay()
  }

  #isUnderWay(): boolean {
    const now = performance.now()
    return now - this.#lastReturn < QUIET_MS && now - this.#startedAt < LONGEST_MS
  }
}
