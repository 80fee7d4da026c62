import { hexEscape, repr } from '../../values/repr.ts'
import { isFloat, isNumeric, type Numeric, typeName, type Value } from '../../values/value.ts'
import { invalid, wrongType } from '../errors.ts'
import { textOf } from '../expect.ts'
import { absolute, isNegative, toDouble, truncate } from '../numbers.ts'
import { boundedStr, checkPrintedSize, checkTextLength } from '../size-limits.ts'
import { characters, repeatText, sliceText } from '../text.ts'
import { floatDigits } from './float-digits.ts'

interface Layout {
  readonly fill: string
  /** `<`, `>`, `^`, or `=` for padding between the sign and the digits. */
  readonly align: string
  readonly width: number
}

interface NumberSpec extends Layout {
  readonly sign: string
  readonly dropsNegativeZero: boolean
  readonly alternate: boolean
  readonly grouping: string
  readonly precision: number | undefined
  readonly type: string
}

const SPEC = /^(?:(.)?([<>=^]))?([-+ ])?(z)?(#)?(0)?(\d*)([,_])?(?:\.(\d+))?(.)?$/su
const RADIXES = new Map(Object.entries({ b: 2, o: 8, x: 16, X: 16 }))

/** Python's `format(value, spec)`. */
export function formatValue(value: Value, spec: string): string {
  if (spec === '') return boundedStr(value)
  const parts = SPEC.exec(spec)
  if (parts === null) throw invalid('Invalid format specifier')
  const [, givenFill, align, sign = '', z, hash, zero, digits, grouping = '', decimals, type = ''] = parts
  const fill = givenFill ?? (zero ? '0' : ' ')
  const width = checkTextLength(Number(digits))
  const precision = decimals === undefined ? undefined : Number(decimals)
  if (isNumeric(value)) {
    const layout = { fill, width, align: align ?? (zero ? '=' : '>') }
    const flags = { dropsNegativeZero: z !== undefined, alternate: hash !== undefined }
    return formatNumber(value, { ...layout, ...flags, sign, grouping, precision, type })
  }
  const text = textOf(value)
  if (text === undefined) throw wrongType(`unsupported format string passed to ${typeName(value)}.__format__`, value)
  if (type !== '' && type !== 's') throw unknownCode(type, value)
  if (sign || z || hash || grouping || align === '=') throw invalid('Invalid format specifier for a string')
  return layOut('', sliceText(text, 0, precision), { fill, width, align: align ?? '<' })
}

function formatNumber(value: Numeric, spec: NumberSpec): string {
  const { type, precision, alternate } = spec
  if (!isFloat(value) && /^[bcdnoxX]?$/.test(type)) {
    if (precision !== undefined) throw invalid('Precision not allowed in integer format specifier')
    const whole = truncate(value)
    if (type === 'c') return layOut('', characterOf(whole), spec)
    const prefix = signOf(whole < 0n, spec.sign) + (alternate ? radixPrefix(type) : '')
    return layOutGrouped(prefix, integerDigits(whole, type), '', spec)
  }
  if (!/^[eEfFgGn%]?$/.test(type)) throw unknownCode(type, value)
  const double = toDouble(value) * (type === '%' ? 100 : 1)
  const text = floatDigits(double, type.replace('%', 'f').replace('n', 'g'), precision, alternate)
  const negative = isNegative(double) && !(spec.dropsNegativeZero && Number(text) === 0)
  const whole = /^\d*/.exec(text)?.[0] ?? ''
  return layOutGrouped(signOf(negative, spec.sign), whole, text.slice(whole.length) + (type === '%' ? '%' : ''), spec)
}

function layOutGrouped(prefix: string, digits: string, rest: string, spec: NumberSpec): string {
  if (spec.grouping === '' || digits === '') return layOut(prefix, digits + rest, spec)
  const size = RADIXES.has(spec.type) ? 4 : 3
  if (size === 4 && spec.grouping === ',') throw invalid(`Cannot specify ',' with '${spec.type}'.`)
  // Zeros that pad a number are grouped along with its digits.
  const room = spec.fill === '0' && spec.align === '=' ? spec.width - prefix.length - rest.length : 0
  const padded = digits.padStart(room - Math.floor((room - 1) / (size + 1)), '0')
  const groups: string[] = []
  for (let end = padded.length; end > 0; end -= size) groups.push(padded.slice(Math.max(0, end - size), end))
  return layOut(prefix, groups.reverse().join(spec.grouping) + rest, spec)
}

export function layOut(prefix: string, body: string, { fill, align, width }: Layout): string {
  const missing = width - prefix.length - characters(body).length
  if (align === '=') return prefix + repeatText(fill, missing) + body
  const before = align === '>' ? missing : align === '^' ? Math.floor(missing / 2) : 0
  return repeatText(fill, before) + prefix + body + repeatText(fill, missing - before)
}

export function signOf(negative: boolean, flags: string): string {
  if (negative) return '-'
  return flags.includes('+') ? '+' : flags.includes(' ') ? ' ' : ''
}

export function radixPrefix(type: string): string {
  return RADIXES.has(type) ? `0${type}` : ''
}

export function integerDigits(value: bigint, type: string): string {
  const digits = absolute(value).toString(RADIXES.get(type))
  return type === 'X' ? digits.toUpperCase() : digits
}

export function characterOf(code: bigint): string {
  if (code < 0n || code > 0x10ffffn) throw invalid('%c arg not in range(0x110000)')
  return String.fromCodePoint(Number(code))
}

/** The conversions `s`, `r` and `a`: `str()`, `repr()` and `ascii()`. */
export function convert(value: Value, conversion: string): string {
  if (conversion === 's') return boundedStr(value)
  checkPrintedSize(value)
  if (conversion === 'r') return repr(value)
  if (conversion !== 'a') throw invalid('Unknown conversion specifier')
  return repr(value).replace(/[^ -~]/gu, (char) => hexEscape(char.codePointAt(0) ?? 0))
}

function unknownCode(type: string, value: Value): Error {
  return invalid(`Unknown format code '${type}' for object of type '${typeName(value)}'`)
}
