import { oneLine, printable } from '../../shared/base/text/terminal.ts'
import { counted } from '../../shared/base/text/words.ts'
import { Exit } from '../../shared/cli/exit.ts'
import type { Printer } from '../../shared/cli/printer.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { TargetExpression } from '../../shared/targeting/target-types.ts'
import type { MasterClient } from '../control/client/client.ts'
import { submit } from '../control/client/jobs.ts'
import type { Submission } from '../control/protocol/messages.ts'
import { type Display, showJob } from './show-job.ts'

export interface RunOptions extends Display {
  /** Print the job's id and do not wait. */
  readonly detach: boolean
  readonly showJid: boolean
}

export const NO_MATCH = 'No minions matched the target. No job was sent.'

const warn = (message: string): boolean => process.stderr.write(`${printable(oneLine(message))}\n`)

function warnOfUnknown(ids: readonly string[]): void {
  for (const id of ids) warn(`No minion '${id}' has an accepted key.`)
}

/** Sends a job, prints what comes of it, and gives the exit status. */
export async function runJob(
  submission: Submission,
  runOptions: RunOptions,
  master: MasterClient,
  printer: Printer,
): Promise<number> {
  const { jid, minions, unknown } = await submit(submission, master)
  warnOfUnknown(unknown)
  if (jid === undefined) {
    warn(NO_MATCH)
    if (printer.format === 'json') printer.print(new Dict())
    return Exit.noMatch
  }
  if (minions.length >= (submission.rollout?.windowFrom ?? Number.POSITIVE_INFINITY))
    warn(`The target matches ${counted(minions.length, 'minion')}, so the job runs in batches.`)
  const ifAllWell = unknown.length > 0 ? Exit.incomplete : Exit.success
  if (runOptions.detach) {
    if (printer.format === 'json') printer.print(Dict.of({ jid }))
    else process.stdout.write(`Executed command with job ID: ${jid}\n`)
    return ifAllWell
  }
  // Standard output stays one valid JSON document.
  if (runOptions.showJid) (printer.format === 'json' ? process.stderr : process.stdout).write(`jid: ${jid}\n`)
  const status = await showJob(
    jid,
    { ...runOptions, total: minions.length, hasCheck: submission.rollout?.check !== undefined },
    master,
    printer,
  )
  return status === Exit.success ? ifAllWell : status
}

export async function previewTarget(target: TargetExpression, master: MasterClient, printer: Printer): Promise<number> {
  const { minions, unknown } = await master.ask('minions', target)
  warnOfUnknown(unknown)
  printer.print(minions.map(({ id }) => id))
  return minions.length > 0 ? Exit.success : Exit.noMatch
}
