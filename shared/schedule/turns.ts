import { randomUUID } from 'node:crypto'
import { pause } from '../base/async/wait.ts'
import { messageOf } from '../base/errors/brine-error.ts'
import type { Logger } from '../system/log/logger.ts'
import { bootId } from '../system/process/process-identity.ts'
import { clockOffset, monotonicNow, monotonicOf, stampOf } from './clock.ts'
import type { ScheduleEntry } from './entry.ts'
import type { EntryRecord, ScheduleMemory } from './memory.ts'

/** A timer does not notice that the clock was set, so a long wait is taken in steps. */
const LONGEST_WAIT_MS = 5000
/** The two clocks are read one after the other, so they seem to differ by a little. */
const SMALLEST_STEP_MS = 500
/** A larger step forward is to or from a wrong clock, such as one that starts in 1970, and no run is made up for it. */
const LARGEST_STEP_MADE_UP_MS = 7 * 86_400_000
/** A pattern for every hour would otherwise stand still for as long as the clock was set back. */
const LONGEST_HOURLY_STANDSTILL_MS = 600_000
const TIMES_REMEMBERED = 64
/** At a minion's start, an entry of its configuration may be about to give way to pillar's of the same name. */
const CHANGED_INTERVAL_DELAY_MS = 60_000

/** The name of the run that `run_on_start` adds. */
export const START_TURN = 'start'

interface TurnsSetup {
  readonly entry: ScheduleEntry
  readonly memory: ScheduleMemory
  readonly log: Logger
  readonly signal: AbortSignal
}

/**
 * Waits for each run of one entry, and gives it a name that every master of a cluster arrives at. A run is recorded
 * before it is given, because it may be a reboot.
 */
export class Turns {
  constructor(private readonly setup: TurnsSetup) {}

  async *all(runAtStart: boolean): AsyncGenerator<string> {
    const { entry, memory } = this.setup
    if (runAtStart) {
      await this.#sleepUntil(monotonicNow() + entry.splayMs())
      const record = await this.#read()
      if (record === undefined) return
      // One master's start, which the others may recognise as a repeat, must not put off the cluster's next run.
      const isDue = monotonicOf(record.since) + entry.intervalMs <= monotonicNow()
      if (entry.intervalMs > 0 && (isDue || !memory.isShared)) await this.#write(this.#recordAt(monotonicNow()))
      yield START_TURN
    }
    yield* entry.intervalMs > 0 ? this.#byInterval() : this.#byCalendar()
  }

