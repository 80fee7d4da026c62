import { andThen, type MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required, rest } from '../../../shared/data/params/params.ts'
import { anything, dict, flag, text } from '../../../shared/data/params/types.ts'
import { includes, isTruthy } from '../../../shared/data/values/compare.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { merge, mergeInPlace } from '../../../shared/data/values/merge.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems, typeName, type Value } from '../../../shared/data/values/value.ts'
import { deeper } from '../../../shared/data/values/walk.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { DEFAULT, DELIMITER, FILTER_PARAMS, filterBy, lookUp, orDefault } from './lookup.ts'

const KEY = required(anything, 'The key, with `:` between its levels.')

const ENVIRONMENT_PARAMS = {
  pillarenv: optional(text, 'Renders this pillar environment afresh.'),
  saltenv: optional(text, 'Stands for `pillarenv` where `pillarenv_from_saltenv` is on.'),
}

/** Masking is done where a result leaves the job, which is also where this is read. */
const UNMASK = defaulted(flag, false, 'Shows secrets to whoever runs this as a job. Templates always see them.')

const ITEMS_PARAMS = {
  keys: rest('Gives only these keys.'),
  pillar: optional(dict, 'Data to merge over the pillar.'),
  ...ENVIRONMENT_PARAMS,
  unmask: UNMASK,
}

function pillarOf({ pillarenv, saltenv }: Args<typeof ENVIRONMENT_PARAMS>, context: Context): MaybePromise<Dict> {
  if (pillarenv === undefined && saltenv === undefined) return context.pillar()
  const implied = isTruthy(context.opts.get('pillarenv_from_saltenv')) ? saltenv : undefined
  return context.agent.fetchPillar({ pillarenv: pillarenv ?? implied })
}

function missing(key: Value): BrineError {
  return new BrineError('not_found', `Pillar key not found: ${str(key)}`)
}

export const get = defineFunction({
  name: 'pillar.get',
  summary: 'Gives one pillar value.',
  examples: ["{{ salt['pillar.get']('app:port', 8080) }}"],
  effect: 'pure',
  params: {
    key: KEY,
    default: DEFAULT,
    merge: defaulted(flag, false, 'Merges the value over a copy of `default`, if both are dicts or both are lists.'),
    merge_nested_lists: optional(flag, 'Joins lists while merging. By default, the option `pillar_merge_lists`.'),
    delimiter: DELIMITER,
    ...ENVIRONMENT_PARAMS,
    unmask: UNMASK,
  },
  run: (args, context) =>
    andThen(pillarOf(args, context), (pillar) => {
      const found = lookUp(pillar, args.key, args.delimiter)
      const fallback = args.merge ? deepCopy(orDefault(args.default, '')) : args.default
      if (args.merge && fallback instanceof Dict && found instanceof Dict) {
        const mergeLists = args.merge_nested_lists ?? isTruthy(context.opts.get('pillar_merge_lists'))
        return mergeInPlace(fallback, found, { mergeLists })
      }
      if (args.merge && Array.isArray(fallback) && Array.isArray(found))
        return [...fallback, ...found.filter((each) => !includes(fallback, each))]
      if (found === undefined && args.default === undefined && isTruthy(context.opts.get('pillar_raise_on_missing')))
        throw missing(args.key)
      return orDefault(found, fallback)
    }),
})

export const fetch = defineFunction({
  ...get,
  name: 'pillar.fetch',
  summary: 'The same as `pillar.get`.',
  examples: [],
})

export const item = defineFunction({
  name: 'pillar.item',
  summary: 'Gives some pillar values, by key.',
  effect: 'pure',
  params: { keys: rest('The keys.'), default: DEFAULT, delimiter: DELIMITER, ...ENVIRONMENT_PARAMS, unmask: UNMASK },
  run: async (args, context) => pick(await pillarOf(args, context), args.keys, args.default, args.delimiter),
})

function pick(pillar: Dict, keys: readonly Value[], fallback?: Value, delimiter?: string): Dict {
  return new Dict(keys.map((key) => [key, orDefault(lookUp(pillar, key, delimiter), fallback)]))
}

async function readItems(args: Args<typeof ITEMS_PARAMS>, context: Context): Promise<Dict> {
  const pillar = merge(await pillarOf(args, context), args.pillar ?? new Dict())
  return args.keys.length > 0 ? pick(pillar, args.keys) : pillar
}

export const items = defineFunction({
  name: 'pillar.items',
  summary: 'Gives the whole pillar.',
  effect: 'pure',
  params: ITEMS_PARAMS,
  unsupported: ['pillar_enc'],
  run: readItems,
})

export const data = defineFunction({ ...items, name: 'pillar.data', summary: 'The same as `pillar.items`.' })

export const ls = defineFunction({
  ...items,
  name: 'pillar.ls',
  summary: "Lists the pillar's top-level keys.",
  run: async (args, context) => (await readItems(args, context)).keys(),
})

export const obfuscate = defineFunction({
  ...items,
  name: 'pillar.obfuscate',
  summary: 'Gives the pillar with the type of each value in place of the value.',
  run: async (args, context) => typesOnly(await readItems(args, context), 0),
})

function typesOnly(value: Value, depth: number): Value {
  if (value instanceof Dict) return new Dict(Array.from(value, ([key, each]) => [key, typesOnly(each, deeper(depth))]))
  return sequenceItems(value)?.map((each) => typesOnly(each, deeper(depth))) ?? `<${typeName(value)}>`
}

export const raw = defineFunction({
  name: 'pillar.raw',
  summary: "Gives this job's pillar, or one top-level key of it.",
  effect: 'pure',
  params: { key: optional(anything, 'The key. A missing one gives an empty dict.'), unmask: UNMASK },
  async run({ key }, context) {
    const pillar = await context.pillar()
    return key === undefined || key === '' ? pillar.copy() : orDefault(pillar.get(key), new Dict())
  },
})

export const keys = defineFunction({
  name: 'pillar.keys',
  summary: 'Lists the keys of a dict in the pillar.',
  effect: 'pure',
  params: { key: KEY, delimiter: DELIMITER, unmask: UNMASK },
  async run({ key, delimiter }, context) {
    const found = lookUp(await context.pillar(), key, delimiter)
    if (found === undefined) throw missing(key)
    if (found instanceof Dict) return found.keys()
    throw new BrineError('invalid', `Pillar value in key ${str(key)} is not a dict`)
  },
})

export const filterByPillar = defineFunction({
  name: 'pillar.filter_by',
  summary: 'Picks the entry of a table whose key matches a pillar value.',
  effect: 'pure',
  params: {
    lookup_dict: required(dict, 'The table. Its keys may be globs.'),
    pillar: required(text, 'The pillar key to match. If it holds a list, its items are tried in order.'),
    ...FILTER_PARAMS,
    unmask: UNMASK,
  },
  run: async (args, context) => filterBy(args.lookup_dict, lookUp(await context.pillar(), args.pillar), args),
})
