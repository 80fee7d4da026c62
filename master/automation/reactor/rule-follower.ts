import { LRUCache } from 'lru-cache'
import { coalesce } from '../../../shared/base/async/coalesce.ts'
import { Notifier, pause } from '../../../shared/base/async/wait.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { unlessDropped } from '../../control/client/jobs.ts'
import { PatientClient } from '../../control/client/patient-client.ts'
import { MAX_WAITING_BYTES } from '../../core/bounded-queue.ts'
import { type BusEvent, sizeOf } from '../../core/event.ts'
import { CURSORS, cursorOf, packCursor, type Rule } from '../../core/events/reactor-records.ts'
import type { FailureLog } from '../failure-log.ts'
import type { RunnerCaller } from '../runner.ts'
import { LoopGuard, SETTLE_MS } from './loop-guard.ts'
import { react } from './react.ts'

/** The longest that a test for a loop waits for the source's last jobs to end. */
const JOBS_END_MS = 60_000
const MAX_SOURCES = 100_000

const LOOP =
  'events from this source stopped whenever the rule paused, and began again whenever it acted, so it is a loop (reactor_rate_limit)'

/**
 * Takes one rule through the event log, and keeps its cursor. After a crash it meets again the events past the cursor, and
 * starts nothing twice, because each job is named after its event.
 */
export class RuleFollower {
  readonly #stop = new AbortController()
  readonly #signal: AbortSignal
  readonly #records: PatientClient
  readonly #guard: LoopGuard
  /** By source, the events that wait while it is tested for a loop. Other sources' go ahead. */
  readonly #held = new Map<string, BusEvent[]>()
  readonly #heldSize = { events: 0, bytes: 0 }
  readonly #released = new Notifier()
  readonly #lastJobs = new LRUCache<string, readonly string[]>({ max: MAX_SOURCES })
  /** Every event up to here has been dealt with, or is held. */
  #read = 0
  #saved: number | undefined
  readonly #save = coalesce(() => this.#saveCursor())

  constructor(
    private readonly rule: Rule,
    private readonly caller: RunnerCaller,
    private readonly failures: FailureLog,
    signal: AbortSignal,
  ) {
    this.#signal = AbortSignal.any([signal, this.#stop.signal])
    this.#records = new PatientClient(caller.config.paths, this.#signal)
    this.#guard = new LoopGuard(caller.config.options.reactor_rate_limit)
  }

  async run(): Promise<void> {
    try {
      await this.#follow()
      this.#stop.signal.throwIfAborted()
    } finally {
      this.#stop.abort()
    }
  }

  async #follow(): Promise<void> {
    const { key, pattern } = this.rule
    const cursor = await this.#records.ask('record', { collection: CURSORS, key })
    this.#saved = cursor === null ? undefined : cursorOf(cursor)
    const listening = { patterns: [pattern], after: this.#saved, unmask: true }
    for await (const { events, missed, position } of this.#records.stream('events', listening, this.#signal)) {
      if (missed > 0) {
        const reason =
          'events left the store before the rule had read them (keep_events_seconds, keep_events_megabytes)'
        await this.#fail({ position, tag: pattern }, reason)
      }
      for (const event of events) {
        await this.#take(event)
        this.#advance(event.position)
      }
      this.#advance(position)
    }
  }

  async #take(event: BusEvent): Promise<void> {
    const source = sourceOf(event)
    while (this.#isFull) {
      this.#signal.throwIfAborted()
      await this.#released.wait(undefined, this.#signal)
    }
    const held = this.#held.get(source)
    if (held === undefined && (await this.#handle(source, event))) return
    this.#count(event, 1)
    if (held !== undefined) held.push(event)
    else this.#inBackground(this.#hold(source, [event]))
  }

  get #isFull(): boolean {
    const { events, bytes } = this.#heldSize
    return events >= this.caller.config.options.reactor_worker_hwm || bytes > MAX_WAITING_BYTES
  }

  /** False if the event must be held. */
  async #handle(source: string, event: BusEvent): Promise<boolean> {
    // One that a reaction is known to have caused is limited by its depth.
    const isGuarded = event.depth === 0
    const verdict = isGuarded ? this.#guard.judge(source, event.firedAt, event.tag) : 'act'
    if (verdict === 'stop') await this.#fail(event, LOOP)
    if (verdict !== 'act') return verdict === 'stop'
    const { rule, caller, failures } = this
    const jobs = await react(event, { rule, caller, failures, records: this.#records, signal: this.#signal })
    if (jobs.length === 0 || !isGuarded) return true
    this.#guard.acted(source, event.firedAt, Date.now())
    this.#lastJobs.set(source, jobs)
    return true
  }

  async #hold(source: string, events: BusEvent[]): Promise<void> {
    this.#held.set(source, events)
    await this.#test(source)
    for (let [event] = events; event !== undefined; [event] = events) {
      if (await this.#handle(source, event)) {
        events.shift()
        this.#count(event, -1)
      } else await this.#test(source)
    }
    this.#held.delete(source)
    this.#advance(this.#read)
  }

  /** Lets the source's last reactions end, and then starts nothing for it for as long as the guard asks. */
  async #test(source: string): Promise<void> {
    const waiting = AbortSignal.any([this.#signal, AbortSignal.timeout(JOBS_END_MS)])
    const end = async (jid: string): Promise<void> => {
      for await (const _outcomes of this.#records.stream('follow', { jid, patienceMs: 0 }, waiting));
    }
    await Promise.all((this.#lastJobs.get(source) ?? []).map((jid) => end(jid).catch(unlessDropped)))
    const from = Date.now() + SETTLE_MS
    await pause(SETTLE_MS + this.#guard.quietMs(source), this.#signal)
    this.#signal.throwIfAborted()
    this.#guard.tested(source, from, Date.now())
  }

  #count(event: BusEvent, by: 1 | -1): void {
    this.#heldSize.events += by
    this.#heldSize.bytes += by * sizeOf(event)
    if (by < 0) this.#released.notify()
  }

  #fail({ position, tag }: Pick<BusEvent, 'position' | 'tag'>, reason: string): Promise<void> {
    const { pattern, files } = this.rule
    return this.failures.ofReaction(
      { event: position, tag, rule: pattern, file: files.join(', '), reason },
      this.#records,
    )
  }

  #advance(position: number): void {
    this.#read = position
    this.#inBackground(this.#save())
  }

  async #saveCursor(): Promise<void> {
    let position = this.#read
    for (const [first] of this.#held.values())
      if (first !== undefined) position = Math.min(position, first.position - 1)
    if (position === this.#saved) return
    await this.#records.ask('putRecord', { collection: CURSORS, key: this.rule.key, value: packCursor(position) })
    this.#saved = position
  }

  /** A fault ends the task, which then starts again from its cursor. */
  #inBackground(work: Promise<void>): void {
    work.catch((error: unknown) => this.#stop.abort(error))
  }
}

/** The minion that an event is from or about. All others count as one source. */
function sourceOf({ data }: BusEvent): string {
  const id = decodeDict(data).get('id')
  return typeof id === 'string' ? id : ''
}
