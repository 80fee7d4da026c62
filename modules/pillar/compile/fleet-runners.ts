// The master's runners that a pillar file may call. They only read, and ask no minion, so that no render waits for one.

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { anything, oneOf, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { TARGET_TYPES, type TargetExpression } from '../../../shared/targeting/target-types.ts'
import { targetText } from '../../agent/mine-entries.ts'
import type { FleetView } from '../../api/agent.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'

/** Salt has six names for the minions that are connected. With `not_`, each means the others. */
const CONNECTED = ['list_state', 'present', 'alived', 'allowed', 'joined', 'reaped']
const EVERY_MINION: TargetExpression = { target: '*', targetType: 'glob' }

const TARGET = {
  tgt: defaulted(anything, '*', 'The minions.'),
  tgt_type: defaulted(oneOf(...TARGET_TYPES), 'glob', 'The kind of target.'),
}

function viewOf({ environment }: Context): FleetView {
  const view = environment.fleet?.view
  if (view === undefined) throw new BrineError('unsupported', 'this runner needs a master, and there is none')
  return view
}

async function presenceOf(target: TargetExpression, context: Context): Promise<{ up: string[]; down: string[] }> {
  const minions = await viewOf(context).minions(target)
  const ids = (wanted: boolean): string[] => minions.flatMap(({ id, connected }) => (connected === wanted ? id : []))
  return { up: ids(true), down: ids(false) }
}

function listing(name: string, which: 'up' | 'down'): ExecutionFunction {
  return defineFunction({
    name: `manage.${name}`,
    summary: `The accepted minions that are ${which === 'up' ? '' : 'not '}connected.`,
    params: { subset: optional(oneOrMore(text), 'Only among these ids.') },
    unsupported: ['show_ip'],
    effect: 'reads',
    async run({ subset }, context) {
      const ids = (await presenceOf(EVERY_MINION, context))[which]
      const among = new Set(subset ?? ids)
      return ids.filter((id) => among.has(id))
    },
  })
}

function presence(name: 'up' | 'down' | 'status'): ExecutionFunction {
  const unused = optional(anything, 'Has no effect.')
  return defineFunction({
    name: `manage.${name}`,
    summary: 'Which of the matching minions are connected.',
    params: { ...TARGET, timeout: unused, gather_job_timeout: unused },
    effect: 'reads',
    async run({ tgt, tgt_type }, context) {
      const status = await presenceOf({ target: targetText(tgt), targetType: tgt_type }, context)
      return name === 'status' ? status : status[name]
    },
  })
}

const grains = defineFunction({
  name: 'cache.grains',
  summary: 'The grains that minions last reported.',
  params: TARGET,
  effect: 'reads',
  async run({ tgt, tgt_type }, context) {
    const view = viewOf(context)
    const minions = await view.minions({ target: targetText(tgt), targetType: tgt_type })
    return view.grains(minions.map(({ id }) => id))
  },
})

export const FLEET_RUNNERS: ReadonlyMap<string, ExecutionFunction> = new Map(
  [
    ...CONNECTED.map((name) => listing(name, 'up')),
    ...CONNECTED.map((name) => listing(name === 'list_state' ? 'list_not_state' : `not_${name}`, 'down')),
    ...(['up', 'down', 'status'] as const).map(presence),
    grains,
  ].map((runner) => [runner.name, runner]),
)
