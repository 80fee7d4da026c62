import { toPlain } from '../../../shared/data/values/convert.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Json } from '../shapes.ts'

/** A value as a browser can parse it. Bytes, and numbers that JavaScript's JSON cannot hold, become text. */
export function jsonOf(value: Value): Json {
  return convert(toPlain(value))
}

function convert(plain: unknown): Json {
  if (typeof plain === 'bigint' || (typeof plain === 'number' && !Number.isFinite(plain))) return String(plain)
  if (typeof plain !== 'object' || plain === null) return plain as Json
  if (plain instanceof Uint8Array) return Buffer.from(plain).toString()
  if (Array.isArray(plain)) return plain.map(convert)
  return Object.fromEntries(Object.entries(plain).map(([key, item]) => [key, convert(item)]))
}
