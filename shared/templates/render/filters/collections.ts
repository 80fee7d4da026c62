import { BrineError } from '../../../base/errors/brine-error.ts'
import { expectInt, expectText, optionalInt, textOf } from '../../../data/python/expect.ts'
import { entriesOf, isIterable, listOf } from '../../../data/python/iterate.ts'
import { binary, order, sortByKeys } from '../../../data/python/methods/operators.ts'
import { PySet } from '../../../data/python/set.ts'
import { checkPrintedSize } from '../../../data/python/size-limits.ts'
import { equals, includes, isTruthy } from '../../../data/values/compare.ts'
import { Dict } from '../../../data/values/dict.ts'
import { isInt, isNumeric, sequenceItems, typeName, type Value } from '../../../data/values/value.ts'
import { deeper } from '../../../data/values/walk.ts'
import { type Native, native } from '../../jinja/values/native.ts'

const UNHASHABLE = new Set(['list', 'dict', 'set', 'dict_keys', 'dict_items', 'odict_keys', 'odict_items'])

/** Salt's set filters give a set for anything hashable, such as text, a tuple or a generator, and otherwise a list. */
function isHashable(value: Value): boolean {
  return !UNHASHABLE.has(typeName(value))
}

/** Python's `in` over `items`, without a scan for the texts and numbers that make up most lists. */
class Members {
  readonly #scalars = new Dict()
  readonly #others: Value[] = []

  constructor(items: readonly Value[] = []) {
    for (const item of items) this.add(item)
  }

  has(item: Value): boolean {
    return isScalar(item) ? this.#scalars.has(item) : includes(this.#others, item)
  }

  /** False if it was there already. */
  add(item: Value): boolean {
    if (this.has(item)) return false
    if (isScalar(item)) this.#scalars.set(item, null)
    else this.#others.push(item)
    return true
  }
}

const isScalar = (value: Value): boolean => isNumeric(value) || textOf(value) !== undefined

function distinct(items: readonly Value[]): Value[] {
  const seen = new Members()
  return items.filter((item) => seen.add(item))
}

function without(items: readonly Value[], others: readonly Value[]): Value[] {
  const members = new Members(others)
  return items.filter((item) => !members.has(item))
}

/** `readSecond` gives the items that the second operand stands for, where the result is a list. */
function setFilter(
  combine: (first: Value[], second: Value[]) => Value[],
  readSecond: (second: Value, first: readonly Value[]) => Value[] = listOf,
): Native {
  return native(['lst1', 'lst2'], (first, second) => {
    const items = listOf(first)
    if (isHashable(first) && isHashable(second)) return new PySet(combine(items, listOf(second)))
    return distinct(combine(items, readSecond(second, items)))
  })
}

/** Salt asks whether each item is `in` the second operand, so `packages | difference('vim')` takes out the word. */
function membersOf(container: Value, candidates: readonly Value[]): Value[] {
  const text = textOf(container)
  if (text === undefined) return listOf(container)
  return candidates.filter((item) => text.includes(expectText(item, 'each item')))
}

function extreme(operator: '<' | '>'): Native {
  return native(['obj'], (values) => {
    const items = listOf(values)
    if (items.length === 0) throw new BrineError('invalid', 'an empty sequence has no least or greatest item')
    const sign = operator === '<' ? -1 : 1
    return items.reduce((best, item) => (order(item, best, operator) * sign > 0 ? item : best))
  })
}

const isCollection = (value: Value): boolean => textOf(value) === undefined && isIterable(value)

function flatten(values: Value, levels: number, keepNulls: boolean, depth: number): Value[] {
  return listOf(values).flatMap((item) => {
    if (!keepNulls && (item === null || item === 'None' || item === 'null')) return []
    return levels > 0 && isCollection(item) ? flatten(item, levels - 1, keepNulls, deeper(depth)) : [item]
  })
}

function compareDicts(before: Dict, after: Dict): Dict {
  const changes = new Dict()
  for (const key of before.copy().update(after).keys()) {
    const [old, now] = [before.get(key), after.get(key)]
    if (old === undefined) changes.set(key, Dict.of({ old: '', new: now }))
    else if (now === undefined) changes.set(key, Dict.of({ new: '', old }))
    else if (!equals(old, now)) changes.set(key, Dict.of({ old, new: now }))
  }
  return changes
}

function toBoolean(value: Value): boolean {
  const text = textOf(value)
  if (text !== undefined) return ['yes', '1', 'true'].includes(text.toLowerCase())
  if (typeof value === 'boolean' || isInt(value)) return Number(value) > 0
  return !isHashable(value) && isTruthy(value)
}

const countTrue = (values: Value): number => listOf(values).filter(isTruthy).length

export const COLLECTION_FILTERS = {
  unique: native(['values'], (values) => (isHashable(values) ? new PySet(listOf(values)) : distinct(listOf(values)))),
  union: setFilter((first, second) => [...first, ...second]),
  intersect: setFilter((first, second) => without(first, without(first, second)), membersOf),
  difference: setFilter(without, membersOf),
  symmetric_difference: setFilter((first, second) => [...without(first, second), ...without(second, first)]),
  min: extreme('<'),
  max: extreme('>'),
  avg: native(['lst'], (values, context) => {
    if (!isCollection(values)) return context.filter('float', [values])
    const items = listOf(values)
    return binary(
      '/',
      items.reduce((total, item) => binary('+', total, item), 0),
      items.length,
    )
  }),
  flatten: native(['data', 'levels?', 'preserve_nulls?'], (data, levels, keepNulls) => {
    checkPrintedSize(data)
    return flatten(data, optionalInt(levels) ?? Number.POSITIVE_INFINITY, isTruthy(keepNulls), 0)
  }),
  sequence: native(['data'], (data) =>
    sequenceItems(data) || data instanceof Dict || data instanceof PySet ? data : [data],
  ),
  is_list: native(['value'], (value) => Array.isArray(value)),
  is_iter: native(['thing'], isCollection),
  to_bool: native(['val'], toBoolean),
  exactly_n_true: native(['iterable', 'amount?'], (values, amount = 1) => countTrue(values) === expectInt(amount)),
  exactly_one_true: native(['iterable'], (values) => countTrue(values) === 1),
  sorted_ignorecase: native(['to_sort'], (values) => {
    const items = listOf(values)
    return sortByKeys(
      items,
      items.map((item) => expectText(item, 'each item').toLowerCase()),
      false,
    )
  }),
  substring_in_list: native(['string_to_search_for', 'list_to_search'], (text, values) =>
    listOf(values).some((item) => expectText(item, 'each item').includes(expectText(text))),
  ),
  compare_lists: native(['old', 'new'], (old, now) => {
    const [before, after] = [listOf(old), listOf(now)]
    const sides = Dict.of({ new: without(after, before), old: without(before, after) })
    return new Dict([...sides].filter(([, items]) => isTruthy(items)))
  }),
  compare_dicts: native(['old', 'new'], (old, now) => compareDicts(new Dict(entriesOf(old)), new Dict(entriesOf(now)))),
}
