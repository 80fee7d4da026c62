import type { Context } from '../../modules/api/context.ts'
import { defineFunction } from '../../modules/api/function.ts'
import { defaulted, required } from '../../shared/data/params/params.ts'
import { flag } from '../../shared/data/params/types.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import { DISABLED_GRAIN, disabledPatterns } from '../run/disabled.ts'
import { otherStateRun } from '../run/state-lock.ts'
import { names } from './params.ts'

const STATES = { states: required(names, 'SLS names, state functions, globs of either, or `highstate`.') }

export const clearCache = defineFunction({
  name: 'state.clear_cache',
  summary: 'Has nothing to do, and succeeds: no run takes its states from an earlier one unchecked.',
  params: {},
  effect: 'reads',
  run: () => [],
})

export const running = defineFunction({
  name: 'state.running',
  summary: 'Describe the state run that is in progress on this host, if any.',
  params: { concurrent: defaulted(flag, false, 'Answer as for a run that does not mind others: with none.') },
  effect: 'reads',
  async run({ concurrent }, context) {
    const other = concurrent ? undefined : await otherStateRun(context.agent)
    return other === undefined ? [] : [other]
  },
})

export const disable = defineFunction({
  name: 'state.disable',
  summary: 'Refuse to run these until they are enabled again.',
  params: STATES,
  examples: ['state.disable highstate', 'state.disable nginx,pkg.*'],
  effect: 'writes',
  run: ({ states }, context) => turn('disabled', states, context),
})

export const enable = defineFunction({
  name: 'state.enable',
  summary: 'Undo `state.disable`.',
  params: STATES,
  effect: 'writes',
  run: ({ states }, context) => turn('enabled', states, context),
})

export const listDisabled = defineFunction({
  name: 'state.list_disabled',
  summary: 'What `state.disable` has turned off.',
  params: {},
  effect: 'reads',
  run: (_args, context) => disabledPatterns(context),
})

async function turn(wanted: 'enabled' | 'disabled', states: readonly string[], context: Context): Promise<Plain> {
  const before = disabledPatterns(context)
  const after =
    wanted === 'disabled' ? [...new Set([...before, ...states])] : before.filter((name) => !states.includes(name))
  if (after.length !== before.length)
    await context.agent.editStaticGrains((grains) => grains.set(DISABLED_GRAIN, after))
  const lines = states.map((name) => {
    const already = before.includes(name) === after.includes(name)
    return `Info: ${name} state ${already ? 'already ' : ''}${wanted}.`
  })
  return { res: true, msg: lines.join('\n') }
}
