import { LRUCache } from 'lru-cache'
import type { JobRecord, Store } from './store.ts'

/**
 * Reads a job once for the many minions that speak of it together. The cache's own `fetch` will not do: it rejects a read
 * that was evicted meanwhile and found no job.
 */
export class RecentJobs {
  readonly #reads = new LRUCache<string, Promise<JobRecord | undefined>>({ max: 16 })

  constructor(private readonly store: Pick<Store, 'job'>) {}

  async get(jid: string): Promise<JobRecord | undefined> {
    const read = this.#reads.get(jid) ?? this.store.job(jid)
    this.#reads.set(jid, read)
    let job: JobRecord | undefined
    try {
      job = await read
      return job
    } finally {
      if (job === undefined) this.#reads.delete(jid)
    }
  }
}
