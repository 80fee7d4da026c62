import { BrineError, hasCode } from '../../../shared/base/errors/brine-error.ts'
import { MAX_ARGUMENT_BYTES } from '../../../shared/protocol/limits.ts'
import type { Following } from '../../core/jobs/follow-job.ts'
import type { Highstate, JobFilter, JobRecord, Outcome } from '../../core/store.ts'
import type { Response, Submission } from '../protocol/messages.ts'
import { type MasterClient, MasterGone } from './client.ts'

const JOBS_PER_PAGE = 1000
export const MAX_HIGHSTATES_PER_PAGE = 100

/** What the store holds now, by minion, without waiting for anyone. */
export async function outcomesOf(
  jid: string,
  master: MasterClient,
  which: Pick<Following, 'minions' | 'unmask'> = {},
): Promise<Outcome[]> {
  const outcomes: Outcome[] = []
  for await (const page of master.stream('follow', { jid, ...which })) outcomes.push(...page)
  return outcomes.sort((a, b) => (a.minion < b.minion ? -1 : 1))
}

/** For `catch`: a job that was listed a moment ago may have been dropped from the history since. */
export function unlessDropped(error: unknown): undefined {
  if (hasCode(error, 'not_found')) return undefined
  throw error
}

/** The last own highstates of those of these minions that have one, read from the master a page at a time. */
export async function* highstatesOf(minions: readonly string[], master: MasterClient): AsyncGenerator<Highstate> {
  for (let at = 0; at < minions.length; at += MAX_HIGHSTATES_PER_PAGE)
    yield* await master.ask('highstatesOf', { minions: minions.slice(at, at + MAX_HIGHSTATES_PER_PAGE) })
}

export async function submit(submission: Submission, master: MasterClient): Promise<Response<'submit'>> {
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

/** Goes back through the history, a page at a time. */
export async function* newestFirst(filter: Omit<JobFilter, 'limit'>, master: MasterClient): AsyncGenerator<JobRecord> {
  for (let page = await master.ask('jobs', { ...filter, limit: JOBS_PER_PAGE }); page.length > 0; ) {
    yield* page
    page = await master.ask('jobs', { ...filter, limit: JOBS_PER_PAGE, before: page.at(-1)?.jid })
  }
}
