import { originsOf } from '../../../modules/pillar/assemble/origins.ts'
import { readPillarSettings } from '../../../modules/pillar/settings.ts'
import { defaulted, keywords, optional, required } from '../../../shared/data/params/params.ts'
import { nonEmptyText, text } from '../../../shared/data/params/types.ts'
import { decodeDict, decodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { OwnEnvironments } from '../../../shared/protocol/grains-report.ts'
import { isMinionId } from '../../../shared/protocol/names.ts'
import type { TopEntry } from '../../../shared/templates/top/top-file.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { giveData } from '../results.ts'
import { acting, defineRunner } from '../runner.ts'

export const explain = defineRunner({
  name: 'pillar.explain',
  summary:
    "Compile a minion's pillar, and show which parts were reused or rendered, why, and at what cost. No values are shown.",
  params: {
    minion: required(text, 'Its id.'),
    saltenv: optional(text, 'The state environment to compile for.'),
    pillarenv: optional(text, 'The pillar environment to use.'),
  },
  run: async ({ minion, saltenv, pillarenv }, { master }) =>
    decodeValue(await master.ask('explainPillar', { id: minion, saltenv, pillarenv })),
})

export const which = defineRunner({
  name: 'pillar.which',
  summary:
    "Show which file or external source set a key of a minion's pillar, and which others it overrides. No values are shown.",
  params: {
    minion: required(text, 'Its id.'),
    key: required(nonEmptyText, 'Such as `nginx:port`. For a dict, each key within it is shown.'),
    delimiter: defaulted(nonEmptyText, ':', 'What separates the keys.'),
    saltenv: optional(text, 'The state environment to compile for; that which the minion last asked for unless given.'),
    pillarenv: optional(text, 'The same for the pillar environment.'),
  },
  async run({ minion, key, delimiter, saltenv, pillarenv }, { master }) {
    const path = key.split(delimiter)
    const trace = await master.ask('tracePillar', { id: minion, key: path[0] ?? '', saltenv, pillarenv })
    return originsOf(trace, path, delimiter)
  },
})

const ANY_MINION = defaulted(text, '*', 'Its id. One that the master does not know has no grains but `id` and `fqdn`.')

async function reportedBy(id: string, master: MasterClient): Promise<{ grains: Dict; environments?: OwnEnvironments }> {
  for await (const [found] of isMinionId(id) ? master.stream('grains', { target: id, targetType: 'list' }) : [])
    if (found !== undefined) return { ...found, grains: decodeDict(found.grains) }
  return { grains: Dict.of({ id, fqdn: id }) }
}

export const showPillar = defineRunner({
  name: 'pillar.show_pillar',
  summary: "Compile a minion's pillar afresh, with the grains that it last reported, and show it.",
  params: {
    minion: ANY_MINION,
    saltenv: optional(text, "The state environment to compile for; the minion's own unless given."),
    pillarenv: optional(text, "The pillar environment to use; the minion's own unless given."),
    grains: keywords('Grains to use in the place of its own.'),
  },
  async run(args, context) {
    const { compilePillar, pillarRequests } = await import('../minion-pillar.ts')
    const caller = acting(context)
    const { grains, environments } = await reportedBy(args.minion, caller.master)
    const { saltenv = environments?.saltenv, pillarenv = environments?.pillarenv } = args
    const request = (await pillarRequests(caller))(args.minion, grains.update(args.grains), { saltenv, pillarenv })
    return giveData(await compilePillar(request), caller.secrets, context)
  },
})

export const showTop = defineRunner({
  name: 'pillar.show_top',
  summary: 'Show the top files of `pillar_roots`, merged, as they render for a minion.',
  params: { minion: ANY_MINION, saltenv: defaulted(text, 'base', 'The state environment to compile for.') },
  async run({ minion, saltenv }, context) {
    const { compilePillarTop, pillarRequests } = await import('../minion-pillar.ts')
    const { grains } = await reportedBy(minion, context.master)
    const top = await compilePillarTop((await pillarRequests(acting(context)))(minion, grains, { saltenv }))
    return new Dict(Array.from(top, ([name, entries]) => [name, new Dict(Array.from(entries.values(), written))]))
  },
})

/** A top file's entry, as it could be written there. */
function written({ target, matcher, items }: TopEntry): [string, Value] {
  const names = items.flatMap((item) => ('sls' in item ? item.sls : []))
  return [target, matcher === undefined ? names : [Dict.of({ match: matcher }), ...names]]
}

export const clearPillarCache = defineRunner({
  name: 'pillar.clear_pillar_cache',
  summary: 'Have the external sources that `pillar_cache` keeps run again. False if that option is off.',
  params: {
    minion: defaulted(text, '*', 'A wildcard on ids.'),
    kwargs: keywords("Have no effect: all of each minion's environments are cleared."),
  },
  async run({ minion }, { master, config }) {
    if (!readPillarSettings(config.opts).pillar_cache) return false
    await master.ask('clearCache', { target: minion, targetType: 'glob', pillar: true })
    return {}
  },
})
