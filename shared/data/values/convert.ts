import { Dict } from './dict.ts'
import { str } from './repr.ts'
import { int, PyObject, sequenceItems, Tuple, type Value, WholeFloat } from './value.ts'
import { Walk } from './walk.ts'

/** A value, or ordinary JavaScript data that stands for one. Undefined fields of an object are left out. */
export type Plain = Value | readonly Plain[] | ReadonlyMap<Value, Plain> | { readonly [key: string]: Plain | undefined }

/** Turns objects and Maps into dicts. What is a value already keeps its identity, because templates mutate by reference. */
export function fromPlain(plain: Plain | undefined): Value {
  return fromPlainOn(plain, new Walk())
}

function fromPlainOn(plain: Plain | undefined, walk: Walk): Value {
  if (plain === undefined || plain === null) return null
  if (typeof plain === 'bigint') return int(plain)
  if (typeof plain !== 'object' || isValueObject(plain)) return plain
  const convert = (item: Plain | undefined): Value => fromPlainOn(item, walk)
  if (Array.isArray(plain)) {
    const items = walk.within(plain.length, () => plain.map(convert))
    return items.every((item, index) => item === plain[index]) ? plain : items
  }
  const entries: [Value, Plain | undefined][] = plain instanceof Map ? [...plain] : Object.entries(plain)
  const given = entries.filter(([, item]) => item !== undefined)
  return walk.within(given.length, () => new Dict(given.map(([key, item]) => [key, convert(item)])))
}

function isValueObject(plain: object): plain is Dict | Tuple | WholeFloat | Uint8Array | PyObject {
  return (
    plain instanceof Dict ||
    plain instanceof Tuple ||
    plain instanceof WholeFloat ||
    plain instanceof Uint8Array ||
    plain instanceof PyObject
  )
}

/** Ordinary JavaScript data, for libraries that need it. Key types, tuples and whole floats are lost. */
export function toPlain(root: Value): unknown {
  const walk = new Walk()
  const convert = (value: Value): unknown => {
    if (value instanceof PyObject) return walk.within(1, () => convert(value.toData()))
    if (value instanceof WholeFloat) return value.value
    if (value instanceof Dict)
      return walk.within(value.size, () =>
        Object.fromEntries(Array.from(value, ([key, item]) => [str(key), convert(item)])),
      )
    const items = sequenceItems(value)
    return items === undefined ? value : walk.within(items.length, () => items.map(convert))
  }
  return convert(root)
}

/** A copy that shares nothing mutable with the original. */
export function deepCopy<T extends Value>(value: T): T
export function deepCopy(value: Value): Value {
  return copyOn(value, new Walk(), true)
}

/** A copy in which no dict is `ordered`. Unlike the `yaml` filter, Salt's serializers sort the keys of pillar data too. */
export function unorderedCopy(value: Value): Value {
  return copyOn(value, new Walk(), false)
}

function copyOn(value: Value, walk: Walk, keepOrdered: boolean): Value {
  if (typeof value !== 'object') return value
  const copyItem = (item: Value): Value => copyOn(item, walk, keepOrdered)
  if (Array.isArray(value)) return walk.within(value.length, () => value.map(copyItem))
  if (value instanceof Tuple) return walk.within(value.items.length, () => new Tuple(value.items.map(copyItem)))
  if (!(value instanceof Dict)) return value
  return walk.within(value.size, () => {
    const copy = new Dict()
    copy.ordered = keepOrdered && value.ordered
    value.forEach((item, key) => {
      copy.set(key, copyItem(item))
    })
    return copy
  })
}
