import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { readAs, type ValueType } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { reprFloat } from '../../../shared/data/values/repr.ts'
import { float, int, PyObject, Tuple, type Value, WholeFloat } from '../../../shared/data/values/value.ts'
import { deeper } from '../../../shared/data/values/walk.ts'

// Python's standard library has JSON but no MessagePack. Whatever JSON would blur travels as an array that starts
// with a tag. python/brine_bridge/wire.py is the other end.

const SPECIAL_FLOATS = new Map(Object.entries({ inf: Infinity, '-inf': -Infinity }))

export function encodeLine(value: Value): string {
  return `${JSON.stringify(toTagged(value, 0))}\n`
}

export function decodeLine(line: string): Value {
  return fromTagged(JSON.parse(line))
}

function toTagged(value: Value, depth: number): unknown {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? value : ['float', reprFloat(value)]
  if (typeof value === 'bigint') return ['int', String(value)]
  if (typeof value !== 'object' || value === null) return value
  if (value instanceof WholeFloat) return ['float', reprFloat(value.value)]
  if (value instanceof Uint8Array) return ['bytes', Buffer.from(value).toString('base64')]
  const inner = (item: Value): unknown => toTagged(item, deeper(depth))
  if (value instanceof PyObject) return inner(value.toData())
  if (value instanceof Dict) return ['dict', ...Array.from(value, (entry) => entry.map(inner))]
  return value instanceof Tuple ? ['tuple', ...value.items.map(inner)] : ['list', ...value.map(inner)]
}

function fromTagged(tagged: unknown): Value {
  if (tagged === null || typeof tagged === 'string' || typeof tagged === 'number' || typeof tagged === 'boolean')
    return tagged
  const [tag, ...rest] = Array.isArray(tagged) ? tagged : []
  switch (tag) {
    case 'int':
      return int(BigInt(rest[0]))
    case 'float':
      return float(SPECIAL_FLOATS.get(rest[0]) ?? Number(rest[0]))
    case 'bytes':
      return new Uint8Array(Buffer.from(rest[0], 'base64'))
    case 'list':
      return rest.map(fromTagged)
    case 'tuple':
      return new Tuple(rest.map(fromTagged))
    case 'dict':
    case 'ordered': {
      const dict = new Dict(rest.map(([key, item]) => [fromTagged(key), fromTagged(item)]))
      dict.ordered = tag === 'ordered'
      return dict
    }
    default:
      throw new BrineError('invalid', 'malformed data from Python')
  }
}

/** One field of a message from Python. */
export function field<T>(message: Dict, name: string, type: ValueType<T>): T {
  return readAs(type, message.get(name) ?? null, `'${name}' from Python`)
}
