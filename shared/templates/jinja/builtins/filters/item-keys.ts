import { andThen, type MaybePromise } from '../../../../base/async/maybe-promise.ts'
import { textOf } from '../../../../data/python/expect.ts'
import { isTruthy } from '../../../../data/values/compare.ts'
import type { Value } from '../../../../data/values/value.ts'
import { getItem } from '../../values/look-up.ts'
import type { CallContext } from '../../values/native.ts'
import { Undefined } from '../../values/undefined.ts'

export type Getter = (item: Value) => MaybePromise<Value>

/** Visits the items one after another, and makes a promise only if a visit does. */
export function eachInTurn<T>(items: Iterable<T>, visit: (item: T) => unknown): MaybePromise<void> {
  const iterator = items[Symbol.iterator]()
  const proceed = (): MaybePromise<void> => {
    for (let next = iterator.next(); !next.done; next = iterator.next()) {
      const visited = visit(next.value)
      if (visited instanceof Promise) return visited.then(proceed)
    }
    return undefined
  }
  return proceed()
}

export function mapInTurn<T>(items: Iterable<T>, convert: (item: T) => MaybePromise<Value>): MaybePromise<Value[]> {
  const results: Value[] = []
  const done = eachInTurn(items, (item) => andThen(convert(item), (result) => results.push(result)))
  return andThen(done, () => results)
}

/** Follows a filter's `attribute` argument, such as `'address.0.city'`. None stands for the item itself. */
export function attributeGetter(path: Value, context: CallContext, fallback: Value = null): Getter {
  const parts = textOf(path)?.split('.') ?? (path === null ? [] : [path])
  const keys = parts.map((part) => (typeof part === 'string' && /^\d+$/.test(part) ? Number(part) : part))
  const orFallback = (value: Value): Value => (fallback !== null && value instanceof Undefined ? fallback : value)
  return (item) =>
    keys.reduce<MaybePromise<Value>>(
      (reached, key) => andThen(reached, (object) => andThen(getItem(object, key, context), orFallback)),
      item,
    )
}

/** Text compares without regard to case, unless a filter is told otherwise. */
export function comparable(value: Value, caseSensitive: Value): Value {
  return isTruthy(caseSensitive) ? value : (textOf(value)?.toLowerCase() ?? value)
}

export function keyGetter(path: Value, caseSensitive: Value, context: CallContext): Getter {
  const get = attributeGetter(path, context)
  return (item) => andThen(get(item), (key) => comparable(key, caseSensitive))
}
