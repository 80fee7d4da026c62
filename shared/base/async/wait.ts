/** The longest delay that a timer takes; a longer one would fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1

/** Wakes whoever is waiting. A notification that nobody waits for is not remembered, so check the condition before waiting. */
export class Notifier {
  readonly #waiters = new Set<() => void>()

  notify(): void {
    for (const wake of [...this.#waiters]) wake()
  }

  /** Resolves at the next notification, after `timeoutMs`, or when `signal` aborts, whichever is first. */
  wait(timeoutMs = MAX_TIMER_MS, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve()
      const wake = (): void => {
        clearTimeout(timer)
        signal?.removeEventListener('abort', wake)
        this.#waiters.delete(wake)
        resolve()
      }
      const timer = setTimeout(wake, Math.min(timeoutMs, MAX_TIMER_MS))
      signal?.addEventListener('abort', wake)
      this.#waiters.add(wake)
    })
  }
}

/** Sleeps, and wakes early if `signal` aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Notifier().wait(ms, signal)
}
