import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { naturalFormat } from '../../../shared/cli/printer.ts'
import { count, zeroOrMore } from '../../../shared/config/common-options.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { dict, flag, listOf, oneOf, oneOrMore, refine, text } from '../../../shared/data/params/types.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import { equals } from '../../../shared/data/values/compare.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { isOpen, JOB_STATUSES } from '../../../shared/protocol/job.ts'
import { isJid, nextJid } from '../../../shared/protocol/names.ts'
import { commitsOfPayload, fromPayload, isFalse, realOfPayload } from '../../../shared/protocol/payload.ts'
import { isStateRun } from '../../../shared/secrets/unmask.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { newestFirst, outcomesOf, unlessDropped } from '../../control/client/jobs.ts'
import type { MasterConfig } from '../../core/config.ts'
import { rolloutAgain } from '../../core/jobs/submit.ts'
import { argumentList, metadataOf } from '../../core/shown-arguments.ts'
import { type Delivery, type JobRecord, ON_MASTER } from '../../core/store.ts'
import { countByStatus } from '../../display/outcomes.ts'
import { runJob } from '../../display/run-job.ts'
import { type Display, showJob } from '../../display/show-job.ts'
import { causeOf } from '../fleet-job.ts'
import { followOnMaster } from '../master-job.ts'
import { momentOf } from '../moments.ts'
import { needsRealValues, resultsFor } from '../results.ts'
import { defineRunner, type RunnerCaller, type RunnerContext } from '../runner.ts'

const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec'

const jid = required(
  refine(text, 'a job id of 20 digits', (value) => (isJid(value) ? value : undefined)),
  'The job.',
)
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
    const { job } = await master.ask('job', { jid: args.jid })
    const { fun } = job
    preferFormat(naturalFormat(fun))
    const unmask = args.unmask || secrets !== undefined || program?.isScript === true
    const shown = (await outcomesOf(args.jid, master, { unmask })).filter(({ payload }) =>
      payload === null ? args.missing : args.returned,
    )
    const advice = unmask ? '' : '. To have them from the history, give unmask=True'
    // The master has judged what this user may have.
    const results = resultsFor(fun, shown, { ...context, program: program && { mayUnmask: true } }, advice)
    if (job.targetType !== ON_MASTER) return results
    // As in Salt, a runner's result stands under the master's id, among the fields of its event.
    const { jid, user, target } = job
    const fields = { fun, jid, user, fun_args: argumentList(job, context.config.options.secret_keys) }
    return new Dict(
      shown.map(({ minion, status }) => [
        target,
        Dict.of({ ...fields, success: status === 'succeeded', return: results.get(minion) }),
      ]),
    )
  },
})

export const listJob = defineRunner({
  name: 'jobs.list_job',
  summary: "Show a job with each minion's status and result.",
  params: { jid },
  run: (args, context) => describeJob(args.jid, context),
})

export const printJob = defineRunner({
  name: 'jobs.print_job',
  summary: "Show what `jobs.list_job` does, under the job's id.",
  params: { jid },
  unsupported: ['ext_source'],
  run: (args, context) => underItsId(args.jid, context),
})

export const lastRun = defineRunner({
  name: 'jobs.last_run',
  summary: 'Show the newest job that matches, as `jobs.print_job` does. False if there is none.',
  params: {
    function: optional(patterns, 'Only a job whose function matches.'),
    target: optional(patterns, 'Only a job whose target, as it was written, matches.'),
    metadata: optional(dict, 'Only a job whose `--metadata` has one of these keys with this value.'),
  },
  unsupported: ['ext_source', 'outputter'],
  async run({ function: functions, target: targets, metadata }, context) {
    for await (const job of newestFirst({}, context.master))
      if (job.jid !== context.job?.jid && matchesSearch(job, { functions, targets, metadata }, context.config))
        return underItsId(job.jid, context)
    return false
  },
})

export const exitSuccess = defineRunner({
  name: 'jobs.exit_success',
  summary: 'Tell for each minion of a job whether it has succeeded there, with any result but False.',
  params: { jid },
  unsupported: ['ext_source'],
  async run(args, { master }) {
    const outcomes = await outcomesOf(args.jid, master)
    return new Dict(
      outcomes.map(({ minion, status, payload }) => [
        minion,
        status === 'succeeded' && payload !== null && !isFalse(payload),
      ]),
    )
  },
})

