// What the master's returners keep in the store: how far each has read the log, and what went wrong.

import { randomUUID } from 'node:crypto'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import { clock } from '../clock.ts'
import type { MasterOptions } from '../config.ts'
import type { Store, StoredRecord } from '../store.ts'

export const RETURNERS = 'returners-v1'

const MAX_RETURNERS = 1000
/** For how long `doctor` tells of rows that will never be written. */
const LOSS_SHOWN_MS = 86_400_000

/** One returner, in the role that one option gives it. */
export interface Feed {
  readonly key: string
  readonly option: 'master_job_cache' | 'event_return'
  readonly returner: string
}

export interface FeedState {
  /** Tells this log from that of any other master that writes to the same place. */
  readonly id: string
  /** Every event up to here has been dealt with. A database that keeps the position too may be further on. */
  readonly position: number
  /** Why it cannot go on at present. */
  readonly fault?: string
  /** The last time that something was left out for good. */
  readonly loss?: { readonly at: number; readonly reason: string }
}

export interface ReturnerHealth extends Omit<Feed, 'key'>, Pick<FeedState, 'fault' | 'loss'> {
  /** For how long the oldest event that it has yet to read has waited. */
  readonly lagMs: number
}

export function feedsOf({ master_job_cache, event_return }: MasterOptions): Feed[] {
  const named = (option: Feed['option'], names: readonly string[]): Feed[] =>
    [...new Set(names)]
      .filter((returner) => returner !== '' && returner !== 'local_cache')
      .map((returner) => ({ key: `${option}.${returner}`, option, returner }))
  return [...named('master_job_cache', [master_job_cache]), ...named('event_return', event_return)]
}

export const feedStateOf = ({ value }: StoredRecord): FeedState => unpack(value) as FeedState

/** A new returner starts at the end of the log. One that was removed is forgotten, so that it does not catch up if it returns. */
export async function prepareFeeds(options: MasterOptions, store: Store): Promise<void> {
  const kept = new Set((await store.records(RETURNERS, { limit: MAX_RETURNERS })).map(({ key }) => key))
  const position = await store.lastEvent()
  const added = feedsOf(options).filter(({ key }) => !kept.delete(key))
  const fresh = (): Uint8Array => pack({ id: randomUUID(), position } satisfies FeedState)
  await Promise.all([
    ...added.map(({ key }) => store.putRecord(RETURNERS, key, fresh(), { expected: null })),
    ...Array.from(kept, (key) => store.deleteRecord(RETURNERS, key)),
  ])
}

export function returnerHealth(options: MasterOptions, store: Store): Promise<ReturnerHealth[]> {
  async function healthOf({ key, ...feed }: Feed): Promise<ReturnerHealth> {
    const record = await store.record(RETURNERS, key)
    if (record === undefined) return { ...feed, lagMs: 0, fault: 'it has not started' }
    const { position, fault, loss } = feedStateOf(record)
    const [oldest] = (await store.events(position)).entries
    const now = clock.now()
    const isRecent = loss !== undefined && now - loss.at < LOSS_SHOWN_MS
    return { ...feed, lagMs: Math.max(0, now - (oldest?.firedAt ?? now)), fault, loss: isRecent ? loss : undefined }
  }
  return Promise.all(feedsOf(options).map(healthOf))
}
