import { isUtf8 } from 'node:buffer'
import { andThen } from '../../../base/async/maybe-promise.ts'
import { BrineError, hasCode } from '../../../base/errors/brine-error.ts'
import { encodeText } from '../../../data/python/encodings.ts'
import { expectText, optionalText, textOf } from '../../../data/python/expect.ts'
import { fnmatch } from '../../../data/python/glob.ts'
import { listOf } from '../../../data/python/iterate.ts'
import { attributeOf } from '../../../data/python/methods/attributes.ts'
import { parseFloatText, parseInteger, truncate } from '../../../data/python/numbers.ts'
import { compileRegex } from '../../../data/python/regex.ts'
import { capitalize } from '../../../data/python/text.ts'
import { parseSize } from '../../../data/sizes.ts'
import { isTruthy } from '../../../data/values/compare.ts'
import { Dict } from '../../../data/values/dict.ts'
import { str } from '../../../data/values/repr.ts'
import { float, int, isNumeric, type Value } from '../../../data/values/value.ts'
import { normalizePath } from '../../../system/files/paths.ts'
import { callValue, native } from '../../jinja/values/native.ts'

export function bytesOf(value: Value): Buffer {
  return value instanceof Uint8Array ? Buffer.from(value) : Buffer.from(expectText(value, 'the value'))
}

function decodeBase64(value: Value): Value {
  const digits = bytesOf(value)
    .toString('latin1')
    .replace(/[^A-Za-z\d+/=]/g, '')
  if (digits.length % 4 !== 0 && !digits.endsWith('=='))
    throw new BrineError('invalid', 'this base64 text is cut short')
  const bytes = Buffer.from(digits, 'base64')
  return isUtf8(bytes) ? bytes.toString() : new Uint8Array(bytes)
}

function toNumber(value: Value): Value {
  if (isNumeric(value)) return int(truncate(value))
  const text = expectText(value, 'the value')
  const real = parseFloatText(text)
  return parseInteger(text) ?? (real === undefined ? value : float(real))
}

/** Each pattern is tried as a wildcard and as a regular expression. */
function matchesAny(text: string, patterns: Value): boolean {
  return (textOf(patterns) === undefined ? listOf(patterns) : [patterns]).map(str).some((pattern) => {
    if (fnmatch(text, pattern)) return true
    try {
      return compileRegex(`\\A${pattern}\\Z`).test(text)
    } catch (error) {
      if (hasCode(error, 'invalid')) return false
      throw error
    }
  })
}

/** The rows of a table as the mysql program draws it, by their value in one column. */
function readTable(lines: readonly string[], key: Value): Dict {
  const [headings = [], ...rows] = lines
    .filter((line) => line !== '' && !line.startsWith('+'))
    .map((line) =>
      line
        .split('|')
        .slice(1, -1)
        .map((cell) => cell.trim()),
    )
  const table = new Dict()
  for (const cells of rows) {
    const row = new Dict(headings.map((heading, column) => [heading, toNumber(cells[column] ?? '')]))
    const name = row.get(key)
    if (name === undefined) throw new BrineError('invalid', 'the table has no such column')
    table.set(name, row)
  }
  return table
}

const numberFilter = native(['text'], toNumber)

export const TEXT_FILTERS = {
  skip: native(['data'], () => ''),
  quote: native(['txt'], (value) => {
    const text = isTruthy(value) ? expectText(value, 'the text') : ''
    return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`
  }),
  base64_encode: native(['instr'], (value) => bytesOf(value).toString('base64')),
  base64_decode: native(['instr'], decodeBase64),
  to_bytes: native(['s', 'encoding?', 'errors?'], (value, encoding, errors) =>
    value instanceof Uint8Array
      ? value
      : encodeText(expectText(value, 'the value'), optionalText(encoding) ?? 'utf-8', optionalText(errors) ?? 'strict'),
  ),
  to_num: numberFilter,
  str_to_num: numberFilter,
  is_hex: native(['value'], (value) => parseInteger(textOf(value) ?? '', 16) !== undefined),
  contains_whitespace: native(['text'], (text) => /\s/.test(expectText(text))),
  human_to_bytes: native(['size', 'default_unit?', 'handle_metric?'], (size, unit = 'B', metric) =>
    int(parseSize(str(size), expectText(unit, 'the unit'), isTruthy(metric)) ?? 0n),
  ),
  check_whitelist_blacklist: native(['value', 'whitelist?', 'blacklist?'], (value, allowed = null, refused = null) => {
    const text = expectText(value, 'the value')
    return !(isTruthy(refused) && matchesAny(text, refused)) && (!isTruthy(allowed) || matchesAny(text, allowed))
  }),
  to_snake_case: native(['camel_input'], (text) =>
    expectText(text)
      .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=.)(?=\p{Lu}\p{Ll})/gsu, '_')
      .toLowerCase(),
  ),
  to_camelcase: native(['snake_input', 'uppercamel?'], (text, upper) =>
    expectText(text)
      .split('_')
      .map((word, index) => (index > 0 || isTruthy(upper) ? capitalize(word) : word))
      .join(''),
  ),
  path_join: native(['*parts', 'use_posixpath?'], (parts) =>
    normalizePath(parts.map((part) => normalizePath(expectText(part, 'each part'))).join('/')),
  ),
  mysql_to_dict: native(['data', 'key'], (lines, key) => readTable(listOf(lines).map(str), key)),
  method_call: native(['obj', 'f_name', '*args', '**kwargs'], (owner, name, args, kwargs, context) =>
    andThen(attributeOf(owner, expectText(name, 'the name of the method')), (method) =>
      method === undefined ? null : callValue(method, args, kwargs, context),
    ),
  ),
}