  async *#byInterval(): AsyncGenerator<string> {
    const { entry } = this.setup
    const { intervalMs, longestSplayMs } = entry
    /** Keeps another master's clock, or a record that could not be written, from bringing a run forward. */
    let lastDue = Number.NEGATIVE_INFINITY
    for (let record = await this.#read(); record !== undefined; record = await this.#read()) {
      let since = Math.max(monotonicOf(record.since), lastDue)
      // After a reboot the clock may be behind the record, which would then put the run off anew at every start.
      if (record.since.boot !== bootId && record.since.wall > Date.now()) await this.#restamp(record, since)
      let due = since + intervalMs
      if (record.intervalMs !== intervalMs) {
        due = Math.max(due, monotonicNow() + Math.min(intervalMs, CHANGED_INTERVAL_DELAY_MS))
      } else if (due + longestSplayMs < monotonicNow()) {
        // However many runs were missed, one is due now. A disk that takes no record would repeat it at every start.
        due = monotonicNow()
        since = due - intervalMs
        if (!(await this.#write({ ...record, since: stampOf(since) }))) due += intervalMs
      }
      await this.#sleepUntil(due + entry.splayMs(), () => this.#restamp(record, since))
      lastDue = due
      if ((await this.#read())?.turn !== record.turn) continue
      // Counted from when it was due, so that splay does not stretch an interval.
      if (due + intervalMs < monotonicNow()) lastDue = monotonicNow()
      await this.#write(this.#recordAt(lastDue))
      yield record.turn
    }
  }

  async *#byCalendar(): AsyncGenerator<string> {
    const { entry, signal } = this.setup
    const record = await this.#read()
    if (record === undefined) return
    let { done } = record
    // A restart during a run's splay does not lose that run.
    let after = Math.min(Math.max(record.since.wall, Date.now() - entry.longestSplayMs), Date.now())
    let leftAt = Number.NEGATIVE_INFINITY
    while (!signal.aborted) {
      if (entry.isHourly) done = done.filter((moment) => moment < Date.now() + LONGEST_HOURLY_STANDSTILL_MS)
      let due = entry.next(after)
      while (due !== undefined && done.includes(due)) due = entry.next(due)
      const step = await this.#watchClock((due ?? Number.POSITIVE_INFINITY) + entry.splayMs())
      if (step > 0) {
        leftAt = Date.now() - step
        after = Date.now()
      } else if (step < 0) {
        // Back from a wrong time, it takes up where it left off.
        const hasReturned = Math.abs(Date.now() - leftAt) < LARGEST_STEP_MADE_UP_MS
        after = Math.min(after, Date.now(), hasReturned ? leftAt - LONGEST_WAIT_MS : after)
        leftAt = Number.NEGATIVE_INFINITY
      } else if (due !== undefined && !signal.aborted) {
        after = Date.now()
        done = [...done, ...this.#timesBetween(due, after)].slice(-TIMES_REMEMBERED)
        await this.#write({ ...this.#recordAt(monotonicNow()), done })
        yield `at ${due}`
      }
    }
  }

  /** One run stands for all the times that the clock passed over. */
  #timesBetween(first: number, last: number): number[] {
    const times = [first]
    let next = this.setup.entry.next(first)
    for (; next !== undefined && next <= last && times.length < TIMES_REMEMBERED; next = this.setup.entry.next(next))
      times.push(next)
    return times
  }

  /** Gives 0 once the wall clock has reached `moment`, or the size of a step that calls for a new plan. */
  async #watchClock(moment: number): Promise<number> {
    const { signal } = this.setup
    for (let offset = clockOffset(); Date.now() < moment && !signal.aborted; ) {
      await pause(Math.min(moment - Date.now(), LONGEST_WAIT_MS), signal)
      const step = clockOffset() - offset
      if (step < -SMALLEST_STEP_MS || step > LARGEST_STEP_MADE_UP_MS) return step
      offset += step
    }
    return 0
  }

  /** Waits on the monotonic clock, and calls `onStep` when the wall clock is set meanwhile. */
  async #sleepUntil(moment: number, onStep?: () => Promise<void>): Promise<void> {
    const { signal } = this.setup
    for (let offset = clockOffset(); monotonicNow() < moment && !signal.aborted; ) {
      await pause(Math.min(moment - monotonicNow(), LONGEST_WAIT_MS), signal)
      const step = clockOffset() - offset
      offset += step
      if (Math.abs(step) > SMALLEST_STEP_MS && !signal.aborted) await onStep?.()
    }
  }

  /** Only the wall clock's time is of use after a reboot, so it must be by the clock as it is now set. */
  async #restamp(record: EntryRecord, since: number): Promise<void> {
    if (!this.setup.memory.isShared) await this.#write({ ...record, since: stampOf(since) })
  }

  #recordAt(monotonic: number): EntryRecord {
    return { turn: randomUUID(), since: stampOf(monotonic), intervalMs: this.setup.entry.intervalMs, done: [] }
  }

  /** Begins the record if there is none, and waits for a store that is away. Undefined once the entry is stopped. */
  async #read(): Promise<EntryRecord | undefined> {
    const { entry, memory, log, signal } = this.setup
    while (!signal.aborted) {
      try {
        const record = await memory.read(entry.name)
        if (signal.aborted) break
        if (record !== undefined) return record
        if (await this.#write(this.#recordAt(monotonicNow()))) continue
      } catch (error) {
        log.info(`the schedule entry '${entry.name}' waits for the store: ${messageOf(error)}`)
      }
      await pause(Math.min(entry.intervalMs || LONGEST_WAIT_MS, LONGEST_WAIT_MS), signal)
    }
    return undefined
  }

  async #write(record: EntryRecord): Promise<boolean> {
    const { entry, memory, log } = this.setup
    try {
      await memory.write(entry.name, record)
      return true
    } catch (error) {
      log.warning(`cannot record the time of the schedule entry '${entry.name}': ${messageOf(error)}`)
      return false
    }
  }
}
