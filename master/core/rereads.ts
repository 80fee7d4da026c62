import { coalesce } from '../../shared/base/async/coalesce.ts'
import { remember } from '../../shared/base/collections/remember.ts'

/** A part of the store that a master keeps a copy of, by minion. */
export interface Copy<T> {
  readAll(): Promise<T[]>
  read(ids: readonly string[]): Promise<T[]>
  /** The minions that the copy has anything for. */
  ids(): Iterable<string>
  /** Makes the copy hold exactly these for one minion. */
  replace(id: string, records: readonly T[]): void
}

/** Brings a copy back in line with the store. Reads take turns, so an older one never overwrites a newer. */
export class Rereads<T extends { readonly id: string }> {
  #stale = new Set<string>()
  #isAllStale = false
  readonly #run = coalesce(() => this.#reread())

  constructor(private readonly copy: Copy<T>) {}

  one(id: string): Promise<void> {
    this.#stale.add(id)
    return this.#run()
  }

  all(): Promise<void> {
    this.#isAllStale = true
    return this.#run()
  }

  async #reread(): Promise<void> {
    const [asked, isAll] = [[...this.#stale], this.#isAllStale]
    this.#stale = new Set()
    this.#isAllStale = false
    try {
      const records = await (isAll ? this.copy.readAll() : this.copy.read(asked))
      const byId = new Map<string, T[]>(Array.from(isAll ? this.copy.ids() : asked, (id) => [id, []]))
      for (const record of records) remember(byId, record.id, () => []).push(record)
      // What changed during the read is about to be read again.
      for (const [id, found] of byId) if (!this.#stale.has(id)) this.copy.replace(id, found)
    } catch (error) {
      this.#isAllStale = true
      throw error
    }
  }
}
