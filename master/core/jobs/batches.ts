// What the store keeps of a rollout that has a health check: the batch that is under way, and why the rollout stopped.

import { pack, unpack } from '../../../shared/protocol/frames.ts'
import { clock } from '../clock.ts'
import type { Store } from '../store.ts'

const BATCHES = 'rollout-batches-v1'
const STOPS = 'rollout-stops-v1'
const STOP_KEPT_MS = 365 * 86_400_000
const PAGE = 1000

/** It is stored before its minions are released, and stays until the next takes its place or the rollout has ended. */
export interface Batch {
  /** From 1. */
  readonly number: number
  readonly minions: readonly string[]
  /** The job that checks it, once that has been sent. */
  readonly check?: string
}

/** Why a rollout ended without passing all its checks. */
export interface RolloutStop {
  readonly reason: string
  /** The check that failed. Left out if the rollout was cancelled. */
  readonly check?: string
  /** Where it failed. */
  readonly minions: readonly string[]
}

export class Batches {
  constructor(private readonly store: Pick<Store, 'record' | 'records' | 'putRecord' | 'deleteRecord'>) {}

  async current(jid: string): Promise<Batch | undefined> {
    const record = await this.store.record(BATCHES, jid)
    return record && (unpack(record.value) as Batch)
  }

  /** False if another master has changed it since `current` gave `from`. */
  replace(jid: string, from: Batch | undefined, to: Batch): Promise<boolean> {
    return this.store.putRecord(BATCHES, jid, pack(to), { expected: from === undefined ? null : pack(from) })
  }

  async end(jid: string): Promise<void> {
    await this.store.deleteRecord(BATCHES, jid)
  }

  /** The rollouts that have a batch under way, which may be their last. */
  async *open(): AsyncGenerator<string> {
    for (let after: string | undefined; ; ) {
      const page = await this.store.records(BATCHES, { after, limit: PAGE })
      for (const { key } of page) yield key
      if (page.length < PAGE) return
      after = page.at(-1)?.key
    }
  }

  async stopOf(jid: string): Promise<RolloutStop | undefined> {
    const record = await this.store.record(STOPS, jid)
    return record && (unpack(record.value) as RolloutStop)
  }

  /** The first reason stands. */
  async stop(jid: string, stop: RolloutStop): Promise<void> {
    await this.store.putRecord(STOPS, jid, pack(stop), { expected: null, expiresAt: clock.now() + STOP_KEPT_MS })
  }
}
