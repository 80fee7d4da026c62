import { LRUCache } from 'lru-cache'

const MINUTE_MS = 60_000
const MAX_SOURCES = 100_000

/** How long after a reaction has ended the events that it caused may still come. */
export const SETTLE_MS = 2000
/** How long each test listens for events that nothing caused. They differ, so that no steady rhythm passes them all. */
const QUIET_MS = [2000, 8000, 3000, 13_000]
/** An event that comes this soon after a reaction may have been caused by it. */
const PROMPT_MS = 5000

/** `hold` asks for a test: start nothing for this source for a while, and then say when that was, through `tested`. */
export type Verdict = 'act' | 'hold' | 'stop'

type Source =
  /** `acted` are the times of events that were fired after `since`, and so may have been caused by a reaction. */
  | { readonly kind: 'counting'; readonly since: number; readonly acted: number[] }
  /** No reaction to this source had any effect between `from` and `to`. */
  | { readonly kind: 'tested'; readonly round: number; readonly from: number; readonly to: number; readonly tags: Tags }

/** What a source has sent since its first test. */
interface Tags {
  readonly seen: Set<string>
  /** Whether it has started again with a tag that it had sent before. Any other tag is then no part of the loop. */
  areSteady: boolean
}

/**
 * Finds the loops whose events do not say what caused them, as when a reaction writes the file that a beacon watches.
 * A high rate only raises the question. What answers it is that a loop falls silent whenever the rule pauses, and starts
 * again as soon as the rule does, whereas honest events come regardless. Times are in milliseconds since 1970.
 */
export class LoopGuard {
  readonly #sources = new LRUCache<string, Source>({ max: MAX_SOURCES })

  /** @param perMinute The rate that raises the question. With 0, none does. */
  constructor(private readonly perMinute: number) {}

  /** A source's events must be judged in the order in which they were fired. */
  judge(id: string, firedAt: number, tag: string): Verdict {
    const source = this.#sources.get(id)
    if (source === undefined) return 'act'
    if (source.kind === 'counting') {
      const recent = source.acted.filter((at) => firedAt - at < MINUTE_MS)
      return recent.length >= this.perMinute ? 'hold' : 'act'
    }
    const { round, from, to, tags } = source
    const isNew = !tags.seen.has(tag)
    if (round === QUIET_MS.length) {
      // It is a loop, and its last reactions have settled. What comes later than that, none of them has caused.
      if (firedAt >= from) return this.#clear(id, to)
      return tags.areSteady && isNew ? 'act' : 'stop'
    }
    if (firedAt >= from && (firedAt <= to || firedAt > to + PROMPT_MS)) return this.#clear(id, to)
    if (firedAt < from) {
      tags.seen.add(tag)
      return 'act'
    }
    tags.areSteady ||= !isNew
    return 'hold'
  }

  /** The rule has just started something for this source's event. */
  acted(id: string, firedAt: number, now: number): void {
    if (this.perMinute === 0) return
    const source = this.#sources.get(id)
    if (source === undefined) this.#clear(id, now)
    else if (source.kind === 'counting' && firedAt > source.since && source.acted.push(firedAt) > this.perMinute)
      source.acted.shift()
  }

  /** How long the test that `hold` has asked for must last, once earlier reactions have settled. After the last, that is all. */
  quietMs(id: string): number {
    return QUIET_MS[this.#nextRound(id)] ?? 0
  }

  tested(id: string, from: number, to: number): void {
    const source = this.#sources.get(id)
    const tags = source?.kind === 'tested' ? source.tags : { seen: new Set<string>(), areSteady: false }
    this.#sources.set(id, { kind: 'tested', round: this.#nextRound(id), from, to, tags })
  }

  #nextRound(id: string): number {
    const source = this.#sources.get(id)
    return source?.kind === 'tested' ? source.round + 1 : 0
  }

  #clear(id: string, since: number): 'act' {
    this.#sources.set(id, { kind: 'counting', since, acted: [] })
    return 'act'
  }
}