export const listJobsFilter = defineRunner({
  name: 'jobs.list_jobs_filter',
  summary: 'List the newest jobs, oldest first, each with its `JID`.',
  params: {
    count: required(count, 'How many.'),
    filter_find_job: defaulted(flag, true, 'Leave out the jobs of `saltutil.find_job`.'),
  },
  unsupported: ['ext_source', 'outputter'],
  async run({ count: wanted, filter_find_job }, { master, config }) {
    const found: Dict[] = []
    for await (const job of newestFirst({}, master)) {
      if (!filter_find_job || job.fun !== 'saltutil.find_job') found.push(summaryOf(job, config).set('JID', job.jid))
      if (found.length === wanted) break
    }
    return found.reverse()
  },
})

interface Search {
  readonly functions?: readonly string[]
  readonly targets?: readonly string[]
  readonly metadata?: Dict
}

function matchesSearch(job: JobRecord, { functions, targets, metadata }: Search, { options }: MasterConfig): boolean {
  const matches = (value: string, globs?: readonly string[]): boolean =>
    globs?.some((glob) => fnmatch(value, glob)) ?? true
  if (!matches(job.fun, functions) || !matches(job.target, targets)) return false
  if (metadata === undefined) return true
  const own = metadataOf(job, options.secret_keys)
  return (
    own instanceof Dict && [...metadata].some(([key, value]) => own.has(key) && equals(own.get(key) ?? null, value))
  )
}

async function underItsId(id: string, caller: RunnerCaller): Promise<Dict> {
  const described = await describeJob(id, caller)
  described.delete('jid')
  return new Dict([[id, described]])
}

async function describeJob(id: string, { master, config, secrets, program }: RunnerCaller): Promise<Dict> {
  const { job, stop } = await master.ask('job', { jid: id })
  const unmask = secrets !== undefined || (program?.isScript === true && !isStateRun(job.fun))
  const outcomes = await outcomesOf(id, master, { unmask })
  const results = outcomes.flatMap(({ minion, payload, retcode, status }): [string, Value][] => {
    if (payload === null) return []
    const real = unmask ? realOfPayload(payload) : undefined
    secrets?.add(real?.secrets ?? [])
    const value = real === undefined ? fromPayload(payload) : real.value
    const result = Dict.of({ return: value, retcode, success: status === 'succeeded' })
    const commits = commitsOfPayload(payload).map((commit) => Dict.of({ ...commit }))
    return [[minion, commits.length > 0 ? result.set('commits', commits) : result]]
  })
  return Dict.of({ jid: job.jid })
    .update(summaryOf(job, config))
    .set(
      'Minions',
      outcomes.map(({ minion }) => minion),
    )
    .set('Status', new Dict(outcomes.map(({ minion, status }) => [minion, status])))
    .set('Result', new Dict(results))
    .update(Dict.of({ Stopped: stop?.reason, Children: await childrenOf(job, master, config) }))
}

