import { Packr } from 'msgpackr'
import { BrineError, messageOf } from '../../base/errors/brine-error.ts'
import { Dict } from './dict.ts'
import { float, int, PyObject, Tuple, type Value, WholeFloat } from './value.ts'
import { deeper } from './walk.ts'

/** MessagePack lacks most of Python's types, so each of those travels as an array that starts with one of these tags. */
const Tag = { list: 0, tuple: 1, dict: 2, orderedDict: 3, wholeFloat: 4, bigInt: 5 } as const

const packr = new Packr({ useRecords: false, structuredClone: false })

/** The one binary form of a value: on the wire, in the store, in spools and between threads. */
export function encodeValue(value: Value): Uint8Array {
  // Packr returns a view of a buffer that it shares between calls, which a cache or a transfer must not pin.
  return new Uint8Array(packr.pack(toTagged(value, 0)))
}

export function decodeValue(bytes: Uint8Array): Value {
  try {
    return fromTagged(packr.unpack(bytes), 0)
  } catch (error) {
    if (error instanceof BrineError) throw error
    throw new BrineError('invalid', `malformed data: ${messageOf(error)}`)
  }
}

export function decodeDict(bytes: Uint8Array): Dict {
  const value = decodeValue(bytes)
  if (value instanceof Dict) return value
  throw new BrineError('invalid', 'malformed data: expected a dict')
}

function toTagged(value: Value, depth: number): unknown {
  if (typeof value === 'bigint') return [Tag.bigInt, String(value)]
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value
  if (value instanceof WholeFloat) return [Tag.wholeFloat, value.value]
  const inner = deeper(depth)
  if (value instanceof PyObject) return toTagged(value.toData(), inner)
  if (value instanceof Dict) {
    const flat: unknown[] = [value.ordered ? Tag.orderedDict : Tag.dict]
    value.forEach((item, key) => {
      flat.push(toTagged(key, inner), toTagged(item, inner))
    })
    return flat
  }
  const flat: unknown[] = [value instanceof Tuple ? Tag.tuple : Tag.list]
  for (const item of value instanceof Tuple ? value.items : value) flat.push(toTagged(item, inner))
  return flat
}

function fromTagged(tagged: unknown, depth: number): Value {
  if (tagged === null || typeof tagged === 'string' || typeof tagged === 'number' || typeof tagged === 'boolean')
    return tagged
  if (tagged instanceof Uint8Array) return new Uint8Array(tagged)
  if (!Array.isArray(tagged)) throw new Error('unknown type')
  const tag = tagged[0]
  if (tag === Tag.wholeFloat) return float(Number(tagged[1]))
  if (tag === Tag.bigInt) return int(BigInt(tagged[1]))
  const inner = deeper(depth)
  if (tag === Tag.dict || tag === Tag.orderedDict) {
    const dict = new Dict()
    dict.ordered = tag === Tag.orderedDict
    for (let at = 1; at < tagged.length; at += 2)
      dict.set(fromTagged(tagged[at], inner), fromTagged(tagged[at + 1], inner))
    return dict
  }
  if (tag !== Tag.list && tag !== Tag.tuple) throw new Error('unknown tag')
  const items = tagged.slice(1).map((item) => fromTagged(item, inner))
  return tag === Tag.tuple ? new Tuple(items) : items
}
