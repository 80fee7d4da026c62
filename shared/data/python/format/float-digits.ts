import { reprFloat } from '../../values/repr.ts'
import { scaleAndRound } from '../numbers.ts'

/**
 * The digits of `|value|` in a presentation type of `%` and `format()`: e, f, g, their capitals, or none.
 * `alternate` is the `#` flag.
 */
export function floatDigits(value: number, type: string, precision: number | undefined, alternate: boolean): string {
  const digits = lowerCaseDigits(Math.abs(value), type.toLowerCase(), precision, alternate)
  const text = alternate ? digits.replace(/^\d+(?=e|$)/, '$&.') : digits
  return type === type.toLowerCase() ? text : text.toUpperCase()
}

function lowerCaseDigits(size: number, type: string, precision: number | undefined, keepZeros: boolean): string {
  if (!Number.isFinite(size) || (type === '' && precision === undefined)) return reprFloat(size)
  if (type === 'f') return fixed(size, precision ?? 6)
  if (type === 'e') return scientific(size, precision ?? 6)
  const significant = Math.max(precision ?? 6, 1)
  const { exponent } = significantDigits(size, significant)
  const isFixed = exponent >= -4 && exponent < significant - (type === '' ? 1 : 0)
  const text = isFixed ? fixed(size, significant - 1 - exponent) : scientific(size, significant - 1)
  const trimmed = keepZeros || !text.includes('.') ? text : text.replace(/\.?0*(e.*)?$/, '$1')
  return type === '' && /^\d+$/.test(trimmed) ? `${trimmed}.0` : trimmed
}

function fixed(size: number, decimals: number): string {
  const digits = String(scaleAndRound(size, decimals)).padStart(decimals + 1, '0')
  return decimals === 0 ? digits : `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}`
}

function scientific(size: number, decimals: number): string {
  const { digits, exponent } = significantDigits(size, decimals + 1)
  const mantissa = decimals === 0 ? digits : `${digits[0]}.${digits.slice(1)}`
  return `${mantissa}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`
}

function significantDigits(size: number, count: number): { digits: string; exponent: number } {
  const exponent = Number(size.toExponential(30).split('e')[1])
  const digits = String(scaleAndRound(size, count - 1 - exponent)).padStart(count, '0')
  // Rounding 9.99 up adds a digit.
  return { digits: digits.slice(0, count), exponent: exponent + digits.length - count }
}
