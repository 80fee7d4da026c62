import { BrineError } from '../../base/errors/brine-error.ts'
import { isTruthy } from '../values/compare.ts'
import { Dict } from '../values/dict.ts'
import { str } from '../values/repr.ts'
import { isInt, isNumeric, magnitude, PyObject, sequenceItems, typeName, type Value } from '../values/value.ts'

/** What an argument or option may be, and how it reads once accepted. */
export interface ValueType<T> {
  /** Completes "must be …", and names the type in the reference. */
  readonly label: string
  /** Gives undefined for a value that is not of this type. */
  read(value: Value): T | undefined
}

/** Reads `value` as `type`. The error names `subject` and the type found, never the value, which may be secret. */
export function readAs<T>(type: ValueType<T>, value: Value, subject: string): T {
  const result = tryRead(type, value)
  if (result !== undefined) return result
  throw new BrineError('invalid', `${subject} must be ${type.label} (got ${typeName(value)})`)
}

function tryRead<T>(type: ValueType<T>, value: Value): T | undefined {
  return type.read(value instanceof PyObject ? value.toData() : value)
}

export const anything: ValueType<Value> = { label: 'any value', read: (value) => value }

/** Numbers and booleans count as text, since YAML turns an unquoted `80` into one. */
export const text: ValueType<string> = {
  label: 'text',
  read: (value) => (typeof value === 'string' || isNumeric(value) ? str(value) : undefined),
}

const FLAG_WORDS = new Map(
  Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false, none: false, '': false }),
)

export const flag: ValueType<boolean> = {
  label: 'true or false',
  read(value) {
    if (typeof value === 'string') return FLAG_WORDS.get(value.toLowerCase())
    if (Array.isArray(value) || value instanceof Dict) return isTruthy(value) ? undefined : false
    return isNumeric(value) ? isTruthy(value) : undefined
  },
}

export const integer: ValueType<number> = {
  label: 'a whole number',
  read: (value) =>
    isInt(value) || (typeof value === 'string' && /^[-+]?\d+$/.test(value)) ? Number(value) : undefined,
}

export const number: ValueType<number> = {
  label: 'a number',
  read(value) {
    if (typeof value === 'string') return /^[-+]?\d+(\.\d*)?$/.test(value) ? Number(value) : undefined
    return isNumeric(value) && typeof value !== 'boolean' ? Number(magnitude(value)) : undefined
  },
}

/** The dict itself, not a copy. */
export const dict: ValueType<Dict> = { label: 'a dict', read: (value) => (value instanceof Dict ? value : undefined) }

export function oneOf<const T extends string>(...choices: readonly T[]): ValueType<T> {
  return { label: `one of ${choices.join(', ')}`, read: (value) => choices.find((choice) => choice === value) }
}

export function listOf<T>(item: ValueType<T>): ValueType<T[]> {
  return {
    label: `a list, each ${item.label}`,
    read(value) {
      const items = sequenceItems(value)?.map((each) => tryRead(item, each))
      return items?.every((each) => each !== undefined) ? items : undefined
    },
  }
}

/** A list, where a single item stands for a list of one. */
export function oneOrMore<T>(item: ValueType<T>): ValueType<T[]> {
  const list = listOf(item)
  return {
    label: `${item.label}, or a list of such`,
    read: (value) => list.read(sequenceItems(value) ? value : [value]),
  }
}

export function mapOf<T>(item: ValueType<T>): ValueType<Map<string, T>> {
  return {
    label: `a dict, each value ${item.label}`,
    read(value) {
      if (!(value instanceof Dict)) return undefined
      const map = new Map<string, T>()
      for (const [key, each] of value) {
        const result = tryRead(item, each)
        if (result === undefined) return undefined
        map.set(str(key), result)
      }
      return map
    },
  }
}

export function either<A, B>(first: ValueType<A>, second: ValueType<B>): ValueType<A | B> {
  return {
    label: `${first.label}, or ${second.label}`,
    read(value) {
      const result = first.read(value)
      return result === undefined ? second.read(value) : result
    },
  }
}

/** Narrows or converts `base`; `convert` gives undefined to refuse. */
export function refine<T, R>(base: ValueType<T>, label: string, convert: (value: T) => R | undefined): ValueType<R> {
  return {
    label,
    read(value) {
      const result = base.read(value)
      return result === undefined ? undefined : convert(result)
    },
  }
}

export const nonEmptyText = refine(text, 'text that is not empty', (value) => value || undefined)
