import { BrineError } from '../../../base/errors/brine-error.ts'
import { base64Lines } from '../../../base/text/encodings.ts'
import { dumpJson, type JsonOptions, unicodeEscape } from '../../../data/json/dump.ts'
import { parseJson } from '../../../data/json/load.ts'
import { expectText, optionalInt, textOf } from '../../../data/python/expect.ts'
import { prettyPrint } from '../../../data/python/format/pretty.ts'
import { entriesOf, unpack } from '../../../data/python/iterate.ts'
import { Markup } from '../../../data/python/markup.ts'
import { checkPrintedSize } from '../../../data/python/size-limits.ts'
import { isTruthy } from '../../../data/values/compare.ts'
import { Dict } from '../../../data/values/dict.ts'
import { str } from '../../../data/values/repr.ts'
import { isNumeric, PyObject, sequenceItems, typeName, type Value } from '../../../data/values/value.ts'
import { deeper } from '../../../data/values/walk.ts'
import { dumpYaml } from '../../../data/yaml/dump.ts'
import { parseYaml } from '../../../data/yaml/load.ts'
import { escapeText } from '../../../data/yaml/quoting.ts'
import { literalText } from '../../../data/yaml/represent.ts'
import { type Native, native } from '../../jinja/values/native.ts'
import { Undefined } from '../../jinja/values/undefined.ts'

/** Data that holds an undefined name serialises to that name, so that it fails when printed or yields to `default`. */
function serialize(value: Value, write: () => Value): Value {
  checkPrintedSize(value)
  return findUndefined(value, 0) ?? write()
}

function findUndefined(value: Value, depth: number): Undefined | undefined {
  if (typeof value !== 'object') return undefined
  if (value instanceof Undefined) return value.strict ? value : undefined
  for (const item of value instanceof Dict ? value.values() : (sequenceItems(value) ?? [])) {
    const found = findUndefined(item, deeper(depth))
    if (found !== undefined) return found
  }
  return undefined
}

function toYaml(value: Value, flowStyle: Value): Value {
  const options = { flowStyle: flowStyle === null ? null : isTruthy(flowStyle) }
  return serialize(value, () => new Markup(dumpYaml(value, options).trim()))
}

function jsonOptions(indent: Value, sortKeys: Value, separators: Value = null): JsonOptions {
  const [item, key] = separators === null ? [] : unpack(separators, 2).map((each) => expectText(each, 'a separator'))
  return {
    indent: textOf(indent) ?? optionalInt(indent),
    sortKeys: isTruthy(sortKeys),
    separators: item === undefined || key === undefined ? undefined : [item, key],
  }
}

/** An imported template stands for its output. */
function loader(parse: (text: string) => Value): Native {
  return native(['value'], (value) => {
    if (value instanceof Undefined) return value
    if (value instanceof Uint8Array) return parse(Buffer.from(value).toString())
    return parse(value instanceof PyObject ? str(value) : expectText(value, 'the text to load'))
  })
}

const doubleQuote = (text: string): string => `"${escapeText(text, false)}"`

function encodeScalar(given: Value): string {
  const value = given instanceof PyObject ? given.toData() : given
  if (typeof value === 'string') return doubleQuote(value)
  if (value === null || isNumeric(value)) return literalText(value)
  if (value instanceof Uint8Array) return base64Lines(value)
  throw new BrineError('invalid', `yaml_encode takes a scalar (got ${typeName(value)}); use the yaml filter`)
}

/** Turns every text inside `value` into bytes. */
function encodeAll(value: Value, depth = 0): Value {
  if (typeof value === 'string') return new TextEncoder().encode(value)
  const encode = (item: Value): Value => encodeAll(item, deeper(depth))
  if (value instanceof Dict) return new Dict(Array.from(value, ([key, item]) => [encode(key), encode(item)]))
  return sequenceItems(value)?.map(encode) ?? value
}

const encodeFilter = native(['data'], (data) => encodeAll(data))

export const SERIALIZER_FILTERS = {
  yaml: native(['value', 'flow_style?'], (value, flowStyle = true) => toYaml(value, flowStyle)),
  dict_to_sls_yaml_params: native(['value', 'flow_style?'], (value, flowStyle = false) =>
    toYaml(
      entriesOf(value).map((entry) => new Dict([entry])),
      flowStyle,
    ),
  ),
  json: native(['value', 'sort_keys?', 'indent?'], (value, sortKeys = true, indent = null) =>
    serialize(value, () => new Markup(dumpJson(value, jsonOptions(indent, sortKeys)))),
  ),
  tojson: native(
    ['val', 'indent?', 'sort_keys?', 'separators?', 'ensure_ascii?'],
    (value, indent = null, sortKeys = false, separators = null, ensureAscii = true) => {
      const options = { ...jsonOptions(indent, sortKeys, separators), ensureAscii: isTruthy(ensureAscii) }
      return serialize(value, () => dumpJson(value, options).replace(/[<>&']/g, unicodeEscape))
    },
  ),
  python: native(['value'], (value) => serialize(value, () => new Markup(prettyPrint(value)))),
  load_yaml: loader(parseYaml),
  load_json: loader(parseJson),
  load_text: native(['value'], (value) =>
    value instanceof PyObject && !(value instanceof Undefined) ? str(value) : value,
  ),
  yaml_encode: native(['data'], encodeScalar),
  yaml_dquote: native(['text'], (text) => doubleQuote(str(text))),
  // A lone line feed between single quotes would be read back as a space.
  yaml_squote: native(['text'], (text) => `'${str(text).replaceAll("'", "''").replace(/\n+/g, '\n$&')}'`),
  json_encode_dict: encodeFilter,
  json_encode_list: encodeFilter,
  // Despite their names these two encode as well, as they do in Salt.
  json_decode_dict: encodeFilter,
  json_decode_list: encodeFilter,
}
