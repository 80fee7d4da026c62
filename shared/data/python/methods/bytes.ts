import { Tuple, typeName, type Value } from '../../values/value.ts'
import { decodeBytes } from '../encodings.ts'
import { invalid } from '../errors.ts'
import { expectText, textOf } from '../expect.ts'
import { type Method, type Methods, methodsOn } from './method.ts'
import { STR_METHODS } from './str.ts'

const method = methodsOn<Uint8Array>()

const NOT_SHARED_WITH_STR = /^(?:casefold|encode|is(?:decimal|identifier|numeric|printable)|maketrans|translate)$/

/** Bytes above ASCII stand in the private use area, where str's methods see no case, digit or space in them. */
const HIGH_BYTE_SHIFT = 0xe000

function asText(bytes: Uint8Array): string {
  return Buffer.from(bytes)
    .toString('latin1')
    .replace(/[\x80-\xff]/g, (char) => String.fromCharCode(char.charCodeAt(0) + HIGH_BYTE_SHIFT))
}

/** Applies `convert` to a value, or to each item of a list or tuple. */
export function mapLeaves(value: Value, convert: (leaf: Value) => Value): Value {
  if (Array.isArray(value)) return value.map(convert)
  return value instanceof Tuple ? new Tuple(value.items.map(convert)) : convert(value)
}

function argumentAsText(value: Value): Value {
  if (textOf(value) !== undefined) throw invalid(`a bytes-like object is required, not '${typeName(value)}'`)
  return value instanceof Uint8Array ? asText(value) : value
}

function onBytes(textMethod: Method<string>): Method<Uint8Array> {
  return (self, name, positional, named) => {
    const args = positional.map((argument) => mapLeaves(argument, argumentAsText))
    const keywords = named?.copy().update(Array.from(named, ([key, value]) => [key, argumentAsText(value)]))
    // Latin-1 keeps the low byte of each character, which undoes the shift.
    return mapLeaves(textMethod(asText(self), name, args, keywords), (leaf) =>
      typeof leaf === 'string' ? Buffer.from(leaf, 'latin1') : leaf,
    )
  }
}

export const BYTES_METHODS: Methods<Uint8Array> = new Map([
  ...[...STR_METHODS]
    .filter(([name]) => !NOT_SHARED_WITH_STR.test(name))
    .map(([name, textMethod]) => [name, onBytes(textMethod)] as const),
  [
    'decode',
    method(['encoding?', 'errors?'], (self, encoding = 'utf-8', errors = 'strict') =>
      decodeBytes(self, expectText(encoding), expectText(errors)),
    ),
  ],
  [
    'hex',
    method(['sep?'], (self, sep = '') =>
      Array.from(self, (byte) => byte.toString(16).padStart(2, '0')).join(expectText(sep)),
    ),
  ],
])
