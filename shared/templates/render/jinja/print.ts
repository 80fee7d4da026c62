import { Dict } from '../../../data/values/dict.ts'
import { repr } from '../../../data/values/repr.ts'
import { Tuple, type Value } from '../../../data/values/value.ts'
import { deeper } from '../../../data/values/walk.ts'
import { escapeText } from '../../../data/yaml/quoting.ts'
import { Undefined } from '../../jinja/values/undefined.ts'

/**
 * How `{{ }}` prints a list or dict. It is Python's `repr`, except that a dict's values with line breaks or tabs get
 * YAML's double quotes, in which the escapes survive being read back.
 */
export function printCollection(value: Value, depth = 0): string {
  const print = (item: Value): string => printCollection(item, deeper(depth))
  if (Array.isArray(value)) return `[${value.map(print).join(', ')}]`
  if (value instanceof Tuple) return `(${value.items.map(print).join(', ')}${value.items.length === 1 ? ',' : ''})`
  if (!(value instanceof Dict)) return repr(value)
  const entries = Array.from(value, ([key, item]) => {
    // An undefined value fails here, where Python would print its name into the file.
    if (item instanceof Undefined && depth === 0) return `${repr(key)}: ${item.str()}`
    const multiline = typeof item === 'string' && /[\n\r\t]/.test(item)
    return `${repr(key)}: ${multiline ? `"${escapeText(item, true)}"` : print(item)}`
  })
  return `{${entries.join(', ')}}`
}
