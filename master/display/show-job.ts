import { appendTo } from '../../shared/base/collections/append-to.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { joinLines } from '../../shared/base/text/lines.ts'
import { oneLine, printable } from '../../shared/base/text/terminal.ts'
import { someOf } from '../../shared/base/text/words.ts'
import { Exit } from '../../shared/cli/exit.ts'
import type { Printer } from '../../shared/cli/printer.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { warningsOfPayload } from '../../shared/protocol/payload.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'
import { outcomesAcrossRestarts } from '../control/client/across-restarts.ts'
import type { MasterClient } from '../control/client/client.ts'
import type { Sighting } from '../core/fleet/presence.ts'
import type { Outcome } from '../core/store.ts'
import { exitStatusOf, ProgramResults, shownResult } from './outcomes.ts'
import { type Ending, isAbsent, stopLines, summaryLines } from './summary.ts'
import { Watcher } from './watcher.ts'

export interface DisplayFlags {
  readonly static?: boolean
  readonly follow?: boolean
  readonly group?: boolean
  readonly summary?: boolean
  readonly progress?: boolean
  /** The minions that are absent are not shown, and do not count for the exit status unless all are. */
  readonly hideTimeout?: boolean
}

export interface Display extends DisplayFlags {
  /** How long to wait for a minion that is not connected. */
  readonly patienceMs: number
  /** How many minions the job went to, for `progress`. */
  readonly total?: number
  /** The results are data for a program, which must get their real values or a failure. */
  readonly unmask?: boolean
  /** Learns which of those values are secret. */
  readonly secrets?: Secrets
  /** The job is a rollout with a health check, whose failure is the command's too. */
  readonly hasCheck?: boolean
}

/** Prints results in one of three ways: as they come, together, or folded. */
interface Results {
  add(outcome: Outcome, value: Value): void
  print(printer: Printer): void
}

const INTERRUPTED = 130

/**
 * Has Ctrl-C end the command and leave the job running. Gives the function that undoes this, without which the API and the
 * reactor would keep every job's results for as long as they run.
 */
export function detachOnInterrupt(jid: string, printSoFar: () => void = () => {}): () => void {
  const detach = (): void => {
    printSoFar()
    process.stderr.write(
      `\nThe job goes on. To come back: brine-run jobs.attach ${jid}\nTo stop it: brine-run jobs.cancel ${jid}\n`,
    )
    process.exit(INTERRUPTED)
  }
  process.once('SIGINT', detach)
  return () => process.off('SIGINT', detach)
}

/** Prints a job's results as they come, and gives the exit status. Ctrl-C leaves the job running. */
export async function showJob(jid: string, display: Display, master: MasterClient, printer: Printer): Promise<number> {
  const watcher = openWatcher(jid, display, master, printer)
  const aside = (print: () => void): void => (watcher ? watcher.aside(print) : print())
  const results = await openResults(display, printer, aside)
  const stopWatching = detachOnInterrupt(jid, () => aside(() => results.print(printer)))
  const endings: Ending[] = []
  /** The minions that gave each warning. */
  const warnings = new Map<string, string[]>()
  const forProgram = display.unmask ? new ProgramResults(display.secrets) : undefined
  const isHidden = (ending: Ending): boolean => display.hideTimeout === true && isAbsent(ending)
  try {
    for await (const outcome of outcomesAcrossRestarts(jid, display.patienceMs, master, display)) {
      endings.push({ minion: outcome.minion, status: outcome.status, held: outcome.held })
      for (const warning of outcome.payload === null ? [] : warningsOfPayload(outcome.payload))
        appendTo(warnings, warning, outcome.minion)
      if (!isHidden(outcome)) results.add(outcome, forProgram ? forProgram.of(outcome) : shownResult(outcome))
      if (display.progress)
        aside(() => process.stderr.write(`Ended on ${endings.length} of ${display.total} minions\n`))
    }
  } finally {
    stopWatching()
    await watcher?.close()
    results.print(printer)
  }
  for (const [warning, minions] of warnings)
    process.stderr.write(`${printable(oneLine(`Warning from ${someOf(minions.toSorted())}: ${warning}`))}\n`)
  const stop = display.hasCheck ? (await master.ask('job', { jid })).stop : undefined
  const shown = endings.filter((ending) => !isHidden(ending))
  const status = exitStatusOf(
    (shown.length > 0 ? shown : endings).map((ending) => ending.status),
    stop,
  )
  if (status !== 0 || display.summary) await printSummary(jid, endings, master)
  if (stop !== undefined) process.stderr.write(printable(joinLines(stopLines(stop))))
  if (forProgram?.whyWithheld === undefined) return status
  process.stderr.write(printable(`ERROR: ${forProgram.whyWithheld}\n`))
  return status || Exit.denied
}

function openWatcher(jid: string, { follow }: Display, master: MasterClient, printer: Printer): Watcher | undefined {
  // With results going to a pipe, the program at its other end may be drawing on this terminal.
  const live = process.stderr.isTTY && process.stdout.isTTY && process.env.TERM !== 'dumb'
  const outputTo = ['json', 'yaml'].includes(printer.format) ? process.stderr : process.stdout
  return live || follow
    ? new Watcher({ jid, master, live, color: printer.color, outputTo: follow ? outputTo : undefined })
    : undefined
}

async function openResults(display: Display, printer: Printer, aside: (print: () => void) => void): Promise<Results> {
  if (display.group) {
    const { Groups } = await import('./groups.ts')
    return new Groups()
  }
  // Results wait for the end under --follow too, so that they do not land in the middle of the output.
  if (!display.static && !display.follow && printer.format !== 'json') {
    return {
      add: ({ minion, status }, value) =>
        aside(() => printer.print(new Dict([[minion, value]]), status !== 'succeeded')),
      print() {},
    }
  }
  const entries: [string, Value][] = []
  return {
    add: ({ minion }, value) => entries.push([minion, value]),
    print: () => printer.print(new Dict(entries.sort(([a], [b]) => (a < b ? -1 : 1)))),
  }
}

async function printSummary(jid: string, endings: readonly Ending[], master: MasterClient): Promise<void> {
  const absent = endings.filter(isAbsent).map(({ minion }) => minion)
  const sightings = absent.length === 0 ? [] : await sightingsOf(absent, master)
  process.stderr.write(printable(joinLines(summaryLines(jid, endings, sightings))))
  const shortage = absent.length === 0 ? undefined : master.shortage()
  if (shortage !== undefined) process.stderr.write(`Note: ${shortage}.\n`)
}

/** A user of `publisher_acl` is not told, and a master that has just stopped must not change the exit status. */
async function sightingsOf(ids: readonly string[], master: MasterClient): Promise<readonly Sighting[]> {
  try {
    return (await master.ask('minions', { target: ids.join(), targetType: 'list' })).minions
  } catch (error) {
    if (error instanceof BrineError) return []
    throw error
  }
}
