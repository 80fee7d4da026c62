import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { bareLines } from '../../../shared/base/text/lines.ts'
import { dumpJson } from '../../../shared/data/json/dump.ts'
import { loadJson } from '../../../shared/data/json/load.ts'
import { bind } from '../../../shared/data/params/bind.ts'
import { type Args, defaulted, ifGiven, optional, type Params } from '../../../shared/data/params/params.ts'
import {
  anything,
  dict,
  flag,
  integer,
  listOf,
  mapOf,
  readAs,
  refine,
  text,
} from '../../../shared/data/params/types.ts'
import { prettyPrint } from '../../../shared/data/python/format/pretty.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { unorderedCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { dumpYaml } from '../../../shared/data/yaml/dump.ts'
import { loadYaml } from '../../../shared/data/yaml/load.ts'
import { loadConfigParser } from './configparser.ts'

interface Serializer {
  /** `unicode` is true where the state names an encoding, which makes Salt write non-ASCII text as it is. */
  dump(data: Value, options: Dict, unicode: boolean): MaybePromise<string>
  load(source: string, options: Dict): MaybePromise<Value>
}

/** The options keep the names that Python's libraries give them. */
function optionsOf<P extends Params>(format: string, params: P, given: Dict): Args<P> {
  return bind({ name: `the ${format} serializer`, params }, [], given)
}

const yaml: Serializer = {
  dump(data, given, unicode) {
    const options = optionsOf(
      'yaml',
      {
        default_flow_style: ifGiven(''),
        indent: optional(integer, ''),
        width: optional(integer, ''),
        allow_unicode: defaulted(flag, unicode, ''),
        sort_keys: optional(flag, ''),
        explicit_start: optional(flag, ''),
      },
      given,
    )
    return dumpYaml(unorderedCopy(data), {
      ...options,
      flowStyle: options.default_flow_style === null ? null : isTruthy(options.default_flow_style),
      allowUnicode: options.allow_unicode,
      sortKeys: options.sort_keys,
      explicitStart: options.explicit_start,
    }).replace(/\n$/, '')
  },
  load: (source) => loadYaml(source),
}

const pair = refine(listOf(text), 'two texts', ([a, b]) =>
  a === undefined || b === undefined ? undefined : ([a, b] as const),
)

const json: Serializer = {
  dump(data, given) {
    const {
      indent = 2,
      separators,
      sort_keys,
      ensure_ascii,
    } = optionsOf(
      'json',
      {
        indent: ifGiven(''),
        separators: defaulted(pair, [',', ': '], ''),
        sort_keys: defaulted(flag, true, ''),
        ensure_ascii: optional(flag, ''),
      },
      given,
    )
    const spacing =
      indent === null ? undefined : typeof indent === 'string' ? indent : readAs(integer, indent, 'indent')
    return dumpJson(data, { indent: spacing, separators, sortKeys: sort_keys, ensureAscii: ensure_ascii })
  },
  load: (source) => (source.trim() === '' ? null : loadJson(source)),
}

const python: Serializer = {
  dump(data, given) {
    optionsOf('python', {}, given)
    return prettyPrint(loadJson(dumpJson(data)))
  },
  load() {
    throw new BrineError('unsupported', 'merge_if_exists is not supported for the python serializer')
  },
}

const toml: Serializer = {
  async dump(data, given) {
    optionsOf('toml', {}, given)
    return (await import('./toml.ts')).dumpToml(readAs(dict, data, 'a TOML dataset'))
  },
  load: async (source) => (await import('./toml.ts')).loadToml(source),
}

const CONFIGPARSER_OPTIONS = { defaults: optional(mapOf(anything), '') }

const configparser: Serializer = {
  dump(data, given) {
    const { defaults } = optionsOf('configparser', CONFIGPARSER_OPTIONS, given)
    const sections = readAs(mapOf(mapOf(anything)), data, 'a configparser dataset')
    if (defaults?.size) sections.set('DEFAULT', new Map([...defaults, ...(sections.get('DEFAULT') ?? [])]))
    const line = ([key, value]: [string, Value]): string =>
      `${key.toLowerCase()} = ${str(value).replaceAll('\n', '\n\t')}\n`
    return [...sections]
      .sort(([a], [b]) => Number(b === 'DEFAULT') - Number(a === 'DEFAULT'))
      .map(([name, options]) => `[${name}]\n${Array.from(options, line).join('')}\n`)
      .join('')
  },
  load(source, given) {
    const { defaults = [] } = optionsOf('configparser', CONFIGPARSER_OPTIONS, given)
    return loadConfigParser(source, new Map(Array.from(defaults, ([key, value]) => [key.toLowerCase(), str(value)])))
  },
}

const KEY_VALUE_OPTIONS = { separator: defaulted(text, '=', ''), line_ending: defaulted(text, '\n', '') }

const keyvalue: Serializer = {
  dump(data, given) {
    const { separator, line_ending } = optionsOf('keyvalue', KEY_VALUE_OPTIONS, given)
    const entries = readAs(dict, data, 'a keyvalue dataset')
    return Array.from(entries, ([key, value]) => str(key) + separator + str(value)).join(line_ending)
  },
  load(source, given) {
    const { separator } = optionsOf('keyvalue', KEY_VALUE_OPTIONS, given)
    const entries = bareLines(source).map((line, index): [string, string] => {
      const at = line.indexOf(separator)
      if (at < 0) throw new BrineError('invalid', `line ${index + 1} has no '${separator}'`)
      return [line.slice(0, at), line.slice(at + separator.length)]
    })
    return new Dict(entries)
  },
}

export const SERIALIZERS: ReadonlyMap<string, Serializer> = new Map(
  Object.entries({ yaml, json, python, toml, configparser, keyvalue }),
)
