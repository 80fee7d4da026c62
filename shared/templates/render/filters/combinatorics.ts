import { BrineError } from '../../../base/errors/brine-error.ts'
import { expectInt, optionalInt } from '../../../data/python/expect.ts'
import { Generator, listOf } from '../../../data/python/iterate.ts'
import { checkItemCount } from '../../../data/python/size-limits.ts'
import { isTruthy } from '../../../data/values/compare.ts'
import { Tuple, type Value } from '../../../data/values/value.ts'
import { MAX_NESTING } from '../../../data/values/walk.ts'
import { native } from '../../jinja/values/native.ts'

/** Whether the item at `index` of its pool may follow those already `chosen`. */
type Rule = (index: number, chosen: readonly number[]) => boolean

/** Every way to take one item from each pool that `allows`, in Python's order. `count` is how many that will be. */
function selections(pools: readonly (readonly Value[])[], count: number, allows: Rule): Generator {
  checkItemCount(count)
  let steps = 0
  function* extend(chosen: readonly number[]): Iterable<Value> {
    const pool = pools[chosen.length]
    checkItemCount(++steps)
    if (pool === undefined) yield new Tuple(chosen.map((index, at) => pools[at]?.[index] ?? null))
    else for (const index of pool.keys()) if (allows(index, chosen)) yield* extend([...chosen, index])
  }
  return new Generator(count > 0 ? extend([]) : [])
}

/** `length` picks from one pool. Each pick multiplies the number of results by `choices` of its position. */
function picks(items: Value[], length: number, choices: (position: number) => number, allows: Rule): Generator {
  const pools = repeated(items, length)
  const count = pools.reduce((total, _pool, position) => total * choices(position), 1)
  return selections(pools, count, allows)
}

function repeated<T>(item: T, count: number): T[] {
  if (count < 0 || count > MAX_NESTING) throw new BrineError('limit', `the length must be from 0 to ${MAX_NESTING}`)
  return Array.from({ length: count }, () => item)
}

function zip(values: readonly Value[], pick: (...lengths: number[]) => number, filler: Value): Generator {
  const lists = values.map(listOf)
  const row = (index: number) => new Tuple(lists.map((list) => (index < list.length ? (list[index] ?? null) : filler)))
  return new Generator(Array.from({ length: pick(...lists.map(({ length }) => length)) }, (_, index) => row(index)))
}

export const COMBINATORIC_FILTERS = {
  zip: native(['*iterables'], (values) => zip(values, Math.min, null)),
  zip_longest: native(['*iterables', 'fillvalue?'], (values, filler = null) => zip(values, Math.max, filler)),
  compress: native(['data', 'selectors'], (data, selectors) => {
    const kept = listOf(selectors)
    return new Generator(listOf(data).filter((_item, index) => isTruthy(kept[index])))
  }),
  product: native(['*iterables', 'repeat?'], (values, repeat = 1) => {
    const pools = repeated(values.map(listOf), expectInt(repeat)).flat()
    const count = pools.reduce((total, { length }) => total * length, 1)
    return selections(pools, count, () => true)
  }),
  permutations: native(['iterable', 'r?'], (values, length) => {
    const items = listOf(values)
    const isUnused: Rule = (index, chosen) => !chosen.includes(index)
    return picks(items, optionalInt(length) ?? items.length, (at) => items.length - at, isUnused)
  }),
  combinations: native(['iterable', 'r'], (values, length) => {
    const items = listOf(values)
    const isLater: Rule = (index, chosen) => index > (chosen.at(-1) ?? -1)
    return picks(items, expectInt(length), (at) => (items.length - at) / (at + 1), isLater)
  }),
  combinations_with_replacement: native(['iterable', 'r'], (values, length) => {
    const items = listOf(values)
    const isNotEarlier: Rule = (index, chosen) => index >= (chosen.at(-1) ?? 0)
    return picks(items, expectInt(length), (at) => (items.length + at) / (at + 1), isNotEarlier)
  }),
}
