import { MAX_TIMER_MS, pause } from '../../../shared/base/async/wait.ts'
import { BrineError, describeError } from '../../../shared/base/errors/brine-error.ts'
import { Exit, exitCodeOf } from '../../../shared/cli/exit.ts'
import { readStateResults } from '../../../shared/cli/output/state-results.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { decodeArguments, isOpen } from '../../../shared/protocol/job.ts'
import type { Report } from '../../../shared/protocol/messages.ts'
import { resultPayload } from '../../../shared/protocol/payload.ts'
import type { Secrets } from '../../../shared/secrets/secrets.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { Acl } from '../../control/access/acl.ts'
import { ExternalAuth } from '../../control/access/external-auth.ts'
import { permissionsOf } from '../../control/access/guard.ts'
import { identityOf } from '../../control/access/identity.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { unlessDropped } from '../../control/client/jobs.ts'
import { PatientClient } from '../../control/client/patient-client.ts'
import { RepeatableClient } from '../../control/client/repeatable-client.ts'
import { MAX_MASTER_REPORT_BYTES, masterFunctionOf } from '../../core/jobs/master-jobs.ts'
import type { JobRecord } from '../../core/store.ts'
import type { FailureLog } from '../failure-log.ts'
import { keepLog } from '../job-log.ts'
import { isRunning, Journal } from '../journal.ts'
import { type ActingCaller, acting, type RunnerCaller, type RunningJob } from '../runner.ts'
import { callRunner } from '../runners/call.ts'
import { RUNNERS } from '../runners/catalog.ts'
import { screenRunnerTarget } from '../runners/screen-target.ts'
import type { Shutdown } from '../shutdown.ts'
import { callWheel } from '../wheel.ts'
import { endEvent, startEvent } from './script-events.ts'

/** A job that brings its process down would otherwise do so for ever. */
const MAX_RESUMPTIONS = 50
/** How long a cancelled job has to end by itself, and how often its child jobs are looked for meanwhile. */
const CANCEL = { graceMs: 15_000, checkMs: 500 }
const MAX_CHILDREN_PER_CHECK = 1000

interface Setting {
  readonly caller: RunnerCaller
  readonly failures: FailureLog
  readonly shutdown: Shutdown
  /** Aborts when the job has passed to another master. */
  readonly signal: AbortSignal
  readonly cancelled: AbortSignal
}

interface Ending extends Pick<Report, 'status' | 'retcode'> {
  /** With its real values. */
  readonly value: Value
  /** What the log may say of a failure. Results may hold secrets, and are not quoted. */
  readonly reason?: string
}

type JobCaller = ActingCaller & { readonly job: RunningJob }

/** Runs one of the master's jobs, or goes on with one that an earlier process had begun, and stores its report. */
export async function runJob(jid: string, setting: Setting): Promise<void> {
  const records = new PatientClient(setting.caller.config.paths, setting.signal)
  const { job, deliveries = [] } = (await records.ask('job', { jid }).catch(unlessDropped)) ?? {}
  if (job === undefined || !deliveries.some(({ status }) => isOpen(status))) return
  const attempt = (): Promise<void> => attemptJob(job, records, setting)
  await (isResumable(job) ? attempt() : setting.shutdown.holdFor(attempt))
}

function isResumable({ fun }: JobRecord): boolean {
  const { kind, name } = masterFunctionOf(fun)
  return kind === 'runner' && RUNNERS.get(name)?.resumable === true
}

async function attemptJob(job: JobRecord, records: MasterClient, setting: Setting): Promise<void> {
  const { jid } = job
  const isFirstAttempt = await records.ask('claimMasterJob', { jid })
  // A claim is also refused for a job that was cancelled a moment ago.
  if (!isFirstAttempt && !(await isRunning(jid, records))) return

  const { log, lines } = keepLog(setting.caller.log.child({ jid }), job.cause?.logLevel ?? 'quiet')
  const caller = callerFor(job, log, records, setting)
  const { secrets } = caller
  const started = startEvent(job, caller)
  if (started !== undefined) await records.ask('fireEvent', started)
  const refusal = isFirstAttempt ? undefined : await whyNotResumed(job, caller.job.journal)
  const ending =
    refusal === undefined ? await untilCancelled(perform(job, caller), caller.job, records) : interrupted(refusal)
  const { status, retcode, value, payload, reason } = withPayload(ending, lines, secrets)
  if (reason !== undefined && !setting.cancelled.aborted)
    await setting.failures.ofJob(job, secrets.maskText(reason), records)
  const event = endEvent(job, caller, status === 'succeeded', value)
  await records.ask('endMasterJob', { jid, status, retcode, payload, event })
  await caller.job.journal.delete()
}

