import { Backoff } from '../../shared/async/backoff.ts'
import { pause } from '../../shared/async/bell.ts'
import { Exit } from '../../shared/cli/exit.ts'
import type { Printer } from '../../shared/cli/printer.ts'
import { BrineError } from '../../shared/errors/brine-error.ts'
import { oneLine } from '../../shared/output/terminal.ts'
import type { JobStatus } from '../../shared/protocol/job.ts'
import { MAX_ARGUMENT_BYTES } from '../../shared/protocol/limits.ts'
import { Dict } from '../../shared/values/dict.ts'
import type { Value } from '../../shared/values/value.ts'
import { type MasterClient, MasterGone } from '../operator/client.ts'
import type { Response, Submission } from '../operator/messages.ts'
import type { Outcome } from '../store/store.ts'
import { exitStatusOf, shownResult } from './outcomes.ts'

export interface Manner {
  /** Print the job's id and do not wait. */
  readonly detach: boolean
  /** Print all results at the end, as one document. */
  readonly together: boolean
  readonly showJid: boolean
  /** How long to wait for a minion that is not connected. */
  readonly patienceMs: number
}

/** How long a command that is waiting for results waits for its master to come back. */
const MASTER_RESTART_MS = 30_000

const warn = (message: string): boolean => process.stderr.write(`${message}\n`)

/** Sends a job, prints what comes of it, and gives the exit status. */
export async function runJob(
  submission: Submission,
  manner: Manner,
  master: MasterClient,
  printer: Printer,
): Promise<number> {
  const { jid, unknown } = await submit(submission, master)
  for (const id of unknown) warn(`No minion '${oneLine(id)}' has an accepted key.`)
  if (jid === undefined) {
    warn('No minions matched the target. No job was sent.')
    if (printer.format === 'json') printer.print(new Dict())
    return Exit.noMatch
  }
  const neverSent = unknown.map((): JobStatus => 'cancelled')
  if (manner.detach) {
    if (printer.format === 'json') printer.print(Dict.of({ jid }))
    else process.stdout.write(`Executed command with job ID: ${jid}\n`)
    return exitStatusOf(neverSent)
  }
  // Standard output stays one valid JSON document.
  if (manner.showJid) (printer.format === 'json' ? process.stderr : process.stdout).write(`jid: ${jid}\n`)
  process.once('SIGINT', () => {
    warn(`\nThe job goes on. For its results: brine-run jobs.lookup_jid ${jid}`)
    process.exit(130)
  })
  return exitStatusOf([...neverSent, ...(await printOutcomes(jid, manner, master, printer))])
}

async function submit(submission: Submission, master: MasterClient): Promise<Response<'submit'>> {
  if (submission.args.length > MAX_ARGUMENT_BYTES)
    throw new BrineError('limit', `a job's arguments may take up to ${MAX_ARGUMENT_BYTES} bytes`)
  try {
    return await master.ask('submit', submission)
  } catch (error) {
    if (!(error instanceof MasterGone) || error.how === 'absent') throw error
    throw new BrineError(
      'unavailable',
      `${error.message}. The job may have been stored; see brine-run jobs.list_jobs before sending it again`,
    )
  }
}

async function printOutcomes(
  jid: string,
  manner: Manner,
  master: MasterClient,
  printer: Printer,
): Promise<JobStatus[]> {
  const statuses: JobStatus[] = []
  const results: [string, Value][] = []
  try {
    for await (const outcome of outcomesAcrossRestarts(jid, manner.patienceMs, master)) {
      const result: [string, Value] = [outcome.minion, shownResult(outcome)]
      statuses.push(outcome.status)
      if (manner.together) results.push(result)
      else printer.print(new Dict([result]), outcome.status !== 'succeeded')
    }
  } finally {
    if (manner.together) printer.print(new Dict(results.sort(([a], [b]) => (a < b ? -1 : 1))))
  }
  const troubled = statuses.filter((status) => status !== 'succeeded')
  if (troubled.length > 0)
    warn(`ERROR: job ${jid} did not succeed on ${troubled.length} of ${statuses.length} minions (${tally(troubled)})`)
  return statuses
}

async function* outcomesAcrossRestarts(jid: string, patienceMs: number, master: MasterClient): AsyncGenerator<Outcome> {
  const seen = new Set<string>()
  const backoff = new Backoff(100, 2000)
  for (let lostAt = performance.now(); ; await pause(backoff.next())) {
    try {
      for await (const page of master.stream('follow', { jid, patienceMs })) {
        yield* page.filter(({ minion }) => !seen.has(minion) && seen.add(minion))
      }
      return
    } catch (error) {
      if (!(error instanceof MasterGone)) throw error
      if (error.how === 'stopped') lostAt = performance.now()
      if (performance.now() - lostAt < MASTER_RESTART_MS) continue
      throw new BrineError(
        'unavailable',
        `${error.message}. The job goes on; later, run: brine-run jobs.lookup_jid ${jid}`,
      )
    }
  }
}

function tally(statuses: readonly JobStatus[]): string {
  return [...new Set(statuses)]
    .map((status) => `${statuses.filter((each) => each === status).length} ${status}`)
    .join(', ')
}
