import { optional, required } from '../../../shared/data/params/params.ts'
import { line } from '../../api/argument-types.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { accountName } from '../users/params.ts'
import { crontabs } from './backend.ts'
import { type Crontab, formatCrontab, isSpecial, type Job, parseCrontab } from './crontab.ts'
import { type Edit, removeJob, removeVariable, setJob, setVariable } from './edits.ts'
import {
  command,
  NOTE_PARAMS,
  scheduleOf,
  special,
  TIME_PARAMS,
  timeField,
  VARIABLE_NAME,
  VARIABLE_VALUE,
} from './params.ts'

const USER = { user: required(accountName, 'Whose crontab.') }
const COMMAND = { cmd: required(command, 'The command.') }
const IDENTIFIER = { identifier: optional(line, 'Names the job, so that its command can change.') }
const ONLY_IF = optional(timeField, 'Only a job with this value.')

export const rawCron = defineFunction({
  name: 'cron.raw_cron',
  summary: "Give the text of a user's crontab.",
  effect: 'reads',
  params: USER,
  run: ({ user }, context) => context.use(crontabs).read.text(user),
})

export const listTab = defineFunction({
  name: 'cron.list_tab',
  summary: "Give a user's crontab: the lines that are not managed, and the managed jobs and variables.",
  effect: 'reads',
  params: USER,
  async run({ user }, context) {
    const { pre, env, jobs } = parseCrontab(await context.use(crontabs).read.text(user))
    return {
      pre,
      crons: jobs.filter((job) => !isSpecial(job)).map(describe),
      special: jobs.filter(isSpecial).map(describe),
      env,
    }
  },
})

export const ls = defineFunction({ ...listTab, name: 'cron.ls', summary: 'The same as `cron.list_tab`.' })

export const setTimedJob = defineFunction({
  name: 'cron.set_job',
  summary: 'Add or update a job. Gives `new`, `updated` or `present`.',
  effect: 'writes',
  params: { ...USER, ...TIME_PARAMS, ...COMMAND, ...NOTE_PARAMS, ...IDENTIFIER },
  examples: ["cron.set_job root 0 3 '*' '*' '*' /usr/local/bin/backup"],
  run: (args, context) =>
    edit(context, args.user, (crontab) => setJob(crontab, { ...args, schedule: scheduleOf(args) })),
})

export const setSpecial = defineFunction({
  name: 'cron.set_special',
  summary: 'Add or update a job with a schedule such as @daily.',
  effect: 'writes',
  params: { ...USER, special: required(special, 'The schedule.'), ...COMMAND, ...NOTE_PARAMS, ...IDENTIFIER },
  run: (args, context) => edit(context, args.user, (crontab) => setJob(crontab, { ...args, schedule: [args.special] })),
})

export const rmJob = defineFunction({
  name: 'cron.rm_job',
  summary: 'Remove a job. Gives `removed` or `absent`.',
  effect: 'writes',
  params: {
    ...USER,
    ...COMMAND,
    minute: ONLY_IF,
    hour: ONLY_IF,
    daymonth: ONLY_IF,
    month: ONLY_IF,
    dayweek: ONLY_IF,
    ...IDENTIFIER,
  },
  run: (args, context) => edit(context, args.user, (crontab) => removeJob(crontab, args, scheduleOf(args))),
})

export const rmSpecial = defineFunction({
  name: 'cron.rm_special',
  summary: 'Remove a job with a schedule such as @daily.',
  effect: 'writes',
  params: { ...USER, ...COMMAND, special: optional(special, 'Only a job with this schedule.'), ...IDENTIFIER },
  run: (args, context) => edit(context, args.user, (crontab) => removeJob(crontab, args, [args.special])),
})

export const setEnv = defineFunction({
  name: 'cron.set_env',
  summary: 'Set a variable in a crontab.',
  effect: 'writes',
  params: { ...USER, name: VARIABLE_NAME, value: VARIABLE_VALUE },
  run: ({ user, name, value }, context) => edit(context, user, (crontab) => setVariable(crontab, name, value)),
})

export const rmEnv = defineFunction({
  name: 'cron.rm_env',
  summary: 'Remove a variable from a crontab.',
  effect: 'writes',
  params: { ...USER, name: VARIABLE_NAME },
  run: ({ user, name }, context) => edit(context, user, (crontab) => removeVariable(crontab, name)),
})

async function edit(context: Context, user: string, change: (crontab: Crontab) => Edit): Promise<string> {
  const { read, write } = context.use(crontabs)
  const { status, crontab } = change(parseCrontab(await read.text(user)))
  if (crontab !== undefined) await write.install(user, formatCrontab(crontab))
  return status
}

function describe(job: Job) {
  const [minute, hour, daymonth, month, dayweek] = job.schedule
  const when = isSpecial(job) ? { spec: minute } : { minute, hour, daymonth, month, dayweek }
  return {
    ...when,
    identifier: job.identifier ?? null,
    cmd: job.cmd,
    comment: job.comment ?? null,
    commented: job.commented,
  }
}
