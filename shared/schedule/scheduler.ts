import { describeError } from '../base/errors/brine-error.ts'
import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import type { Logger } from '../system/log/logger.ts'
import { parseEntry, type ScheduleEntry } from './entry.ts'
import type { ScheduleMemory } from './memory.ts'
import { NamedTasks } from './named-tasks.ts'
import { START_TURN, Turns } from './turns.ts'

interface SchedulerSetup {
  readonly memory: ScheduleMemory
  readonly log: Logger
  /** Set where an earlier process of the same daemon has had the runs at start. */
  readonly isRestart?: boolean
  /** `turn` names this run of the entry. */
  run(entry: ScheduleEntry, turn: string): Promise<void>
  /** Counts the runs of an entry that an earlier process started. */
  runningElsewhere?(name: string): number
}

/** Runs the entries of a schedule when they are due. */
export class Scheduler {
  readonly #tasks: NamedTasks
  readonly #running = new Map<string, number>()
  /** The entries that have had their `run_on_start`, which an edit does not bring again. */
  readonly #started = new Set<string>()

  constructor(private readonly setup: SchedulerSetup) {
    this.#tasks = new NamedTasks(
      'schedule entry',
      async (name, spec, signal) => this.#keep(parseEntry(name, spec), signal),
      setup.log,
    )
  }

  /**
   * As in Salt, `enabled: False` among the entries turns them all off. An entry that is off or gone is forgotten, and
   * counts afresh if it returns. `isWhole` is false while more entries may yet be loaded.
   */
  update(schedule: Dict, isWhole = true): void {
    const { memory, log } = this.setup
    const entries = schedule.get('enabled') === false ? new Dict() : schedule.copy()
    entries.delete('enabled')
    this.#tasks.update(entries)
    for (const name of this.#started) if (!schedule.has(name)) this.#started.delete(name)
    if (!isWhole) return
    const active = [...entries].filter(([, spec]) => spec instanceof Dict && spec.get('enabled') !== false)
    memory
      .keepOnly(new Set(active.map(([name]) => str(name))))
      .catch((error: unknown) => log.info(`cannot forget old schedule entries: ${describeError(error)}`))
  }

  stop(): void {
    this.#tasks.stop()
  }

  async #keep(entry: ScheduleEntry, signal: AbortSignal): Promise<void> {
    if (!entry.enabled) return
    const turns = new Turns({ ...this.setup, entry, signal })
    const hasStarted = this.setup.isRestart || this.#started.has(entry.name)
    for await (const turn of turns.all(entry.runOnStart && !hasStarted)) {
      if (turn === START_TURN) this.#started.add(entry.name)
      if (entry.allows(Date.now())) void this.#fire(entry, turn)
    }
  }

  async #fire(entry: ScheduleEntry, turn: string): Promise<void> {
    const { run, log, runningElsewhere } = this.setup
    const { name, maxRunning } = entry
    const count = (change: number): unknown => this.#running.set(name, (this.#running.get(name) ?? 0) + change)
    const others = this.#running.get(name) ?? 0
    count(1)
    try {
      if (Math.max(others, runningElsewhere?.(name) ?? 0) < maxRunning) await run(entry, turn)
      else log.info(`a run of the schedule entry '${name}' was skipped: maxrunning is ${maxRunning}`)
    } catch (error) {
      log.error(`the schedule entry '${name}' failed: ${describeError(error)}`)
    } finally {
      count(-1)
    }
  }
}
