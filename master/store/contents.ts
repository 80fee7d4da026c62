import { remember } from '../../shared/base/collections/remember.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import type { JobStatus } from '../../shared/protocol/job.ts'
import type { MineFinding } from '../../shared/protocol/mine.ts'
import {
  type DeliveryKey,
  type Highstate,
  type Identity,
  type JobRecord,
  type KeyRecord,
  MASTER_ID,
  type StoredRecord,
} from '../core/store.ts'

/** All that a store knows of one minion's part in one job, besides the report. */
export interface DeliveryState {
  readonly status: JobStatus
  /** Null while a rollout holds it. */
  readonly expiresAt: number | null
  readonly cancel: boolean
  readonly retcode: number | null
  readonly finishedAt: number | null
}

export type Item =
  | ({ readonly kind: 'key' } & KeyRecord)
  | { readonly kind: 'grains'; readonly id: string; readonly grains: Uint8Array }
  | { readonly kind: 'sighting'; readonly id: string; readonly seenAt: number }
  | ({ readonly kind: 'mine' } & MineFinding)
  | ({ readonly kind: 'highstate' } & Highstate)
  | ({ readonly kind: 'record'; readonly collection: string } & StoredRecord)
  /** `minionJid` is the id in the report that brought the job into the store, if one did. */
  | ({ readonly kind: 'job'; readonly minionJid: string | null } & JobRecord)
  | ({ readonly kind: 'delivery'; readonly payload: Uint8Array | null; readonly inOutbox: boolean } & DeliveryKey &
      DeliveryState)

/** A whole store on its way into another, decrypted, but for its events. Keys come first, and a job before its deliveries. */
export interface Contents extends Identity {
  readonly lastJid: string
  readonly items: AsyncIterable<Item> | Iterable<Item>
}

/** The clock keeps two recoveries from one source apart. */
export function nextEpoch(...earlier: readonly number[]): number {
  return Math.max(Date.now(), ...earlier.map((epoch) => epoch + 1))
}

/** Counts what passes, for the operator who is to judge whether it is all there. */
export class ItemCounter {
  readonly counts = { keys: 0, grains: 0, mine_entries: 0, records: 0, jobs: 0, reports: 0 }
  /** The time of the latest thing that the source had heard of. */
  newest = 0

  async *of(items: Contents['items']): AsyncIterable<Item> {
    for await (const item of items) {
      this.#note(item)
      yield item
    }
  }

  #note(item: Item): void {
    const { counts } = this
    if (item.kind === 'key') counts.keys++
    if (item.kind === 'grains') counts.grains++
    if (item.kind === 'mine') counts.mine_entries++
    if (item.kind === 'record') counts.records++
    if (item.kind === 'job') counts.jobs++
    if (item.kind === 'delivery' && item.payload !== null) counts.reports++
    const time =
      ('createdAt' in item && item.createdAt) ||
      ('finishedAt' in item && item.finishedAt) ||
      ('seenAt' in item && item.seenAt)
    this.newest = Math.max(this.newest, time || 0)
  }
}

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
      } else if (item.kind === 'delivery' && item.minion === MASTER_ID && item.status === 'running') {
        // It may have gone further than the copy says, so it is not resumed.
        yield { ...item, status: 'interrupted', finishedAt: Date.now() }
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
