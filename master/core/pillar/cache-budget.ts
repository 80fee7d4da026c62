import { LRUCache } from 'lru-cache'

/** What a small object with a key in a map takes, roughly. */
export const ENTRY_BYTES = 300

/** One budget for several kinds of cached thing: whatever was used least recently goes first. */
export class CacheBudget {
  readonly #entries: LRUCache<string, object>
  #caches = 0
  #evictions = 0

  constructor(readonly maxBytes: number) {
    this.#entries = new LRUCache({
      maxSize: maxBytes,
      dispose: (_value, _key, reason) => {
        if (reason === 'evict') this.#evictions++
      },
    })
  }

  newCache<T extends object>(): Cache<T> {
    const prefix = `${++this.#caches} `
    const entries = this.#entries
    return {
      get: (key) => entries.get(prefix + key) as T | undefined,
      set: (key, value, bytes) => entries.set(prefix + key, value, { size: ENTRY_BYTES + key.length + bytes }),
      delete: (key) => entries.delete(prefix + key),
    }
  }

  stats(): { entries: number; bytes: number; maxBytes: number; evictions: number } {
    const { size, calculatedSize } = this.#entries
    return { entries: size, bytes: calculatedSize, maxBytes: this.maxBytes, evictions: this.#evictions }
  }

  clear(): void {
    this.#entries.clear()
  }
}

export interface Cache<T> {
  get(key: string): T | undefined
  set(key: string, value: T, bytes: number): void
  delete(key: string): void
}
