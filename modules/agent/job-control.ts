import { constants } from 'node:os'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { required } from '../../shared/data/params/params.ts'
import { integer, text } from '../../shared/data/params/types.ts'
import { fnmatch } from '../../shared/data/python/glob.ts'
import { functionsOf } from '../../shared/protocol/compound.ts'
import { endJob } from '../../shared/system/process/end-job.ts'
import type { Context } from '../api/context.ts'
import { defineFunction, type ExecutionFunction } from '../api/function.ts'
import { type RunningJob, runningJobs } from './running-jobs.ts'

const jid = required(text, 'The job.')

function otherJobs({ agent }: Context): RunningJob[] {
  return runningJobs(agent.dataDirectory).filter((job) => job.jid !== agent.jid)
}

/** Gives Salt's sentence, or an empty one if the job is not running here. */
async function signalled(
  id: string,
  signal: number,
  context: Context,
  send: (pid: number) => unknown,
): Promise<string> {
  const job = otherJobs(context).find((each) => each.jid === id)
  if (job === undefined) return ''
  await send(job.pid)
  return `Signal ${signal} sent to job ${id} at pid ${job.pid}`
}

export const running = defineFunction({
  name: 'saltutil.running',
  summary: 'List the other jobs that are running on the minion, without their arguments.',
  params: {},
  examples: ["brine '*' saltutil.running"],
  effect: 'reads',
  run: (_args, context) => otherJobs(context).map((job) => ({ ...job })),
})

export const isRunning = defineFunction({
  name: 'saltutil.is_running',
  summary: 'List the running jobs of some functions.',
  params: { fun: required(text, 'A function, or a wildcard such as `state.*`.') },
  effect: 'reads',
  run: ({ fun }, context) =>
    otherJobs(context).flatMap((job) => (functionsOf(job.fun).some((name) => fnmatch(name, fun)) ? { ...job } : [])),
})

export const findJob = defineFunction({
  name: 'saltutil.find_job',
  summary: 'Describe a job if it is running on the minion.',
  params: { jid },
  effect: 'reads',
  run: (args, context) => ({ ...otherJobs(context).find((job) => job.jid === args.jid) }),
})

export const killJob = defineFunction({
  name: 'saltutil.kill_job',
  summary: 'Kill a job and the programs that it is running. It ends as interrupted, and reports what it had done.',
  params: { jid },
  effect: 'writes',
  run: (args, context) =>
    signalled(args.jid, constants.signals.SIGKILL, context, (pid) =>
      endJob(context.agent.dataDirectory, pid, 'SIGKILL'),
    ),
})

export const termJob = defineFunction({
  name: 'saltutil.term_job',
  summary: 'Like `saltutil.kill_job`, but its processes get SIGTERM and five seconds first.',
  params: { jid },
  effect: 'writes',
  run: (args, context) =>
    signalled(args.jid, constants.signals.SIGTERM, context, (pid) => endJob(context.agent.dataDirectory, pid)),
})

function onAllJobs(name: string, single: string): ExecutionFunction {
  return defineFunction({
    name: `saltutil.${name}`,
    summary: `Do what \`saltutil.${single}\` does to every other job on the minion.`,
    params: {},
    effect: 'writes',
    run: (_args, context) =>
      Promise.all(otherJobs(context).map((job) => context.call(`saltutil.${single}`, [job.jid]))),
  })
}

export const killAllJobs = onAllJobs('kill_all_jobs', 'kill_job')
export const termAllJobs = onAllJobs('term_all_jobs', 'term_job')

export const signalJob = defineFunction({
  name: 'saltutil.signal_job',
  summary: "Send a signal to a job's own process.",
  params: { jid, sig: required(integer, "The signal's number.") },
  effect: 'writes',
  run({ jid: id, sig }, context) {
    // Node opens a debugger's port on SIGUSR1, which any local user could then reach.
    if (sig === constants.signals.SIGUSR1) throw new BrineError('denied', 'a job cannot be sent SIGUSR1')
    return signalled(id, sig, context, (pid) => process.kill(pid, sig))
  },
})
