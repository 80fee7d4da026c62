import { crontabs } from '../../../modules/accounts/cron/backend.ts'
import { type Crontab, formatCrontab, type Job, parseCrontab } from '../../../modules/accounts/cron/crontab.ts'
import { type Edit, removeJob, removeVariable, setJob, setVariable } from '../../../modules/accounts/cron/edits.ts'
import {
  command,
  NOTE_PARAMS,
  scheduleOf,
  special,
  TIME_PARAMS,
  VARIABLE_NAME,
  VARIABLE_VALUE,
} from '../../../modules/accounts/cron/params.ts'
import { accountName } from '../../../modules/accounts/users/params.ts'
import { line } from '../../../modules/api/argument-types.ts'
import { SOURCE_PARAMS } from '../../../modules/files/sources/params.ts'
import { unifiedDiff } from '../../../modules/files/text/diff.ts'
import { readUtf8 } from '../../../modules/files/text/encoding.ts'
import { unlessRefused } from '../../../shared/base/errors/brine-error.ts'
import { bareLines, joinLines } from '../../../shared/base/text/lines.ts'
import { type Args, defaulted, ifGiven, keywords, optional, required } from '../../../shared/data/params/params.ts'
import { flag, readAs, text } from '../../../shared/data/params/types.ts'
import { blocked, change, converged, type Plan } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'
import { engineName, renderSource, VARIABLE_PARAMS, variablesOf } from '../files/content/template.ts'
import { otherStates } from '../lowstate.ts'
import { planFromSource } from './open-source.ts'

const USER = { user: defaulted(accountName, 'root', 'Whose crontab.') }

const JOB = {
  name: required(command, 'The command.'),
  ...USER,
  identifier: ifGiven('Names the job, so that its command can change. By default the command itself.'),
  special: optional(special, 'A schedule such as @daily or @reboot, in place of the five fields.'),
}

const PRESENT = { ...JOB, ...TIME_PARAMS, ...NOTE_PARAMS }

export const present = defineState({
  name: 'cron.present',
  summary: "Keep a job in a user's crontab.",
  params: PRESENT,
  examples: ['/usr/local/bin/backup: {cron.present: [{identifier: backup}, {minute: random}, {hour: 3}]}'],
  plan(args, probe) {
    const others = otherStates(probe, ['cron.present'], PRESENT)
      .filter(({ user }) => user === args.user)
      .flatMap((other) => unlessRefused(() => jobOf(other)) ?? [])
    return planEdit(probe, `Cron ${args.name}`, args, (crontab) => setJob(crontab, jobOf(args), others))
  },
})

export const absent = defineState({
  name: 'cron.absent',
  summary: "Keep a job out of a user's crontab.",
  params: { ...JOB, ignored: keywords('The other arguments of `cron.present`, which have no effect.') },
  plan: (args, probe) =>
    planEdit(probe, `Cron ${args.name}`, args, (crontab) => removeJob(crontab, identify(args), [args.special])),
})

export const envPresent = defineState({
  name: 'cron.env_present',
  summary: "Keep a variable in a user's crontab.",
  params: { name: VARIABLE_NAME, value: VARIABLE_VALUE, ...USER },
  plan: (args, probe) =>
    planEdit(probe, `Cron env ${args.name}`, args, (crontab) => setVariable(crontab, args.name, args.value)),
})

export const envAbsent = defineState({
  name: 'cron.env_absent',
  summary: "Keep a variable out of a user's crontab.",
  params: { name: VARIABLE_NAME, ...USER },
  plan: (args, probe) =>
    planEdit(probe, `Cron env ${args.name}`, args, (crontab) => removeVariable(crontab, args.name)),
})

export const file = defineState({
  name: 'cron.file',
  summary: "Keep a user's whole crontab equal to a file.",
  params: {
    name: required(text, 'The URL or path of the file.'),
    ...USER,
    source_hash: SOURCE_PARAMS.source_hash,
    source_hash_name: SOURCE_PARAMS.source_hash_name,
    template: optional(engineName, 'Renders the file with this engine.'),
    ...VARIABLE_PARAMS,
    replace: defaulted(flag, true, 'False leaves a crontab that exists as it is.'),
  },
  unsupported: ['backup'],
  plan: (args, probe) =>
    planFromSource(probe, args.name, args, async (source) => {
      const { user, template: engine } = args
      const obstacle = await probe.read(crontabs).obstacle(user)
      if (obstacle !== undefined) return blocked(obstacle)
      const before = await probe.read(crontabs).text(user)
      if (!args.replace && before !== '') return converged(`User ${user} already has a crontab. No changes made`)
      const bytes = engine
        ? await renderSource(probe, source, { engine, variables: variablesOf(args) }, {})
        : await source.bytes()
      // cron would run a carriage return as part of the command, and refuses a last line without its end.
      const after = joinLines(bareLines(readUtf8(bytes, source.label)))
      if (after === before) return converged(`Crontab for user ${user} is in the correct state`)
      return change({
        comment: `Crontab for user ${user} is set to be updated`,
        changes: { diff: unifiedDiff(before, after) },
        async apply(host) {
          await host.write(crontabs).install(user, after)
          return { comment: `Crontab for user ${user} was updated` }
        },
      })
    }),
})

function jobOf(args: Args<typeof PRESENT>): Job {
  return { ...args, ...identify(args), schedule: args.special ? [args.special] : scheduleOf(args) }
}

/** False, Salt's default, stands for the command; None for no identifier at all. */
function identify({ name, identifier = false }: Args<typeof JOB>) {
  if (identifier === false) return { cmd: name, identifier: name }
  return { cmd: name, identifier: readAs(line, identifier ?? '', "argument 'identifier'") || undefined }
}

async function planEdit(
  probe: Probe,
  subject: string,
  { name, user }: { name: string; user: string },
  edit: (crontab: Crontab) => Edit,
): Promise<Plan> {
  const read = probe.read(crontabs)
  const obstacle = await read.obstacle(user)
  const { status, crontab } = edit(parseCrontab(obstacle === undefined ? await read.text(user) : ''))
  if (crontab === undefined) return converged(`${subject} already ${status}`)
  const changes = new Map([[user, name]])
  if (obstacle !== undefined) return blocked(obstacle, changes)
  const place = status === 'updated' ? '' : ` ${status === 'new' ? 'to' : 'from'} ${user}'s crontab`
  const verb = status === 'new' ? 'added' : status
  return change({
    comment: `${subject} is set to be ${verb}`,
    changes,
    async apply(host) {
      await host.write(crontabs).install(user, formatCrontab(crontab))
      return { comment: `${subject} ${verb}${place}` }
    },
  })
}
