import { BrineError } from '../../../base/errors/brine-error.ts'
import { expectText, textOf } from '../../../data/python/expect.ts'
import { entriesOf, listOf } from '../../../data/python/iterate.ts'
import { ScriptObject } from '../../../data/python/script-object.ts'
import { traverse } from '../../../data/traverse.ts'
import { isTruthy } from '../../../data/values/compare.ts'
import { Dict } from '../../../data/values/dict.ts'
import { isInt, typeName, type Value } from '../../../data/values/value.ts'
import { type Native, native } from '../../jinja/values/native.ts'

type Change = (present: Value, value: Value, newDict: () => Dict) => Value

/** A filter that changes what is at a path such as `a:b:c`, making the dicts on the way, and gives back the whole. */
function changeAtPath(change: Change): Native {
  return native(
    ['in_dict', 'keys', 'value', 'delimiter?', 'ordered_dict?'],
    (root, path, value, delimiter = ':', ordered) => {
      const newDict = (): Dict => Object.assign(new Dict(), { ordered: isTruthy(ordered) })
      const keys = expectText(path, 'the path').split(expectText(delimiter, 'the delimiter'))
      const last = keys.pop() ?? ''
      let parent = requireDict(root)
      for (const key of keys) {
        const child = parent.get(key)
        const next = child instanceof Dict ? child : newDict()
        parent.set(key, next)
        parent = next
      }
      parent.set(last, change(parent.get(last) ?? null, value, newDict))
      return root
    },
  )
}

function requireDict(value: Value): Dict {
  if (value instanceof Dict) return value
  throw new BrineError('invalid', `expected a dict to update (got ${typeName(value)})`)
}

function extended(list: Value, items: readonly Value[]): Value {
  if (!Array.isArray(list)) throw new BrineError('invalid', `expected a list to add to (got ${typeName(list)})`)
  for (const item of items) list.push(item)
  return list
}

export const NESTED_KEY_FILTERS = {
  traverse: native(['data', 'key', 'default?', 'delimiter?'], (data, key, fallback = null, delimiter = ':') => {
    if (data instanceof ScriptObject) data.assertUsable?.()
    const found = traverse(
      data,
      textOf(key) ?? (isInt(key) ? [key] : listOf(key)),
      expectText(delimiter, 'the delimiter'),
    )
    return found === undefined ? fallback : found
  }),
  set_dict_key_value: changeAtPath((_present, value) => value),
  update_dict_key_value: changeAtPath((present, value, newDict) =>
    requireDict(present ?? newDict()).update(entriesOf(value)),
  ),
  append_dict_key_value: changeAtPath((present, value) => extended(present ?? [], [value])),
  extend_dict_key_value: changeAtPath((present, value) => extended(present ?? [], listOf(value))),
}
