import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { defaulted, keywords, required } from '../../shared/data/params/params.ts'
import { flag, text } from '../../shared/data/params/types.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { dumpYaml } from '../../shared/data/yaml/dump.ts'
import { parseEntry } from '../../shared/schedule/entry.ts'
import type { Context } from '../api/context.ts'
import { defineFunction, type ExecutionFunction } from '../api/function.ts'
import { wholeSchedule } from './background-entries.ts'
import { entryFrom, schedules } from './saved-schedule.ts'

const name = required(text, 'The entry.')
const ENTRY = '`function`, `job_args`, `job_kwargs`, and the timing, as in the `schedule` option.'

async function inForce(context: Context): Promise<Dict> {
  return wholeSchedule(context.opts, await context.pillar(), context.agent.dataDirectory)
}

async function existing(entry: string, context: Context): Promise<Dict> {
  const spec = (await inForce(context)).get(entry)
  if (spec instanceof Dict) return spec
  throw new BrineError('not_found', `Job ${entry} does not exist in schedule.`)
}

const done = (comment: string, changes: Plain = {}): Plain => ({ result: true, comment, changes })

export const list = defineFunction({
  name: 'schedule.list',
  summary: 'Show the schedule: from the configuration, from pillar, and what `schedule.add` saved.',
  params: {
    show_disabled: defaulted(flag, true, 'Include entries that are turned off.'),
    return_yaml: defaulted(flag, true, 'Give YAML text rather than a dict.'),
  },
  maxPositional: 0,
  effect: 'reads',
  async run({ show_disabled, return_yaml }, context) {
    const entries = [...(await inForce(context))].filter(
      ([, spec]) => show_disabled || !(spec instanceof Dict) || spec.get('enabled') !== false,
    )
    return return_yaml ? dumpYaml(Dict.of({ schedule: new Dict(entries) }), { flowStyle: false }) : new Dict(entries)
  },
})

export const isEnabled = defineFunction({
  name: 'schedule.is_enabled',
  summary: 'Give an entry if it exists and is turned on, and an empty dict if not.',
  params: { name },
  effect: 'reads',
  async run(args, context) {
    const spec = (await inForce(context)).get(args.name)
    return spec instanceof Dict && spec.get('enabled') !== false
      ? spec.copy().set('name', args.name).set('enabled', true)
      : {}
  },
})

export const add = defineFunction({
  name: 'schedule.add',
  summary: 'Add an entry. It is saved, and outlasts a restart.',
  params: { name, kwargs: keywords(ENTRY) },
  examples: ["brine '*' schedule.add converge function=state.apply minutes=30 splay=300"],
  effect: 'writes',
  async run(args, context) {
    if ((await inForce(context)).has(args.name))
      throw new BrineError('invalid', `Job ${args.name} already exists in schedule.`)
    await context.use(schedules).write.put(args.name, entryFrom(args.name, args.kwargs))
    return done(`Added job: ${args.name} to schedule.`, new Map([[args.name, 'added']]))
  },
})

export const modify = defineFunction({
  name: 'schedule.modify',
  summary: 'Change the given fields of an entry; None removes one.',
  params: { name, kwargs: keywords(ENTRY) },
  effect: 'writes',
  async run(args, context) {
    const old = await existing(args.name, context)
    const spec = entryFrom(args.name, args.kwargs, old)
    await context.use(schedules).write.put(args.name, spec)
    return done(`Modified job: ${args.name} in schedule.`, new Map([[args.name, { old, new: spec }]]))
  },
})

export const remove = defineFunction({
  name: 'schedule.delete',
  summary: 'Remove an entry that was added. One from the configuration or pillar can only be turned off.',
  params: { name },
  effect: 'writes',
  async run(args, context) {
    const { read, write } = context.use(schedules)
    await existing(args.name, context)
    if (read.entry(args.name) === undefined) {
      throw new BrineError(
        'invalid',
        `Job ${args.name} comes from the configuration or pillar. Remove it there, or use schedule.disable_job.`,
      )
    }
    await write.remove(args.name)
    return done(`Deleted Job ${args.name} from schedule.`, new Map([[args.name, 'removed']]))
  },
})

export const purge = defineFunction({
  name: 'schedule.purge',
  summary: 'Forget all that `schedule.*` has saved.',
  params: {},
  effect: 'writes',
  async run(_args, context) {
    await context.use(schedules).write.clear()
    return done('Purged the saved schedule.')
  },
})

export const runJob = defineFunction({
  name: 'schedule.run_job',
  summary: "Run an entry's function now, as this job, and give its result.",
  params: { name, force: defaulted(flag, false, 'Run it even if it is turned off.') },
  effect: 'writes',
  async run(args, context) {
    const { call, enabled } = parseEntry(args.name, await existing(args.name, context))
    if (!enabled && !args.force) throw new BrineError('invalid', `Job ${args.name} is disabled.`)
    context.opts.set('fun', call.fun)
    return context.invoke(call.fun, call.positional, call.named)
  },
})

function switchOne(verb: 'enable' | 'disable'): ExecutionFunction<{ name: typeof name }> {
  const on = verb === 'enable'
  return defineFunction({
    name: `schedule.${verb}_job`,
    summary: `Turn one entry ${on ? 'on' : 'off'}.`,
    params: { name },
    effect: 'writes',
    async run(args, context) {
      const { read, write } = context.use(schedules)
      await existing(args.name, context)
      await write.put(args.name, read.entry(args.name)?.set('enabled', on) ?? on)
      return done(`${on ? 'Enabled' : 'Disabled'} Job ${args.name} in schedule.`, new Map([[args.name, `${verb}d`]]))
    },
  })
}

function switchAll(verb: 'enable' | 'disable'): ExecutionFunction {
  const on = verb === 'enable'
  return defineFunction({
    name: `schedule.${verb}`,
    summary: `Turn the whole schedule ${on ? 'on' : 'off'}.`,
    params: {},
    effect: 'writes',
    async run(_args, context) {
      await context.use(schedules).write.put('enabled', on)
      return done(`${on ? 'Enabled' : 'Disabled'} schedule on minion.`, { schedule: `${verb}d` })
    },
  })
}

export const enableJob = switchOne('enable')
export const disableJob = switchOne('disable')
export const enable = switchAll('enable')
export const disable = switchAll('disable')
