import { pause } from '../async/bell.ts'
import { NamedTasks } from '../async/named-tasks.ts'
import { describeError } from '../errors/brine-error.ts'
import type { Logger } from '../log/logger.ts'
import { Dict } from '../values/dict.ts'
import { parseEntry, type ScheduleEntry } from './entry.ts'

/** A timer stands still while a machine sleeps and does not follow the clock, so a long wait is taken in steps. */
const LONGEST_WAIT_MS = 30_000

export interface Turn {
  /** Before any splay. */
  readonly due: number
  /** Whether it is the run that `run_on_start` adds. */
  readonly atStart: boolean
}

/** Runs the entries of a schedule when they are due. Runs that were missed while it was not running are not made up. */
export class Scheduler {
  readonly #tasks: NamedTasks
  readonly #running = new Map<string, number>()

  /** `runningElsewhere` counts the runs of an entry that an earlier process started. */
  constructor(
    private readonly run: (entry: ScheduleEntry, turn: Turn) => Promise<void>,
    private readonly log: Logger,
    private readonly runningElsewhere: (name: string) => number = () => 0,
  ) {
    this.#tasks = new NamedTasks(
      'schedule entry',
      async (name, spec, signal) => this.#keep(parseEntry(name, spec), signal),
      log,
    )
  }

  /** As in Salt, `enabled: False` among the entries turns them all off. */
  update(schedule: Dict): void {
    const entries = schedule.get('enabled') === false ? new Dict() : schedule.copy()
    entries.delete('enabled')
    this.#tasks.update(entries)
  }

  stop(): void {
    this.#tasks.stop()
  }

  async #keep(entry: ScheduleEntry, signal: AbortSignal): Promise<void> {
    let due = entry.runOnStart ? Date.now() : entry.next(Date.now())
    for (let atStart = entry.runOnStart; entry.enabled && due !== undefined; atStart = false) {
      const at = due + entry.splayMs()
      while (Date.now() < at && !signal.aborted) await pause(Math.min(at - Date.now(), LONGEST_WAIT_MS), signal)
      if (signal.aborted) return
      if (entry.allows(Date.now())) void this.#fire(entry, { due, atStart })
      // Counted from when it was due, so that splay does not stretch an interval.
      const next = entry.next(due)
      due = next !== undefined && next < Date.now() ? entry.next(Date.now()) : next
    }
  }

  async #fire(entry: ScheduleEntry, turn: Turn): Promise<void> {
    const { name, maxRunning } = entry
    const count = (change: number): unknown => this.#running.set(name, (this.#running.get(name) ?? 0) + change)
    const others = this.#running.get(name) ?? 0
    count(1)
    try {
      if (Math.max(others, this.runningElsewhere(name)) < maxRunning) await this.run(entry, turn)
      else this.log.info(`a run of the schedule entry '${name}' was skipped: maxrunning is ${maxRunning}`)
    } catch (error) {
      this.log.error(`the schedule entry '${name}' failed: ${describeError(error)}`)
    } finally {
      count(-1)
    }
  }
}
