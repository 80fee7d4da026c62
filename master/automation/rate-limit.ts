import { LRUCache } from 'lru-cache'

const MAX_KEYS = 100_000

/** Admits each key so many times in any window. */
export class RateLimit {
  readonly #admitted = new LRUCache<string, number[]>({ max: MAX_KEYS })

  constructor(
    private readonly limit: number,
    private readonly windowMs: number,
  ) {}

  admits(key: string, now = performance.now()): boolean {
    const recent = (this.#admitted.get(key) ?? []).filter((at) => now - at < this.windowMs)
    this.#admitted.set(key, recent)
    if (recent.length >= this.limit) return false
    recent.push(now)
    return true
  }
}
