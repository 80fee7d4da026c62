import { BrineError, messageOf } from '../../shared/base/errors/brine-error.ts'
import { defaulted, keywords, optional, required, rest } from '../../shared/data/params/params.ts'
import { anything, dict, flag, oneOf, oneOrMore, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import type { MineEntry, MineUpdate } from '../../shared/protocol/mine.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import { TARGET_TYPES } from '../../shared/targeting/target-types.ts'
import type { Context } from '../api/context.ts'
import { defineFunction } from '../api/function.ts'
import { backgroundEntries } from './background-entries.ts'
import { gather, readSpec, targetText } from './mine-entries.ts'

async function write(update: MineUpdate, { environment: { fleet } }: Context): Promise<true> {
  if (fleet === undefined) throw new BrineError('unsupported', 'the mine is kept by a master, and there is none')
  await fleet.writeMine(update)
  return true
}

export const get = defineFunction({
  name: 'mine.get',
  summary: 'What other minions have put in the mine, by minion. Empty where there is no master.',
  params: {
    tgt: required(anything, 'The minions.'),
    fun: required(anything, 'The name of the data. For several, a list or commas, and the result is by name first.'),
    tgt_type: defaulted(oneOf(...TARGET_TYPES), 'glob', 'The kind of target; by pillar only on the master.'),
    exclude_minion: defaulted(flag, false, 'Leave this minion out.'),
  },
  examples: ["{% for id, addresses in salt['mine.get']('role:web', 'network.ip_addrs', 'grain').items() %}"],
  effect: 'reads',
  async run({ tgt, fun, tgt_type, exclude_minion }, { environment: { fleet, secrets }, opts }) {
    const names = targetText(fun).split(',')
    const findings = (await fleet?.readMine({ target: targetText(tgt), targetType: tgt_type, names })) ?? []
    const shown = findings.filter(({ minion }) => !exclude_minion || minion !== opts.get('id'))
    const byMinion = (wanted: string): Dict => {
      const found = shown.filter(({ name }) => name === wanted)
      const values = new Dict(found.map(({ minion, payload }) => [minion, fromPayload(payload)]))
      secrets?.addUnderKeys(new Dict([[wanted, values.values()]]))
      return values
    }
    if (typeof fun === 'string' && names.length === 1) return byMinion(fun)
    return new Dict(names.map((name) => [name, byMinion(name)] as const).filter(([, found]) => found.size > 0))
  },
})

export const update = defineFunction({
  name: 'mine.update',
  summary:
    'Run the `mine_functions` of the configuration and pillar, and send their results. The daemon does so every `mine_interval`.',
  params: {
    clear: defaulted(flag, false, "Remove this minion's other entries."),
    mine_functions: optional(dict, 'Run these instead.'),
  },
  examples: ["brine '*' mine.update"],
  effect: 'writes',
  async run({ clear, mine_functions }, context) {
    const put: MineEntry[] = []
    const failures: string[] = []
    for (const [name, spec] of mine_functions ??
      backgroundEntries('mine_functions', context.opts, await context.pillar())) {
      await gather(str(name), spec, context).then(
        (entry) => put.push(entry),
        (error: unknown) => failures.push(`${str(name)}: ${messageOf(error)}`),
      )
    }
    // Others may depend on an entry whose function failed this once.
    await write({ put, remove: clear && failures.length === 0 ? 'all' : [] }, context)
    if (failures.length > 0) throw new BrineError('failed', `the mine was updated, except for ${failures.join('; ')}`)
    return true
  },
})

export const valid = defineFunction({
  name: 'mine.valid',
  summary: 'List the `mine_functions` whose function exists on this minion. None if there are none at all.',
  params: {},
  effect: 'reads',
  async run(_args, context) {
    const entries = backgroundEntries('mine_functions', context.opts, await context.pillar())
    if (entries.size === 0) return null
    const found = new Dict()
    for (const [name, spec] of entries) {
      const { fun, positional, named } = readSpec(str(name), spec)
      if ((await context.environment.functions.find(fun)) === undefined) continue
      const args = [...positional, ...Array.from(named, (pair) => new Dict([pair]))]
      found.set(name, fun === name ? spec : new Dict([[fun, args]]))
    }
    return found
  },
})

export const send = defineFunction({
  name: 'mine.send',
  summary: 'Run one function, and put its result in the mine.',
  params: {
    name: required(text, 'The function, or a name of your own if `mine_function` is given.'),
    args: rest("The function's arguments."),
    kwargs: keywords('Its keywords, and `mine_function`, `allow_tgt` and `allow_tgt_type`.'),
  },
  examples: ["brine '*' mine.send addresses mine_function=network.ip_addrs allow_tgt='lb*'"],
  effect: 'writes',
  async run({ name, args, kwargs }, context) {
    const spec = [...args, ...Array.from(kwargs, (pair) => new Dict([pair]))]
    return write({ put: [await gather(name, spec, context)], remove: [] }, context)
  },
})

export const remove = defineFunction({
  name: 'mine.delete',
  summary: "Remove some of this minion's entries.",
  params: { fun: required(oneOrMore(text), 'Their names.') },
  effect: 'writes',
  run: ({ fun }, context) => write({ put: [], remove: fun }, context),
})

export const flush = defineFunction({
  name: 'mine.flush',
  summary: "Remove all of this minion's entries.",
  params: {},
  effect: 'writes',
  run: (_args, context) => write({ put: [], remove: 'all' }, context),
})
