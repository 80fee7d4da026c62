/** A little over the longest that a minion with default options waits between attempts. */
const QUIET_MS = 15_000
const LONGEST_MS = 300_000

/** After a restart, minions come back spread over some seconds. Until they have, their absence is the master's own doing. */
export class Homecoming {
  readonly #awaited: Set<string>
  readonly #startedAt = performance.now()
  #lastReturn = this.#startedAt

  /** `known` are the minions that have connected at some time before this start. */
  constructor(known: Iterable<string>) {
    this.#awaited = new Set(known)
  }

  returned(id: string): void {
    if (this.isAwaited(id)) this.#lastReturn = performance.now()
    this.#awaited.delete(id)
  }

  isAwaited(id: string): boolean {
    const now = performance.now()
    return this.#awaited.has(id) && now - this.#lastReturn < QUIET_MS && now - this.#startedAt < LONGEST_MS
  }
}
