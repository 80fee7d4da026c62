import { isTruthy } from '../values/compare.ts'
import { Dict } from '../values/dict.ts'
import { str } from '../values/repr.ts'
import type { Value } from '../values/value.ts'
import type { Signature } from './bind.ts'
import type { Param } from './params.ts'
import { text } from './types.ts'

/** Arguments that are data, or name the data to write, so that empty text and the word False mean what they say. */
const DATA = new Set([
  'comment',
  'content',
  'contents_grains',
  'contents_pillar',
  'data',
  'key',
  'not_found_content',
  'value',
  'value_regex',
])

/** Empty text means what it says for these too, but False is never meant as the word. */
const MAY_BE_EMPTY = new Set([
  'connection_pass',
  'db_password',
  'default_password',
  'password',
  'password_hash',
  'text',
  'valid_until',
])

/** These are on by default and write to files, and Salt takes None as off. */
const OFF_IF_NONE = new Set(['backup', 'create', 'replace'])

/**
 * Salt's states test most optional arguments for truth, so trees pass False, `''`, `[]` or `{}` for one that they do not
 * want. This leaves those out, except where such a value has a meaning of its own, as `groups: []` has.
 */
export function withoutBlanks({ params, unsupported }: Signature, given: Dict): Dict {
  const isLeftOut = (name: string, value: Value): boolean => {
    const param = Object.hasOwn(params, name) ? params[name] : undefined
    return param === undefined ? (unsupported?.includes(name) ?? false) : meansNothing(name, param, value)
  }
  const kept = new Dict()
  for (const [key, value] of given) {
    if (value === null && OFF_IF_NONE.has(str(key)) && params[str(key)]?.kind === 'defaulted') kept.set(key, false)
    else if (!(isBlank(value) && isLeftOut(str(key), value))) kept.set(key, value)
  }
  return kept
}

export function isBlank(value: Value): boolean {
  return value === false || value === '' || ((Array.isArray(value) || value instanceof Dict) && !isTruthy(value))
}

function meansNothing(name: string, param: Param, value: Value): boolean {
  // A default such as the user root, or every minute, is not what a missing pillar value should turn into.
  if (param.kind !== 'optional' && !(param.kind === 'defaulted' && !isTruthy(param.fallback))) return false
  const read = param.type.read(value)
  if (read === undefined) return true
  if (DATA.has(name) || (value === '' && MAY_BE_EMPTY.has(name))) return false
  const [only] = [read].flat()
  return only === 'False' || (only === '' && (param.type === text || Array.isArray(read)))
}
