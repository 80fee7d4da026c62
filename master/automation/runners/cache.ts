import { remember } from '../../../shared/base/collections/remember.ts'
import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import { type Args, optional, required } from '../../../shared/data/params/params.ts'
import { anything, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { fromPayload } from '../../../shared/protocol/payload.ts'
import type { Question } from '../../control/protocol/messages.ts'
import { TARGET_PARAMS, targetOf } from '../fleet-job.ts'
import { giveData } from '../results.ts'
import { acting, defineRunner, type Runner, type RunnerCaller } from '../runner.ts'

const { tgt, tgt_type } = TARGET_PARAMS
const READ_PARAMS = { tgt, tgt_type }
const CLEAR_PARAMS = {
  tgt: optional(oneOrMore(text), 'The minions. Without it, nothing is cleared, and the result is False.'),
  tgt_type,
}

export const grains = defineRunner({
  name: 'cache.grains',
  summary: 'Show the grains that minions last reported. None is asked.',
  params: READ_PARAMS,
  async run(args, context) {
    const found = new Dict()
    for await (const page of context.master.stream('grains', targetOf(args)))
      for (const { id, grains: encoded } of page) found.set(id, decodeDict(encoded))
    return giveData(found, acting(context).secrets, context)
  },
})

export const pillar = defineRunner({
  name: 'cache.pillar',
  summary: 'Show the pillar that minions would get now, compiled afresh with the grains that they last reported.',
  params: READ_PARAMS,
  async run(args, context) {
    const { compilePillar, pillarRequests } = await import('../minion-pillar.ts')
    const caller = acting(context)
    const requestFor = await pillarRequests(caller)
    const minions = []
    for await (const page of caller.master.stream('grains', targetOf(args))) minions.push(...page)
    const found = new Dict()
    for (const { id, grains: encoded, environments } of minions) {
      const compiled = await compilePillar(requestFor(id, decodeDict(encoded), environments ?? {})).catch((error) => {
        context.fail()
        return Dict.of({ _errors: [messageOf(error)] })
      })
      found.set(id, compiled)
    }
    return giveData(found, caller.secrets, context)
  },
})

export const mine = defineRunner({
  name: 'cache.mine',
  summary: 'Show all that minions have put in the mine, by minion.',
  params: READ_PARAMS,
  async run(args, context) {
    const { minions } = await context.master.ask('minions', targetOf(args))
    const found = new Map(minions.map(({ id }) => [id, new Dict()]))
    for (const { minion, name, payload } of await context.master.ask('wholeMine', targetOf(args)))
      remember(found, minion, () => new Dict()).set(name, fromPayload(payload))
    return giveData(new Dict(found), acting(context).secrets, context)
  },
})

async function clear(
  args: Args<typeof CLEAR_PARAMS>,
  what: Pick<Question<'clearCache'>, 'pillar' | 'mine'>,
  { master }: RunnerCaller,
): Promise<boolean> {
  if (args.tgt === undefined) return false
  await master.ask('clearCache', { ...targetOf({ ...args, tgt: args.tgt }), ...what })
  return true
}

function clearing(name: string, summary: string, what: Parameters<typeof clear>[1]): Runner {
  return defineRunner({ name, summary, params: CLEAR_PARAMS, run: (args, context) => clear(args, what, context) })
}

export const clearAll = clearing('cache.clear_all', 'Do what `cache.clear_pillar` and `cache.clear_mine` do.', {
  pillar: true,
  mine: 'all',
})
export const clearPillar = clearing(
  'cache.clear_pillar',
  'Have the external sources that `pillar_cache` keeps for these minions run again.',
  { pillar: true },
)
export const clearMine = clearing('cache.clear_mine', 'Remove what these minions have put in the mine.', {
  mine: 'all',
})
export const clearGrains = clearing(
  'cache.clear_grains',
  'Has nothing to do, and succeeds: minions report each change of their grains, and targeting needs them.',
  {},
)

export const clearMineFunc = defineRunner({
  name: 'cache.clear_mine_func',
  summary: "Remove one of these minions' entries in the mine.",
  params: { ...READ_PARAMS, clear_mine_func_flag: required(text, 'Its name.') },
  run: (args, context) => clear(args, { mine: [args.clear_mine_func_flag] }, context),
})

const noEffect = optional(anything, 'Has no effect.')

export const clearGitLock = defineRunner({
  name: 'cache.clear_git_lock',
  summary: 'Has nothing to do, and succeeds: no lock outlasts the fetch that holds it.',
  params: { role: noEffect, remote: noEffect, type: noEffect },
  run: async () => 'No locks were removed',
})
