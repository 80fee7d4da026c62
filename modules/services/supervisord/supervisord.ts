import { hasCode } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { splitWords } from '../../../shared/system/process/split-words.ts'
import { word } from '../../api/argument-types.ts'
import { defineFunction } from '../../api/function.ts'
import { CONNECTION, groupOf, processName, supervisor } from './backend.ts'

const NAME = 'A process, or `group:` for all of a group.'

function onProcesses(verb: string, summary: string) {
  return defineFunction({
    name: `supervisord.${verb}`,
    summary,
    effect: 'writes',
    params: { name: defaulted(word, 'all', NAME), ...CONNECTION },
    run: (args, context) => context.use(supervisor).write.control(args, [verb, processName(args.name)]),
  })
}

function onGroup(verb: string, summary: string) {
  return defineFunction({
    name: `supervisord.${verb}`,
    summary,
    effect: 'writes',
    params: { name: required(word, 'The program or group.'), ...CONNECTION },
    run: (args, context) => context.use(supervisor).write.control(args, [verb, groupOf(args.name)]),
  })
}

export const start = onProcesses('start', 'Start processes under supervisord.')
export const stop = onProcesses('stop', 'Stop processes under supervisord.')
export const restart = onProcesses('restart', 'Restart processes under supervisord.')
export const add = onGroup('add', 'Activate a program or group that `supervisord.reread` has found.')
export const remove = onGroup('remove', 'Deactivate a program or group that is stopped.')

export const reread = defineFunction({
  name: 'supervisord.reread',
  summary: 'Have supervisord read its configuration, and say what has changed.',
  effect: 'writes',
  params: CONNECTION,
  run: (args, context) => context.use(supervisor).write.control(args, ['reread']),
})

export const update = defineFunction({
  name: 'supervisord.update',
  summary: "Add, restart and remove programs as supervisord's configuration now says.",
  effect: 'writes',
  params: { ...CONNECTION, name: optional(word, 'Only this program or group.') },
  run: (args, context) =>
    context.use(supervisor).write.control(args, ['update', ...(args.name ? [groupOf(args.name)] : [])]),
})

export const custom = defineFunction({
  name: 'supervisord.custom',
  summary: 'Run any command of `supervisorctl`.',
  effect: 'writes',
  params: { command: required(text, 'The command, with its arguments.'), ...CONNECTION },
  run: (args, context) => context.use(supervisor).write.control(args, splitWords(args.command)),
})

export const status = defineFunction({
  name: 'supervisord.status',
  summary: 'Give the `state` and `reason` of each process under supervisord.',
  effect: 'reads',
  params: { name: optional(word, NAME), ...CONNECTION },
  run: (args, context) => context.use(supervisor).read.status(args, args.name),
})

export const statusRaw = defineFunction({
  name: 'supervisord.status_raw',
  summary: 'Give what `supervisorctl status` prints.',
  effect: 'reads',
  params: { name: optional(word, NAME), ...CONNECTION },
  run: (args, context) => context.use(supervisor).read.statusText(args, args.name),
})

export const statusBool = defineFunction({
  name: 'supervisord.status_bool',
  summary: 'Tell whether supervisord answers and has a process.',
  effect: 'reads',
  params: {
    name: required(word, 'The process.'),
    expected_state: optional(text, 'Only if it is in this state, such as `RUNNING`.'),
    ...CONNECTION,
  },
  async run(args, context) {
    try {
      const state = (await context.use(supervisor).read.status(args)).get(args.name)?.state
      return state !== undefined && state === (args.expected_state ?? state)
    } catch (error) {
      if (hasCode(error, 'unavailable')) return false
      throw error
    }
  },
})
