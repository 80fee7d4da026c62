import type { MaybePromise } from '../../../base/async/maybe-promise.ts'
import type { Dict } from '../../values/dict.ts'
import { typeName, type Value } from '../../values/value.ts'
import { invalid } from '../errors.ts'
import { escapeHtml, Markup } from '../markup.ts'
import { checkTextLength } from '../size-limits.ts'
import { itemOf } from '../subscript.ts'
import { convert, formatValue } from './spec.ts'

interface FormatArguments {
  readonly positional: readonly Value[]
  readonly named: Dict
  /** Whether the template is Markup, which escapes what goes into it. */
  readonly escapes: boolean
  attributeOf(value: Value, name: string): MaybePromise<Value | undefined>
}

const FIELD = /\{\{|\}\}|\{([^{}!:.[]*)((?:\.[^{}!:.[]+|\[[^\]]+\])*)(?:!(.))?(?::((?:[^{}]|\{[^{}]*\})*))?\}|[{}]/gs
const ACCESSOR = /\.([^.[]+)|\[([^\]]+)\]/g

/** Python's `str.format`. As in Jinja's sandbox, `{0.key}` finds the items of a dict too. */
export function braceFormat(template: string, args: FormatArguments): string {
  let automatic = 0
  let manual = false
  let length = 0

  const argument = (name: string): Value => {
    // The name is not quoted: it may be part of a secret that has braces in it and was joined to the format.
    if (!/^\d*$/.test(name)) return found(args.named.get(name), 'the format names an argument that was not given')
    const index = name === '' ? automatic++ : Number(name)
    manual ||= name !== ''
    if (manual && automatic > 0) throw invalid('cannot mix automatic field numbering and manual field specification')
    return found(args.positional[index], `Replacement index ${index} out of range for positional args tuple`)
  }

  const expand = (whole: string, name: string | undefined, path: string, conversion?: string, spec = ''): string => {
    if (whole === '{{' || whole === '}}') return whole.slice(1)
    if (name === undefined) throw invalid(`Single '${whole}' encountered in format string`)
    const value = follow(argument(name), path, args)
    const converted = conversion === undefined ? value : convert(value, conversion)
    const text = formatValue(converted, spec.replace(FIELD, expand))
    length = checkTextLength(length + text.length)
    return args.escapes && !(converted instanceof Markup) ? escapeHtml(text).text : text
  }

  return template.replace(FIELD, expand)
}

function follow(start: Value, path: string, args: FormatArguments): Value {
  let value = start
  for (const [, attribute, item = ''] of path === '' ? [] : path.matchAll(ACCESSOR)) {
    const key = attribute ?? (/^\d+$/.test(item) ? Number(item) : item)
    let next = attribute === undefined ? undefined : args.attributeOf(value, attribute)
    if (next === undefined) next = itemOf(value, key)
    value = found(next, `'${typeName(value)} object' has no attribute '${key}'`)
  }
  return value
}

function found(value: MaybePromise<Value | undefined>, complaint: string): Value {
  if (value === undefined) throw invalid(complaint)
  if (!(value instanceof Promise)) return value
  // The look-up's own outcome no longer matters, but it must not become an unhandled rejection.
  value.catch(() => undefined)
  throw invalid('a format field cannot look inside this object; pass the attribute as an argument')
}