/** A result that cannot be stored fails its job, which would otherwise stay open for ever. */
function withPayload(ending: Ending, log: readonly string[], secrets: Secrets): Ending & Pick<Report, 'payload'> {
  const warnings = (): string[] => log.map((line) => secrets.maskText(line))
  try {
    const { value, hidden } = secrets.addUnderKeys(ending.value).separate(ending.value)
    const real = hidden.length === 0 ? undefined : { value: ending.value, secrets: hidden }
    const payload = resultPayload({ value, real, warnings: warnings() })
    if (payload.length <= MAX_MASTER_REPORT_BYTES) return { ...ending, payload }
    throw new BrineError(
      'limit',
      `it takes ${payload.length} bytes compressed, and the limit is ${MAX_MASTER_REPORT_BYTES}`,
    )
  } catch (error) {
    const reason = `the job ended as ${ending.status}, but its result cannot be kept: ${describeError(error)}`
    const value = `ERROR: ${secrets.maskText(reason)}`
    const status = ending.status === 'interrupted' ? ending.status : 'failed'
    return { status, retcode: Exit.failed, value, reason, payload: resultPayload({ value, warnings: warnings() }) }
  }
}

function callerFor({ jid, user, cause }: JobRecord, log: Logger, records: MasterClient, setting: Setting): JobCaller {
  const { signal, cancelled } = setting
  const caller = acting({ ...setting.caller, log, depth: cause?.depth ?? 0 })
  const isRestricted = cause?.groups !== undefined || identityOf(user) !== undefined
  const master = new RepeatableClient(caller.config.paths, {
    key: jid,
    matchBy: 'contents',
    signal,
    cause: { parent: jid },
    onBehalfOf: isRestricted ? { user, groups: cause?.groups ?? [], delegated: true } : undefined,
  })
  return {
    ...caller,
    master,
    job: { jid, cancelled, journal: new Journal(jid, records, master, caller.secrets, setting.shutdown) },
  }
}

async function whyNotResumed(job: JobRecord, journal: Journal): Promise<string | undefined> {
  const { name } = masterFunctionOf(job.fun)
  if (!isResumable(job))
    return `The master stopped while ${name} ran. It may have done all of its work, some or none, and is not run again.`
  if ((await journal.countResumption()) <= MAX_RESUMPTIONS) return undefined
  return `The master stopped ${MAX_RESUMPTIONS} times while ${name} ran, and it is not resumed again.`
}

function interrupted(reason: string): Ending {
  return { status: 'interrupted', retcode: Exit.failed, value: reason, reason }
}

async function perform({ fun, args, user, cause }: JobRecord, caller: JobCaller): Promise<Ending> {
  const { kind, name } = masterFunctionOf(fun)
  try {
    const call = { ...decodeArguments(args), fun: name }
    caller.secrets.add(call.secrets ?? [])
    // The master has checked that the user may make this call, but does not know which runners take a target.
    if (kind === 'runner' && cause?.groups !== undefined && cause.parent === undefined) {
      const { options } = caller.config
      const permissions = permissionsOf(user, cause.groups, new Acl(options), new ExternalAuth(options))
      screenRunnerTarget(call, permissions, options.nodegroups)
    }
    const { value, status } =
      kind === 'wheel'
        ? { value: await callWheel(call, caller.master), status: Exit.success }
        : await callRunner(call, caller)
    if (status === Exit.success) return { status: 'succeeded', retcode: status, value }
    return {
      status: 'failed',
      retcode: status,
      value,
      reason: [`${name} did not succeed`, ...faultsIn(value)].join(': '),
    }
  } catch (error) {
    const reason = describeError(error)
    return { status: 'failed', retcode: exitCodeOf(error), value: `ERROR: ${reason}`, reason }
  }
}

/** Where an orchestration went wrong: its failed states, or why it did not compile. */
function faultsIn(value: Value): string[] {
  const data = value instanceof Dict && value.get('outputter') === 'highstate' ? value.get('data') : undefined
  const [results] = data instanceof Dict ? data.values() : []
  if (results === undefined) return []
  if (Array.isArray(results)) return results.map(str)
  const failed = readStateResults(results)?.filter(({ result }) => result === false) ?? []
  return [`the states that failed are ${failed.map(({ id }) => `'${id}'`).join(', ')}`]
}

/** A cancelled job sends no more jobs, and those that it has sent are cancelled too, which mostly ends it. */
async function untilCancelled(
  work: Promise<Ending>,
  { jid, cancelled }: RunningJob,
  records: MasterClient,
): Promise<Ending> {
  const done = new AbortController()
  let ending: Ending | undefined
  void work.then((result) => {
    ending = result
    done.abort()
  })
  const either = AbortSignal.any([done.signal, cancelled])
  while (!either.aborted) await pause(MAX_TIMER_MS, either)
  if (!cancelled.aborted) return work

  const deadline = performance.now() + CANCEL.graceMs
  do {
    const children = await records.ask('jobs', {
      parent: jid,
      statuses: ['queued', 'running'],
      limit: MAX_CHILDREN_PER_CHECK,
    })
    await Promise.all(children.map((child) => records.ask('cancel', { jid: child.jid }).catch(unlessDropped)))
    await pause(CANCEL.checkMs, done.signal)
  } while (ending === undefined && performance.now() < deadline)
  const value =
    ending?.value ?? 'The job was cancelled. What it was doing on the master could not be stopped, and may go on.'
  // The store turns this status into `cancelled`.
  return { status: 'interrupted', retcode: Exit.failed, value }
}
