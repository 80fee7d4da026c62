import { parse, stringify, TomlDate, type TomlValue } from 'smol-toml'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import {
  float,
  int,
  isInt,
  PyObject,
  sequenceItems,
  type Value,
  WholeFloat,
} from '../../../shared/data/values/value.ts'
import { deeper } from '../../../shared/data/values/walk.ts'

// The library tells an integer from a whole float only if every integer is a bigint.

/** A date or time, which has to be written back as one and not as text. */
class Moment extends PyObject {
  readonly typeName = 'datetime'

  constructor(readonly date: TomlDate) {
    super()
  }

  repr(): string {
    return this.date.toISOString()
  }

  toData(): Value {
    return this.repr()
  }
}

export function dumpToml(data: Dict): string {
  return withShortErrors(() => stringify(toToml(data, 0), { numbersAsFloat: true }))
}

export function loadToml(source: string): Value {
  return withShortErrors(() => fromToml(parse(source, { integersAsBigInt: true })))
}

function toToml(value: Value, depth: number): unknown {
  const inner = (item: Value): unknown => toToml(item, deeper(depth))
  if (isInt(value)) return BigInt(value)
  if (value instanceof WholeFloat) return value.value
  if (value instanceof Moment) return value.date
  if (value instanceof PyObject) return inner(value.toData())
  if (value instanceof Uint8Array) throw new BrineError('invalid', 'TOML cannot hold bytes')
  if (value instanceof Dict) return Object.fromEntries(Array.from(value, ([key, item]) => [str(key), inner(item)]))
  return sequenceItems(value)?.map(inner) ?? value
}

function fromToml(parsed: TomlValue): Value {
  if (typeof parsed === 'bigint') return int(parsed)
  if (typeof parsed === 'number') return float(parsed)
  if (typeof parsed !== 'object') return parsed
  if (parsed instanceof TomlDate) return new Moment(parsed)
  if (Array.isArray(parsed)) return parsed.map(fromToml)
  return new Dict(Object.entries(parsed).map(([key, item]) => [key, fromToml(item)]))
}

/** The library's messages quote the document after their first line. */
function withShortErrors<T>(work: () => T): T {
  try {
    return work()
  } catch (error) {
    throw new BrineError('invalid', messageOf(error).split('\n', 1)[0] ?? '')
  }
}
