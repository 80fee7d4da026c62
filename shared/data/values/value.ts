import type { Dict } from './dict.ts'

/**
 * Python's data model, which Salt trees depend on. YAML, templates, functions and the wire all use this one type.
 *
 * | Python | Here |
 * |---|---|
 * | int | a safe-integer `number`, or a `bigint` beyond that range |
 * | float | any other `number`, or a `WholeFloat` such as 1.0 |
 * | bytes, list, tuple, dict | `Uint8Array`, array, `Tuple`, `Dict` |
 */
export type Value =
  null | boolean | number | bigint | WholeFloat | string | Uint8Array | Value[] | Tuple | Dict | PyObject

export type Int = number | bigint
export type Numeric = boolean | Int | WholeFloat

/** A float that a bare `number` would pass off as an int. Make one with `float()`. */
export class WholeFloat {
  constructor(readonly value: number) {}
}

export class Tuple {
  constructor(readonly items: readonly Value[]) {}
}

/** A value that lives only while a template runs: an undefined name, a macro, a range, a set, markup. */
export abstract class PyObject {
  abstract readonly typeName: string

  abstract repr(): string

  /** The plain data that stands for this object once it leaves the template. Throws if there is none. */
  abstract toData(): Value

  str(): string {
    return this.repr()
  }

  isTruthy(): boolean {
    return true
  }

  equals(other: Value): boolean {
    return this === other
  }
}

export function float(value: number): number | WholeFloat {
  return Number.isSafeInteger(value) ? new WholeFloat(value) : value
}

export function int(value: bigint): Int {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value
}

export function isInt(value: Value | undefined): value is Int {
  return Number.isSafeInteger(value) || typeof value === 'bigint'
}

export function isFloat(value: Value | undefined): boolean {
  return value instanceof WholeFloat || (typeof value === 'number' && !Number.isSafeInteger(value))
}

/** As in Python, booleans count as numbers. */
export function isNumeric(value: Value | undefined): value is Numeric {
  const type = typeof value
  return type === 'number' || type === 'boolean' || type === 'bigint' || value instanceof WholeFloat
}

/** The magnitude of a number, for comparing; `<` and `==` work across `number` and `bigint`. */
export function magnitude(value: Numeric): number | bigint {
  if (value instanceof WholeFloat) return value.value
  return typeof value === 'boolean' ? Number(value) : value
}

/** The items of a list or tuple. */
export function sequenceItems(value: Value | undefined): readonly Value[] | undefined {
  if (Array.isArray(value)) return value
  return value instanceof Tuple ? value.items : undefined
}

/** The items of a list or tuple. Any other value stands for a list of one. */
export function asItems(value: Value): readonly Value[] {
  return sequenceItems(value) ?? [value]
}

export function typeName(value: Value): string {
  if (value === null) return 'NoneType'
  if (typeof value === 'string') return 'str'
  if (typeof value === 'boolean') return 'bool'
  if (isNumeric(value)) return isFloat(value) ? 'float' : 'int'
  if (value instanceof Uint8Array) return 'bytes'
  if (Array.isArray(value)) return 'list'
  if (value instanceof Tuple) return 'tuple'
  return value instanceof PyObject ? value.typeName : 'dict'
}
