import { LRUCache } from 'lru-cache'

const WINDOW_MS = 60_000
const MAX_KEYS = 100_000

/** Admits each key so many times in any minute. A limit of 0 admits everything. */
export class RateLimit {
  readonly #admitted = new LRUCache<string, number[]>({ max: MAX_KEYS })

  constructor(private readonly perMinute: number) {}

  admits(key: string, now = performance.now()): boolean {
    if (this.perMinute === 0) return true
    const recent = (this.#admitted.get(key) ?? []).filter((at) => now - at < WINDOW_MS)
    this.#admitted.set(key, recent)
    if (recent.length >= this.perMinute) return false
    recent.push(now)
    return true
  }
}
