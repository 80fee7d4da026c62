import { andThen } from '../../../../base/async/maybe-promise.ts'
import { invalid, wrongType } from '../../../../data/python/errors.ts'
import { textOf } from '../../../../data/python/expect.ts'
import { listOf, pair } from '../../../../data/python/iterate.ts'
import { NamedTuple } from '../../../../data/python/methods/attributes.ts'
import { order, sortByKeys } from '../../../../data/python/methods/operators.ts'
import { equals, isTruthy } from '../../../../data/values/compare.ts'
import { Dict } from '../../../../data/values/dict.ts'
import { typeName, type Value } from '../../../../data/values/value.ts'
import { type Native, native } from '../../values/native.ts'
import { attributeGetter, comparable, keyGetter, mapInTurn } from './item-keys.ts'

function extreme(operator: '<' | '>'): Native {
  return native(['value', 'case_sensitive?', 'attribute?'], (value, caseSensitive = false, path = null, context) => {
    const items = listOf(value)
    if (items.length === 0) return context.undefined('No aggregated item, sequence was empty.')
    return andThen(mapInTurn(items, keyGetter(path, caseSensitive, context)), (keys) => {
      let best = 0
      for (const [index, key] of keys.entries()) {
        const sign = index === 0 ? 0 : order(key, keys[best] ?? null, operator)
        if (operator === '<' ? sign < 0 : sign > 0) best = index
      }
      return items[best] ?? null
    })
  })
}

function group(items: readonly Value[], labels: readonly Value[], caseSensitive: Value): Value[] {
  const keys = labels.map((label) => comparable(label, caseSensitive))
  const rows = items.map((item, index) => ({ item, label: labels[index] ?? null, key: keys[index] ?? null }))
  const groups: { key: Value; label: Value; members: Value[] }[] = []
  for (const { item, label, key } of sortByKeys(rows, keys, false)) {
    const last = groups.at(-1)
    if (last !== undefined && equals(last.key, key)) last.members.push(item)
    else groups.push({ key, label, members: [item] })
  }
  return groups.map(({ label, members }) => new NamedTuple(['grouper', 'list'], [label, members]))
}

export const ORDERING_FILTERS = {
  dictsort: native(
    ['value', 'case_sensitive?', 'by?', 'reverse?'],
    (value, caseSensitive = false, by = 'key', reverse = false) => {
      if (by !== 'key' && by !== 'value') throw invalid('You can only sort by either "key" or "value"')
      if (!(value instanceof Dict)) throw wrongType(`'${typeName(value)}' object has no attribute 'items'`, value)
      const entries = [...value]
      const keys = entries.map(([key, item]) => comparable(by === 'key' ? key : item, caseSensitive))
      return sortByKeys(entries, keys, isTruthy(reverse)).map(([key, item]) => pair(key, item))
    },
  ),
  groupby: native(
    ['value', 'attribute', 'default?', 'case_sensitive?'],
    (value, path, fallback = null, caseSensitive = false, context) => {
      const items = listOf(value)
      return andThen(mapInTurn(items, attributeGetter(path, context, fallback)), (labels) =>
        group(items, labels, caseSensitive),
      )
    },
  ),
  max: extreme('>'),
  min: extreme('<'),
  sort: native(
    ['value', 'reverse?', 'case_sensitive?', 'attribute?'],
    (value, reverse = false, caseSensitive = false, paths = null, context) => {
      const items = listOf(value)
      const getters = (textOf(paths)?.split(',') ?? [paths]).map((path) => keyGetter(path, caseSensitive, context))
      // Each key is a list, so equal items need no order of their own: two Nones sort, as they do in Jinja.
      const keys = mapInTurn(items, (item) => mapInTurn(getters, (get) => get(item)))
      return andThen(keys, (found) => sortByKeys(items, found, isTruthy(reverse)))
    },
  ),
}
