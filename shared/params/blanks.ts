import { isTruthy } from '../values/compare.ts'
import { Dict } from '../values/dict.ts'
import { str } from '../values/repr.ts'
import type { Value } from '../values/value.ts'
import type { Signature } from './bind.ts'
import type { Param } from './params.ts'
import { text } from './types.ts'

/** Arguments that are data, or name the data to write, so that empty text and the word False mean what they say. */
const LITERAL = new Set([
  'comment',
  'connection_pass',
  'content',
  'contents_grains',
  'contents_pillar',
  'data',
  'db_password',
  'default_password',
  'key',
  'not_found_content',
  'password',
  'password_hash',
  'valid_until',
  'value',
])

/**
 * Salt's states test most optional arguments for truth, so trees pass False, `''`, `[]` or `{}` for one that they do not
 * want. This leaves those out, except where such a value has a meaning of its own, as `groups: []` has.
 */
export function withoutBlanks({ params, unsupported }: Signature, given: Dict): Dict {
  const isLeftOut = (name: string, value: Value): boolean => {
    const param = Object.hasOwn(params, name) ? params[name] : undefined
    return param === undefined ? (unsupported?.includes(name) ?? false) : meansNothing(name, param, value)
  }
  return new Dict([...given].filter(([key, value]) => !(isBlank(value) && isLeftOut(str(key), value))))
}

export function isBlank(value: Value): boolean {
  return value === false || value === '' || ((Array.isArray(value) || value instanceof Dict) && !isTruthy(value))
}

function meansNothing(name: string, param: Param, value: Value): boolean {
  // A default such as the user root, or every minute, is not what a missing pillar value should turn into.
  if (param.kind !== 'optional' && !(param.kind === 'defaulted' && !isTruthy(param.fallback))) return false
  const read = param.type.read(value)
  if (read === undefined) return true
  if (LITERAL.has(name)) return false
  const [only] = [read].flat()
  return only === 'False' || (only === '' && (param.type === text || Array.isArray(read)))
}
