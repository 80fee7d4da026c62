import { naturalFormat } from '../../shared/cli/printer.ts'
import { count } from '../../shared/config/common-options.ts'
import { defaulted, optional, required } from '../../shared/params/params.ts'
import { flag, oneOrMore, refine, text } from '../../shared/params/types.ts'
import { isJid } from '../../shared/protocol/names.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import { fnmatch } from '../../shared/python/glob.ts'
import { Dict } from '../../shared/values/dict.ts'
import type { Value } from '../../shared/values/value.ts'
import { shownResult } from '../commands/outcomes.ts'
import { argumentList } from '../jobs/shown-arguments.ts'
import type { MasterClient } from '../operator/client.ts'
import type { JobRecord, Outcome } from '../store/store.ts'
import { defineRunner } from './runner.ts'

const PAGE = 1000
const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec'

const jid = required(
  refine(text, 'a job id of 20 digits', (value) => (isJid(value) ? value : undefined)),
  'The job.',
)
const patterns = refine(oneOrMore(text), 'wildcards, in a list or between commas', (items) =>
  items.flatMap((item) => item.split(',')),
)

export const lookupJid = defineRunner({
  name: 'jobs.lookup_jid',
  summary: 'Show what each minion returned for a job.',
  params: {
    jid,
    returned: defaulted(flag, true, 'Show the minions that returned.'),
    missing: defaulted(flag, false, 'Show those that did not, and why.'),
  },
  async run(args, { master, preferFormat }) {
    preferFormat(naturalFormat((await master.ask('job', { jid: args.jid })).job.fun))
    const shown = (await outcomesOf(args.jid, master)).filter(({ payload }) =>
      payload === null ? args.missing : args.returned,
    )
    return new Dict(shown.map((outcome) => [outcome.minion, shownResult(outcome)]))
  },
})

export const listJob = defineRunner({
  name: 'jobs.list_job',
  summary: "Show a job with each minion's status and result.",
  params: { jid },
  async run(args, { master }) {
    const { job } = await master.ask('job', args)
    const outcomes = await outcomesOf(args.jid, master)
    const results = outcomes.flatMap(({ minion, payload, retcode, status }): [string, Value][] =>
      payload === null
        ? []
        : [[minion, Dict.of({ return: fromPayload(payload), retcode, success: status === 'succeeded' })]],
    )
    return Dict.of({ jid: job.jid })
      .update(summaryOf(job))
      .set(
        'Minions',
        outcomes.map(({ minion }) => minion),
      )
      .set('Status', new Dict(outcomes.map(({ minion, status }) => [minion, status])))
      .set('Result', new Dict(results))
  },
})

export const listJobs = defineRunner({
  name: 'jobs.list_jobs',
  summary: 'List the jobs in the history, oldest first.',
  params: {
    search_function: optional(patterns, 'Only jobs whose function matches.'),
    search_target: optional(patterns, 'Only jobs whose target, as it was written, matches.'),
    count: optional(count, 'Only the newest this many.'),
  },
  unsupported: ['search_metadata', 'start_time', 'end_time', 'ext_source'],
  async run({ search_function, search_target, count: wanted = Number.POSITIVE_INFINITY }, { master }) {
    const matches = (value: string, globs?: string[]): boolean => globs?.some((glob) => fnmatch(value, glob)) ?? true
    const found: JobRecord[] = []
    for await (const job of newestFirst(master)) {
      if (matches(job.fun, search_function) && matches(job.target, search_target) && found.push(job) === wanted) break
    }
    return new Dict(found.reverse().map((job) => [job.jid, summaryOf(job)]))
  },
})

async function* newestFirst(master: MasterClient): AsyncGenerator<JobRecord> {
  for (let page = await master.ask('jobs', { limit: PAGE }); page.length > 0; ) {
    yield* page
    page = await master.ask('jobs', { limit: PAGE, before: page.at(-1)?.jid })
  }
}

async function outcomesOf(jobId: string, master: MasterClient): Promise<Outcome[]> {
  const outcomes: Outcome[] = []
  for await (const page of master.stream('follow', { jid: jobId })) outcomes.push(...page)
  return outcomes.sort((a, b) => (a.minion < b.minion ? -1 : 1))
}

function summaryOf({ jid: id, fun, args, target, targetType, user }: JobRecord): Dict {
  const [, year, month, day, hour, minute, second, micro] = /(....)(..)(..)(..)(..)(..)(.*)/.exec(id) ?? []
  return Dict.of({
    Function: fun,
    Arguments: argumentList(args),
    Target: target,
    'Target-type': targetType,
    User: user,
    StartTime: `${year}, ${MONTHS.slice(3 * Number(month) - 3, 3 * Number(month))} ${day} ${hour}:${minute}:${second}.${micro}`,
  })
}
