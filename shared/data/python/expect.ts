import { isInt, typeName, type Value } from '../values/value.ts'
import { wrongType } from './errors.ts'
import { Markup } from './markup.ts'

/** The text of a str, or of Markup, which Python derives from str. */
export function textOf(value: Value | undefined): string | undefined {
  if (typeof value === 'string') return value
  return value instanceof Markup ? value.text : undefined
}

export function expectText(value: Value, subject = 'argument'): string {
  const text = textOf(value)
  if (text === undefined) throw wrongType(`${subject} must be str, not ${typeName(value)}`, value)
  return text
}

export function optionalText(value: Value | undefined, subject?: string): string | undefined {
  return value === undefined || value === null ? undefined : expectText(value, subject)
}

/** An int or bool to use as an index or count. One too big to be exact is still too big for any sequence. */
export function indexOf(value: Value): number | undefined {
  return isInt(value) || typeof value === 'boolean' ? Number(value) : undefined
}

export function expectInt(value: Value): number {
  const index = indexOf(value)
  if (index === undefined) throw wrongType(`'${typeName(value)}' object cannot be interpreted as an integer`, value)
  return index
}

export function optionalInt(value: Value | undefined): number | undefined {
  return value === undefined || value === null ? undefined : expectInt(value)
}
