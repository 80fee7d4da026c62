import { float, type Int, int, isFloat, magnitude, type Numeric } from '../values/value.ts'
import { invalid } from './errors.ts'
import { checkIntBits } from './size-limits.ts'
import { strip } from './text.ts'

const PREFIX_BASES = new Map(Object.entries({ '0b': 2, '0o': 8, '0x': 16 }))
const FLOAT_TEXT = /^[+-]?(?:\d+(?:_\d+)*(?:\.(?:\d+(?:_\d+)*)?)?|\.\d+(?:_\d+)*)(?:e[+-]?\d+(?:_\d+)*)?$/

/** No double has a nonzero digit this far from the decimal point. */
const MAX_DECIMALS = 1100

/** Python's `int(text, base)`, or undefined where that raises. Base 0 goes by the prefix. */
export function parseInteger(text: string, base = 10): Int | undefined {
  if (base === 10 && /^\d{1,15}$/.test(text)) return Number(text)
  const [, sign, body = ''] = /^([+-]?)(.*)$/s.exec(strip(text).toLowerCase()) ?? []
  const prefixBase = PREFIX_BASES.get(body.slice(0, 2))
  const radix = base === 0 ? (prefixBase ?? 10) : base
  const digits = prefixBase === radix ? body.slice(2).replace(/^_/, '') : body
  if (radix < 2 || radix > 36 || !/^[\da-z]+(?:_[\da-z]+)*$/.test(digits)) return undefined
  if (base === 0 && /^0[0_]*[1-9]/.test(body)) return undefined
  let value = 0n
  for (const [index, char] of Array.from(digits.replaceAll('_', '')).entries()) {
    const digit = Number.parseInt(char, radix)
    if (Number.isNaN(digit)) return undefined
    checkIntBits(index * Math.log2(radix))
    value = value * BigInt(radix) + BigInt(digit)
  }
  return int(sign === '-' ? -value : value)
}

/** Python's `float(text)`, or undefined where that raises. */
export function parseFloatText(text: string): number | undefined {
  const word = strip(text).toLowerCase()
  if (FLOAT_TEXT.test(word)) return Number(word.replaceAll('_', ''))
  if (/^[+-]?inf(?:inity)?$/.test(word)) return word[0] === '-' ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY
  return /^[+-]?nan$/.test(word) ? Number.NaN : undefined
}

export function toDouble(value: Numeric): number {
  const double = Number(magnitude(value))
  if (typeof value === 'bigint' && !Number.isFinite(double)) throw invalid('int too large to convert to float')
  return double
}

/** Python's `int(number)`: rounds towards zero. */
export function truncate(value: Numeric): bigint {
  const size = magnitude(value)
  if (typeof size === 'bigint') return size
  if (!Number.isFinite(size))
    throw invalid(`cannot convert float ${Number.isNaN(size) ? 'NaN' : 'infinity'} to integer`)
  return BigInt(Math.trunc(size))
}

export function absolute(value: bigint): bigint {
  return value < 0n ? -value : value
}

export function bitLength(value: bigint): number {
  return value === 0n ? 0 : absolute(value).toString(2).length
}

export function isNegative(value: number): boolean {
  return value < 0 || Object.is(value, -0)
}

/** A finite double as an exact fraction in lowest terms. */
export function integerRatio(value: number): [numerator: bigint, denominator: bigint] {
  let scaled = value
  let denominator = 1n
  for (; !Number.isInteger(scaled); scaled *= 2) denominator *= 2n
  return [BigInt(scaled), denominator]
}

/** `|value| * 10 ** decimals`, rounded half to even on the exact value. `toFixed` would round ties up. */
export function scaleAndRound(value: number | bigint, decimals: number): bigint {
  let [numerator, denominator] = typeof value === 'bigint' ? [value, 1n] : integerRatio(value)
  numerator = absolute(numerator)
  checkIntBits(Math.abs(decimals) * Math.log2(10))
  if (decimals >= 0) numerator *= 10n ** BigInt(decimals)
  else denominator *= 10n ** BigInt(-decimals)
  const quotient = numerator / denominator
  const excess = (numerator % denominator) * 2n - denominator
  return excess > 0n || (excess === 0n && quotient % 2n === 1n) ? quotient + 1n : quotient
}

/** Python's `round(value, decimals)`. */
export function round(value: Numeric, decimals: number): Numeric {
  if (!isFloat(value)) {
    const whole = truncate(value)
    if (decimals >= 0) return int(whole)
    return int(scaleAndRound(whole, decimals) * 10n ** BigInt(-decimals) * (whole < 0n ? -1n : 1n))
  }
  const double = toDouble(value)
  if (!Number.isFinite(double) || decimals > MAX_DECIMALS) return value
  return float(Number(`${isNegative(double) ? '-' : ''}${scaleAndRound(double, decimals)}e${-decimals}`))
}