/** The jobs that one of the master's, or a rollout with a check, has sent, oldest first, each with how many of its minions have each status. */
async function childrenOf(parent: JobRecord, master: MasterClient, config: MasterConfig): Promise<Dict | undefined> {
  if (parent.targetType !== ON_MASTER && parent.rollout?.check === undefined) return undefined
  const children: [string, Dict][] = []
  for await (const job of newestFirst({ parent: parent.jid }, master)) {
    const { deliveries = [] } = (await master.ask('job', { jid: job.jid }).catch(unlessDropped)) ?? {}
    const own = await childrenOf(job, master, config)
    children.push([
      job.jid,
      summaryOf(job, config).update(Dict.of({ Status: countByStatus(deliveries), Children: own })),
    ])
  }
  return new Dict(children.reverse())
}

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
    search_metadata: optional(dict, 'Only jobs whose `--metadata` has one of these keys with this value.'),
  },
  unsupported: ['ext_source'],
  async run(
    { search_function, search_target, search_metadata, minion, status, start_time, end_time, count: wanted },
    { master, config },
  ) {
    const [createdFrom, createdUntil] = [start_time, end_time].map((time) =>
      time === undefined ? time : momentOf(time),
    )
    const filter = { minion, statuses: status, createdFrom, createdUntil }
    const found: JobRecord[] = []
    for await (const job of newestFirst(filter, master)) {
      if (
        !matchesSearch(job, { functions: search_function, targets: search_target, metadata: search_metadata }, config)
      )
        continue
      found.push(job)
      if (found.length === wanted) break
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

/** In the form of a job id. Ids never fall, so after a clock that was ahead they no longer tell the time. */
function startOf({ jid: id, createdAt }: JobRecord): string {
  const [created = '', plausible = ''] = [createdAt, createdAt + 60_000].map((time) => nextJid('0', time))
  return id <= plausible ? id : `${created.slice(0, -3)}000`
}

function summaryOf(job: JobRecord, { options }: MasterConfig): Dict {
  const { fun, args, target, targetType, user, cause } = job
  const [, year, month, day, hour, minute, second, micro] = /(....)(..)(..)(..)(..)(..)(.*)/.exec(startOf(job)) ?? []
  return Dict.of({
    Function: fun,
    Arguments: argumentList({ fun, args }, options.secret_keys),
    Target: target,
    'Target-type': targetType,
    User: user,
    Metadata: metadataOf(job, options.secret_keys),
    Parent: cause?.parent,
    Reaction: cause?.reaction && Dict.of({ ...cause.reaction }),
    Schedule: cause?.schedule,
    StartTime: `${year}, ${MONTHS.slice(3 * Number(month) - 3, 3 * Number(month))} ${day} ${hour}:${minute}:${second}.${micro}`,
  })
}

const DISPLAY = {
  jid,
  group: defaulted(flag, false, 'Fold identical results.'),
  follow: defaulted(flag, false, "Print commands' output as it is written."),
  timeout: optional(
    zeroOrMore,
    "Seconds to wait for a minion that is not connected; the master's `timeout` unless given.",
  ),
}

export const attach = defineRunner({
  name: 'jobs.attach',
  summary:
    'Show a job as `brine` would have: the results so far, then the rest as they come, with the same exit status.',
  params: DISPLAY,
  async run({ jid: jobId, timeout, ...display }, context) {
    const { master, config, takeOver } = context
    const { job } = await master.ask('job', { jid: jobId })
    if (job.targetType === ON_MASTER) return resultOfMasterJob(jobId, context)
    const patienceMs = (timeout ?? config.options.timeout) * 1000
    takeOver(async (openPrinter) =>
      showJob(
        jobId,
        { ...display, ...readerOf(job.fun, context), patienceMs, hasCheck: job.rollout?.check !== undefined },
        master,
        await openPrinter(naturalFormat(job.fun)),
      ),
    )
    return null
  },
})

export const cancel = defineRunner({
  name: 'jobs.cancel',
  summary:
    'Withdraw a job where it has not started, and end all its processes where it has, also on a minion that returns later.',
  params: { jid },
  async run(args, { master }) {
    const { withdrawn, stopping } = await master.ask('cancel', args)
    return { 'not started': withdrawn.toSorted(), stopping: stopping.toSorted() }
  },
})

export const retry = defineRunner({
  name: 'jobs.retry',
  summary:
    'Send a job again, as a new job, only to the minions where it ended without success or failed its health check. A rollout keeps its window, limits and check.',
  params: DISPLAY,
  async run({ jid: jobId, timeout, ...display }, context) {
    const { master, config, depth, takeOver } = context
    const { job, deliveries, stop } = await master.ask('job', { jid: jobId })
    // Its function and arguments are a minion's word, and must not come to run with an operator's rights.
    if (job.user.startsWith('minion:'))
      throw new BrineError('denied', `job ${jobId} is known only from a minion's report, so it is not sent again`)
    const minions = deliveries
      .filter(({ minion, status }) => !isOpen(status) && (status !== 'succeeded' || stop?.minions.includes(minion)))
      .map(({ minion }) => minion)
    if (minions.length === 0) return 'Nothing to retry: the job has succeeded, or is still going, on every minion.'
    if (job.targetType === ON_MASTER)
      throw new BrineError(
        'unsupported',
        `job ${jobId} ran on the master. Run it again with brine-run, which repeats all of it`,
      )
    const submission = {
      fun: job.fun,
      args: job.args,
      cause: causeOf(depth),
      target: minions.join(),
      targetType: 'list' as const,
      ttlMs: job.lenient ? undefined : job.expiresAt - job.createdAt,
      rollout: job.rollout && rolloutAgain(job.rollout, minions),
    }
    const runOptions = {
      ...display,
      ...readerOf(job.fun, context),
      detach: false,
      showJid: true,
      patienceMs: (timeout ?? config.options.timeout) * 1000,
    }
    takeOver(async (openPrinter) => runJob(submission, runOptions, master, await openPrinter(naturalFormat(job.fun))))
    return null
  },
})

async function resultOfMasterJob(jobId: string, context: RunnerContext): Promise<Value> {
  const { value, status, format } = await followOnMaster(jobId, context)
  context.preferFormat(format)
  context.fail(status)
  return value
}

function readerOf(fun: string, caller: RunnerCaller): Pick<Display, 'unmask' | 'secrets'> {
  return { unmask: needsRealValues(fun, caller), secrets: caller.secrets }
}
