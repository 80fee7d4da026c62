// What the reactor keeps in the store: how far each rule has read the log, and what went wrong.

import { hash } from 'node:crypto'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import { clock } from '../clock.ts'
import type { MasterOptions } from '../config.ts'
import type { ReactionSource, Store, StoredRecord } from '../store.ts'

export const CURSORS = 'reactor-cursors-v1'
export const FAILURES = 'reactor-failures-v1'

const MAX_RULES = 2000
const FAILURES_READ = 100

export interface Rule {
  /** It outlasts a change to the rule's files, and so does its cursor. */
  readonly key: string
  /** A wildcard on the tag. */
  readonly pattern: string
  readonly files: readonly string[]
}

/** A reaction that failed or was stopped, or events that a rule never saw. */
export interface ReactionFailure extends ReactionSource {
  /** When it failed. */
  readonly at: number
  readonly reason: string
  /** The runner or wheel job that failed, if it came to that. */
  readonly jid?: string
}

export interface ReactorHealth {
  /** For how long the oldest event that some rule has yet to read has waited. */
  readonly lagMs: number
  /** Recent ones, newest event first. */
  readonly failures: readonly ReactionFailure[]
}

export function rulesOf({ reactor }: Pick<MasterOptions, 'reactor'>): Rule[] {
  const written = reactor.flatMap((entry) => [...entry])
  return written.map(([pattern, files], index) => {
    const earlier = written.slice(0, index).filter(([other]) => other === pattern).length
    return { key: `${hash('sha256', pattern)}-${earlier}`, pattern, files }
  })
}

export const packCursor = (position: number): Uint8Array => Buffer.from(String(position))
export const cursorOf = ({ value }: StoredRecord): number => Number(Buffer.from(value).toString())
export const failureOf = ({ value }: StoredRecord): ReactionFailure => unpack(value) as ReactionFailure

/** The keys put the newest event first. A failure that is met again, after a crash, takes the place of its first record. */
export function failureRecord(failure: ReactionFailure): { key: string; value: Uint8Array } {
  const { event, rule, file, reason, jid } = failure
  const rank = String(Number.MAX_SAFE_INTEGER - event).padStart(16, '0')
  return { key: `${rank}-${hash('sha256', pack([rule, file, reason, jid]))}`, value: pack(failure) }
}

/** A new rule starts at the end of the log. One that was removed is forgotten, so that it does not catch up if it returns. */
export async function prepareCursors(rules: readonly Rule[], store: Store): Promise<void> {
  const kept = new Set((await store.records(CURSORS, { limit: MAX_RULES })).map(({ key }) => key))
  const value = packCursor(await store.lastEvent())
  const added = rules.filter(({ key }) => !kept.delete(key))
  await Promise.all([
    ...added.map(({ key }) => store.putRecord(CURSORS, key, value, { expected: null })),
    ...Array.from(kept, (key) => store.deleteRecord(CURSORS, key)),
  ])
}

/** Undefined if there is no reactor. */
export async function reactorHealth(options: MasterOptions, store: Store): Promise<ReactorHealth | undefined> {
  if (options.reactor.length === 0) return undefined
  const [cursors, failures] = await Promise.all([
    store.records(CURSORS, { limit: MAX_RULES }),
    store.records(FAILURES, { limit: FAILURES_READ }),
  ])
  const [oldest] = cursors.length === 0 ? [] : (await store.events(Math.min(...cursors.map(cursorOf)))).entries
  const now = clock.now()
  return {
    lagMs: Math.max(0, now - (oldest?.firedAt ?? now)),
    failures: failures.map(failureOf).filter(({ at }) => now - at < options.health_window * 1000),
  }
}
