import { BrineError } from '../errors/brine-error.ts'
import { Dict } from './dict.ts'
import { str } from './repr.ts'
import { int, PyObject, Tuple, type Value, WholeFloat } from './value.ts'

/** The deepest that lists and dicts may nest. It also stops a value that contains itself. */
export const MAX_NESTING = 200

/** A value, or ordinary JavaScript data that stands for one. Undefined fields of an object are left out. */
export type Plain = Value | readonly Plain[] | ReadonlyMap<Value, Plain> | { readonly [key: string]: Plain | undefined }

/** The depth one level further in; throws past `MAX_NESTING`. */
export function deeper(depth: number): number {
  if (depth >= MAX_NESTING)
    throw new BrineError('limit', `data is nested more than ${MAX_NESTING} levels deep, or contains itself`)
  return depth + 1
}

/** Turns objects and Maps into dicts. What is a value already keeps its identity, because templates mutate by reference. */
export function fromPlain(plain: Plain | undefined, depth = 0): Value {
  if (plain === undefined || plain === null) return null
  if (typeof plain === 'bigint') return int(plain)
  if (typeof plain !== 'object' || isValueObject(plain)) return plain
  const convert = (item: Plain | undefined): Value => fromPlain(item, deeper(depth))
  if (Array.isArray(plain)) {
    const items = plain.map(convert)
    return items.every((item, index) => item === plain[index]) ? plain : items
  }
  const entries: [Value, Plain | undefined][] = plain instanceof Map ? [...plain] : Object.entries(plain)
  return new Dict(entries.filter(([, item]) => item !== undefined).map(([key, item]) => [key, convert(item)]))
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
export function toPlain(value: Value, depth = 0): unknown {
  const convert = (item: Value): unknown => toPlain(item, deeper(depth))
  if (value instanceof PyObject) return convert(value.toData())
  if (value instanceof WholeFloat) return value.value
  if (value instanceof Tuple) return value.items.map(convert)
  if (Array.isArray(value)) return value.map(convert)
  if (value instanceof Dict) return Object.fromEntries(Array.from(value, ([key, item]) => [str(key), convert(item)]))
  return value
}

/** A copy that shares nothing mutable with the original. */
export function deepCopy<T extends Value>(value: T): T
export function deepCopy(value: Value): Value {
  return copyAt(value, 0)
}

function copyAt(value: Value, depth: number): Value {
  if (typeof value !== 'object') return value
  if (Array.isArray(value)) return value.map((item) => copyAt(item, deeper(depth)))
  if (value instanceof Tuple) return new Tuple(value.items.map((item) => copyAt(item, deeper(depth))))
  if (!(value instanceof Dict)) return value
  const copy = new Dict()
  copy.ordered = value.ordered
  for (const [key, item] of value) copy.set(key, copyAt(item, deeper(depth)))
  return copy
}
