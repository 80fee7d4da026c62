import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { anything, flag, text } from '../../../shared/data/params/types.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { mergeInPlace } from '../../../shared/data/values/merge.ts'
import { typeName, type Value } from '../../../shared/data/values/value.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { decodeUtf8 } from '../../files/text/encoding.ts'
import { DEFAULT, lookUp, orDefault } from './lookup.ts'

const IN_PLACE = defaulted(flag, true, 'Changes `dest` itself, not a copy.')
const CONVERT_NONE = defaulted(flag, true, 'Takes None for an empty dict.')

function asDict(value: Value, convertNone: boolean): Dict {
  if (value instanceof Dict) return value
  if (value === null && convertNone) return new Dict()
  throw new BrineError('invalid', `only dicts can be merged (got ${typeName(value)})`)
}

function destination(dest: Value, inPlace: boolean, convertNone: boolean): Dict {
  return inPlace ? asDict(dest, false) : deepCopy(asDict(dest, convertNone))
}

export const merge = defineFunction({
  name: 'defaults.merge',
  summary: 'Merges one dict into another, at every depth.',
  examples: ["{% do salt['defaults.merge'](settings, overrides) %}"],
  effect: 'pure',
  params: {
    dest: required(anything, 'The dict to merge into.'),
    src: required(anything, 'The dict whose values win.'),
    merge_lists: defaulted(flag, false, 'Joins lists rather than replacing them.'),
    in_place: IN_PLACE,
    convert_none: CONVERT_NONE,
  },
  run: ({ dest, src, merge_lists: mergeLists, in_place, convert_none }) =>
    mergeInPlace(destination(dest, in_place, convert_none), asDict(src, convert_none), { mergeLists }),
})

export const update = defineFunction({
  name: 'defaults.update',
  summary: 'Merges each value of a dict over the same defaults.',
  effect: 'pure',
  params: {
    dest: required(anything, 'A dict of dicts.'),
    defaults: required(anything, 'What each of them starts from.'),
    merge_lists: defaulted(flag, true, 'Joins lists rather than replacing them.'),
    in_place: IN_PLACE,
    convert_none: CONVERT_NONE,
  },
  run({ dest, defaults, merge_lists: mergeLists, in_place, convert_none }) {
    const nodes = destination(dest, in_place, convert_none)
    for (const [name, node] of nodes)
      nodes.set(
        name,
        mergeInPlace(deepCopy(asDict(defaults, convert_none)), asDict(node, convert_none), { mergeLists }),
      )
    return nodes
  },
})

export const deepcopy = defineFunction({
  name: 'defaults.deepcopy',
  summary: 'Gives a copy that shares nothing with the original.',
  effect: 'pure',
  params: { source: required(anything, 'What to copy.') },
  run: ({ source }) => deepCopy(source),
})

export const get = defineFunction({
  name: 'defaults.get',
  summary: "Gives a value from a formula's `defaults.yaml` or `defaults.json`.",
  effect: 'pure',
  params: { key: required(text, "The formula's folder, then `:` and the key."), default: DEFAULT },
  async run(args, context) {
    const [formula = '', ...path] = args.key.split(':')
    const defaults = await loadDefaults(formula, context)
    return path.length === 0 ? defaults : orDefault(lookUp(defaults, path), args.default)
  },
})

async function loadDefaults(formula: string, { files, saltenv }: Context): Promise<Value> {
  const [{ loadYaml }, { loadJson }] = await Promise.all([
    import('../../../shared/data/yaml/load.ts'),
    import('../../../shared/data/json/load.ts'),
  ])
  for (const [extension, load] of Object.entries({ yaml: loadYaml, json: loadJson })) {
    const path = `${formula}/defaults.${extension}`
    const bytes = await files.read(path, saltenv)
    if (bytes !== undefined) return load(decodeUtf8(bytes, path), path) ?? new Dict()
  }
  return null
}
