import { Dict } from '../../values/dict.ts'
import { str } from '../../values/repr.ts'
import { isFloat, isNumeric, Tuple, typeName, type Value } from '../../values/value.ts'
import { invalid, wrongType } from '../errors.ts'
import { expectInt, textOf } from '../expect.ts'
import { escapeHtml, Markup, markedLike } from '../markup.ts'
import { isNegative, toDouble, truncate } from '../numbers.ts'
import { checkTextLength } from '../size-limits.ts'
import { characters, pad, sliceText } from '../text.ts'
import { floatDigits } from './float-digits.ts'
import { characterOf, convert, integerDigits, layOut, radixPrefix, signOf } from './spec.ts'

interface Directive {
  readonly flags: string
  readonly width: number
  readonly precision: number | undefined
  readonly type: string
}

const DIRECTIVE = /%(?:\(([^)]*)\))?([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?[hlL]?(.?)/gs

/** Python's `template % operand`. */
export function percentFormat(template: string | Markup, operand: Value): string | Markup {
  const values = operand instanceof Tuple ? operand.items : [operand]
  let used = 0
  let length = 0
  const next = (): Value => {
    const value = values[used++]
    if (value === undefined) throw invalid('not enough arguments for format string')
    return value
  }
  const count = (digits: string): number => (digits === '*' ? expectInt(next()) : Number(digits))
  const expand = (whole: string, key: string | undefined, flags: string, ...sizesAndType: (string | undefined)[]) => {
    if (whole === '%%') return '%'
    const [widthText = '', precisionText, type = ''] = sizesAndType
    if (type === '') throw invalid('incomplete format')
    const width = count(widthText)
    const precision = precisionText === undefined ? undefined : Math.max(0, count(precisionText))
    const directive = { flags: width < 0 ? `${flags}-` : flags, width: Math.abs(width), precision, type }
    const text = formatOne(key === undefined ? next() : lookUp(operand, key), directive, template instanceof Markup)
    length = checkTextLength(length + text.length)
    return text
  }
  const text = str(template).replace(DIRECTIVE, expand)
  // Python lets anything with items pass for a mapping whose keys went unused.
  if (used < values.length && !(operand instanceof Dict) && !Array.isArray(operand))
    throw invalid('not all arguments converted during string formatting')
  return markedLike(template, text)
}

function lookUp(mapping: Value, key: string): Value {
  if (!(mapping instanceof Dict)) throw wrongType('format requires a mapping', mapping)
  const value = mapping.get(key)
  if (value === undefined) throw invalid('the format names a key that the mapping does not have')
  return value
}

function formatOne(value: Value, directive: Directive, escapes: boolean): string {
  const { flags, width, precision, type } = directive
  const side = flags.includes('-') ? 'right' : 'left'
  if (type === 'c') return pad(characterFor(value), width, side)
  if ('sra'.includes(type)) {
    const text = convert(value, type)
    const isSafe = !escapes || (type === 's' && value instanceof Markup)
    return pad(sliceText(isSafe ? text : escapeHtml(text).text, 0, precision), width, side)
  }
  const [prefix, digits] = signedDigits(value, directive)
  const align = side === 'right' ? '<' : flags.includes('0') ? '=' : '>'
  return layOut(prefix, digits, { fill: align === '=' ? '0' : ' ', align, width })
}

function signedDigits(value: Value, { flags, precision, type }: Directive): [prefix: string, digits: string] {
  if (!'diuoxXeEfFgG'.includes(type)) throw invalid(`unsupported format character '${type}'`)
  const needsInt = 'oxX'.includes(type)
  if (!isNumeric(value) || (needsInt && isFloat(value))) {
    const needed = needsInt ? 'an integer' : 'a real number'
    throw wrongType(`%${type} format: ${needed} is required, not ${typeName(value)}`, value)
  }
  const alternate = flags.includes('#')
  if ('eEfFgG'.includes(type)) {
    const double = toDouble(value)
    return [signOf(isNegative(double), flags), floatDigits(double, type, precision, alternate)]
  }
  const whole = truncate(value)
  const prefix = signOf(whole < 0n, flags) + (alternate ? radixPrefix(type) : '')
  return [prefix, pad(integerDigits(whole, type), precision ?? 0, 'left', '0')]
}

function characterFor(value: Value): string {
  const text = textOf(value)
  if (text !== undefined && characters(text).length === 1) return text
  if (!isNumeric(value) || isFloat(value)) throw wrongType('%c requires int or char', value)
  return characterOf(truncate(value))
}
