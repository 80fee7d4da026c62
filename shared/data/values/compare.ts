import { BrineError } from '../../base/errors/brine-error.ts'
import { Dict } from './dict.ts'
import { isNumeric, magnitude, PyObject, Tuple, typeName, type Value } from './value.ts'
import { Walk } from './walk.ts'

/** Python's truth test: empty and zero are false. */
export function isTruthy(value: Value | undefined): boolean {
  if (value === undefined || value === null) return false
  if (isNumeric(value)) return Number(magnitude(value)) !== 0
  if (value instanceof PyObject) return value.isTruthy()
  if (value instanceof Dict) return value.size > 0
  return (value instanceof Tuple ? value.items : value).length > 0
}

/** Python's `==`. */
export function equals(a: Value, b: Value): boolean {
  return equalOn(a, b, undefined)
}

function equalOn(a: Value, b: Value, walk: Walk | undefined): boolean {
  if (a instanceof PyObject) return a.equals(b)
  if (b instanceof PyObject) return b.equals(a)
  if (a === b) return true
  if (isNumeric(a)) return isNumeric(b) && compareNumbers(magnitude(a), magnitude(b)) === 0
  if (Array.isArray(a)) return Array.isArray(b) && sameItems(a, b, walk)
  if (a instanceof Tuple) return b instanceof Tuple && sameItems(a.items, b.items, walk)
  if (a instanceof Dict) return b instanceof Dict && sameEntries(a, b, walk)
  return a instanceof Uint8Array && b instanceof Uint8Array && Buffer.compare(a, b) === 0
}

/** Python's ordering: negative, zero or positive; NaN if either side is NaN. `operator` is for the error message. */
export function compare(a: Value, b: Value, operator = '<'): number {
  if (typeof a === 'string' && typeof b === 'string') return a < b ? -1 : Number(a > b)
  if (isNumeric(a) && isNumeric(b)) return compareNumbers(magnitude(a), magnitude(b))
  if (Array.isArray(a) && Array.isArray(b)) return compareItems(a, b, operator)
  if (a instanceof Tuple && b instanceof Tuple) return compareItems(a.items, b.items, operator)
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b)
  if (a instanceof PyObject) return compare(a.toData(), b, operator)
  if (b instanceof PyObject) return compare(a, b.toData(), operator)
  throw new BrineError(
    'invalid',
    `'${operator}' not supported between instances of '${typeName(a)}' and '${typeName(b)}'`,
  )
}

function compareNumbers(a: number | bigint, b: number | bigint): number {
  if (a < b) return -1
  if (a > b) return 1
  return a >= b ? 0 : Number.NaN
}

function sameItems(a: readonly Value[], b: readonly Value[], walk = new Walk()): boolean {
  if (a.length !== b.length) return false
  return walk.within(a.length, () => a.every((item, index) => equalOn(item, b[index] ?? null, walk)))
}

function sameEntries(a: Dict, b: Dict, walk = new Walk()): boolean {
  if (a.size !== b.size) return false
  return walk.within(a.size, () => {
    for (const [key, value] of a) {
      const other = b.get(key)
      if (other === undefined || !equalOn(value, other, walk)) return false
    }
    return true
  })
}

function compareItems(a: readonly Value[], b: readonly Value[], operator: string): number {
  for (const [index, item] of a.entries()) {
    const other = b[index]
    if (other === undefined) break
    if (!equals(item, other)) return compare(item, other, operator)
  }
  return a.length - b.length
}

/** Python's `in`, for a list. */
export function includes(list: readonly Value[], value: Value): boolean {
  return list.some((item) => equals(item, value))
}
