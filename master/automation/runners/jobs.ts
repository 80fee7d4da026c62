import { naturalFormat } from '../../../shared/cli/printer.ts'
import { count } from '../../../shared/config/common-options.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, listOf, oneOf, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { JOB_STATUSES } from '../../../shared/protocol/job.ts'
import { nextJid } from '../../../shared/protocol/names.ts'
import { fromPayload, realOfPayload } from '../../../shared/protocol/payload.ts'
import { parseMoment } from '../../../shared/schedule/times.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { unlessDropped } from '../../control/client/dropped.ts'
import type { MasterConfig } from '../../core/config.ts'
import { argumentList } from '../../core/jobs/shown-arguments.ts'
import type { Delivery, JobFilter, JobRecord } from '../../core/store.ts'
import { resultsFor } from '../results.ts'
import { defineRunner } from '../runner.ts'
import { jid, outcomesOf } from './job-access.ts'

const PAGE = 1000
const UNIT_MS = new Map(Object.entries({ s: 1000, m: 60_000, h: 3600_000, d: 86_400_000 }))
const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec'

const patterns = refine(oneOrMore(text), 'wildcards, in a list or between commas', (items) =>
  items.flatMap((item) => item.split(',')),
)
const statuses = refine(patterns, `some of ${JOB_STATUSES.join(', ')}`, (items) =>
  listOf(oneOf(...JOB_STATUSES)).read(items),
)

export const lookupJid = defineRunner({
  name: 'jobs.lookup_jid',
  summary: 'Show what each minion returned for a job.',
  params: {
    jid,
    returned: defaulted(flag, true, 'Show the minions that returned.'),
    missing: defaulted(flag, false, 'Show those that did not, and why.'),
    unmask: defaulted(flag, false, 'In a machine format, give the real values of secrets rather than fail.'),
  },
  async run(args, context) {
    const { master, preferFormat, secrets, program } = context
    const { fun } = (await master.ask('job', { jid: args.jid })).job
    preferFormat(naturalFormat(fun))
    const unmask = args.unmask || secrets !== undefined
    const shown = (await outcomesOf(args.jid, master, { unmask })).filter(({ payload }) =>
      payload === null ? args.missing : args.returned,
    )
    const advice = unmask ? '' : '. To have them from the history, give unmask=True'
    // The master has judged what this user may have.
    return resultsFor(fun, shown, { ...context, program: program && { mayUnmask: true } }, advice)
  },
})

export const listJob = defineRunner({
  name: 'jobs.list_job',
  summary: "Show a job with each minion's status and result.",
  params: { jid },
  async run(args, { master, config, secrets }) {
    const { job } = await master.ask('job', args)
    const outcomes = await outcomesOf(args.jid, master, { unmask: secrets !== undefined })
    const results = outcomes.flatMap(({ minion, payload, retcode, status }): [string, Value][] => {
      if (payload === null) return []
      const real = secrets && realOfPayload(payload)
      secrets?.add(real?.secrets ?? [])
      const value = real === undefined ? fromPayload(payload) : real.value
      return [[minion, Dict.of({ return: value, retcode, success: status === 'succeeded' })]]
    })
    return Dict.of({ jid: job.jid })
      .update(summaryOf(job, config))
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
    minion: optional(text, 'Only jobs that were sent to this minion.'),
    status: optional(statuses, 'Only jobs that have one of these on some minion, or on `minion` if it is given.'),
    start_time: optional(
      text,
      'Only jobs since then: a local date and time such as `2027-01-02 03:04`, or an age such as `90m`, `6h` or `2d`.',
    ),
    end_time: optional(text, 'Only jobs until then.'),
    count: optional(count, 'Only the newest this many.'),
  },
  unsupported: ['search_metadata', 'ext_source'],
  async run(
    { search_function, search_target, minion, status, start_time, end_time, count: wanted },
    { master, config },
  ) {
    const matches = (value: string, globs?: string[]): boolean => globs?.some((glob) => fnmatch(value, glob)) ?? true
    const filter = { minion, statuses: status, createdFrom: momentOf(start_time), createdUntil: momentOf(end_time) }
    const found: JobRecord[] = []
    for await (const job of newestFirst(filter, master)) {
      if (matches(job.fun, search_function) && matches(job.target, search_target) && found.push(job) === wanted) break
    }
    return new Dict(found.reverse().map((job) => [job.jid, summaryOf(job, config)]))
  },
})

export const active = defineRunner({
  name: 'jobs.active',
  summary: 'List the jobs that are still queued or running somewhere, and where. No minion is asked.',
  params: {},
  async run(_args, { master, config }) {
    const found: [string, Dict][] = []
    for await (const job of newestFirst({ statuses: ['queued', 'running'] }, master)) {
      const { deliveries } = (await master.ask('job', { jid: job.jid }).catch(unlessDropped)) ?? {}
      if (deliveries === undefined) continue
      const those = (wanted: (delivery: Delivery) => boolean): string[] =>
        deliveries.filter(wanted).map(({ minion }) => minion)
      const where = Dict.of({
        Running: those(({ status }) => status === 'running'),
        Queued: those(({ status }) => status === 'queued'),
        Returned: those(({ retcode }) => retcode !== null),
      })
      found.push([job.jid, summaryOf(job, config).update(where)])
    }
    return new Dict(found.reverse())
  },
})

async function* newestFirst(filter: Omit<JobFilter, 'limit'>, master: MasterClient): AsyncGenerator<JobRecord> {
  for (let page = await master.ask('jobs', { ...filter, limit: PAGE }); page.length > 0; ) {
    yield* page
    page = await master.ask('jobs', { ...filter, limit: PAGE, before: page.at(-1)?.jid })
  }
}

function momentOf(written: string | undefined): number | undefined {
  const [, amount, unit = ''] = /^(\d+)([smhd])$/.exec(written ?? '') ?? []
  if (amount !== undefined) return Math.max(0, Date.now() - Number(amount) * (UNIT_MS.get(unit) ?? 0))
  return written === undefined ? undefined : parseMoment(written)
}

/** In the form of a job id. Ids never fall, so after a clock that was ahead they no longer tell the time. */
function startOf({ jid: id, createdAt }: JobRecord): string {
  const [created = '', plausible = ''] = [createdAt, createdAt + 60_000].map((time) => nextJid('0', time))
  return id <= plausible ? id : `${created.slice(0, -3)}000`
}

function summaryOf(job: JobRecord, { options }: MasterConfig): Dict {
  const { fun, args, target, targetType, user } = job
  const [, year, month, day, hour, minute, second, micro] = /(....)(..)(..)(..)(..)(..)(.*)/.exec(startOf(job)) ?? []
  return Dict.of({
    Function: fun,
    Arguments: argumentList({ fun, args }, options.secret_keys),
    Target: target,
    'Target-type': targetType,
    User: user,
    StartTime: `${year}, ${MONTHS.slice(3 * Number(month) - 3, 3 * Number(month))} ${day} ${hour}:${minute}:${second}.${micro}`,
  })
}
