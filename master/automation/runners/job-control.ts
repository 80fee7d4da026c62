import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { naturalFormat } from '../../../shared/cli/printer.ts'
import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { isOpen } from '../../../shared/protocol/job.ts'
import type { RolloutRequest } from '../../control/protocol/messages.ts'
import type { RolloutPlan } from '../../core/store.ts'
import { runJob } from '../../display/run-job.ts'
import { type Display, showJob } from '../../display/show-job.ts'
import { needsRealValues } from '../results.ts'
import { defineRunner, type RunnerCaller } from '../runner.ts'
import { jid } from './job-access.ts'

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
    const patienceMs = (timeout ?? config.options.timeout) * 1000
    takeOver(async (openPrinter) =>
      showJob(
        jobId,
        { ...display, ...readerOf(job.fun, context), patienceMs },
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
    'Send a job again, as a new job, only to the minions where it ended without success. A rollout keeps its window and limits.',
  params: DISPLAY,
  async run({ jid: jobId, timeout, ...display }, context) {
    const { master, config, depth, takeOver } = context
    const { job, deliveries } = await master.ask('job', { jid: jobId })
    // Its function and arguments are a minion's word, and must not come to run with an operator's rights.
    if (job.user.startsWith('minion:'))
      throw new BrineError('denied', `job ${jobId} is known only from a minion's report, so it is not sent again`)
    const minions = deliveries
      .filter(({ status }) => !isOpen(status) && status !== 'succeeded')
      .map(({ minion }) => minion)
    if (minions.length === 0) return 'Nothing to retry: the job has succeeded, or is still going, on every minion.'
    const submission = {
      fun: job.fun,
      args: job.args,
      depth,
      target: minions.join(),
      targetType: 'list' as const,
      ttlMs: job.lenient ? undefined : job.expiresAt - job.createdAt,
      rollout: job.rollout && rolloutAgain(job.rollout, minions),
    }
    const manner = {
      ...display,
      ...readerOf(job.fun, context),
      detach: false,
      showJid: true,
      patienceMs: (timeout ?? config.options.timeout) * 1000,
    }
    takeOver(async (openPrinter) => runJob(submission, manner, master, await openPrinter(naturalFormat(job.fun))))
    return null
  },
})

function readerOf(fun: string, caller: RunnerCaller): Pick<Display, 'unmask' | 'secrets'> {
  return { unmask: needsRealValues(fun, caller), secrets: caller.secrets }
}

function rolloutAgain(
  { window, waitMs, maxFailures, mayFail, absenceFails, falseFails, canaries }: RolloutPlan,
  minions: readonly string[],
): RolloutRequest {
  const unproved = canaries.filter((id) => minions.includes(id))
  return {
    window: { count: window },
    waitMs,
    maxFailures: maxFailures === undefined ? undefined : { count: Math.max(0, maxFailures) },
    mayFail,
    absenceFails,
    falseFails,
    canary: unproved.length === 0 ? undefined : { target: unproved.join(), targetType: 'list' },
  }
}
