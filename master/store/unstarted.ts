import { remember } from '../../shared/base/collections/remember.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import type { Item } from './contents.ts'

/**
 * What had not started when a store was copied. Nobody can tell from the copy whether it is still wanted, or was
 * cancelled or has run since, so the new store has it as cancelled, and the operator gets the list.
 */
export class Unstarted {
  readonly #jobs = new Map<string, { function: string; minions: string[] }>()

  note(jid: string, fun: string, minion: string): void {
    remember(this.#jobs, jid, () => ({ function: fun, minions: [] })).minions.push(minion)
  }

  async *cancelledIn(items: AsyncIterable<Item> | Iterable<Item>): AsyncIterable<Item> {
    const functions = new Map<string, string>()
    for await (const item of items) {
      if (item.kind === 'job') functions.set(item.jid, item.fun)
      if (item.kind === 'delivery' && item.status === 'queued') {
        this.note(item.jid, functions.get(item.jid) ?? '', item.minion)
        yield { ...item, status: 'cancelled', finishedAt: Date.now() }
      } else yield item
    }
  }

  /** The fields of a runner's result. */
  listing(): Record<string, Plain> {
    const cancelled = new Map([...this.#jobs].map(([jid, job]) => [jid, { ...job, minions: job.minions.toSorted() }]))
    if (cancelled.size === 0) return { cancelled }
    const advice =
      'These had not started when the store was copied. Send again those that are still wanted: brine-run jobs.retry JID'
    return { cancelled, about_cancelled: advice }
  }
}
