import { arithmetic, negate } from '../../../../data/python/arithmetic.ts'
import { invalid, wrongType } from '../../../../data/python/errors.ts'
import { expectInt, textOf } from '../../../../data/python/expect.ts'
import { formatValue } from '../../../../data/python/format/spec.ts'
import { isNegative, parseFloatText, parseInteger, round, toDouble, truncate } from '../../../../data/python/numbers.ts'
import { isTruthy } from '../../../../data/values/compare.ts'
import {
  float,
  type Int,
  int,
  isFloat,
  isNumeric,
  type Numeric,
  typeName,
  type Value,
} from '../../../../data/values/value.ts'
import { native } from '../../values/native.ts'
import { Undefined } from '../../values/undefined.ts'

function numberText(value: Value): string | undefined {
  return value instanceof Uint8Array ? Buffer.from(value).toString('latin1') : textOf(value)
}

function doubleOf(value: Value): number | undefined {
  if (value instanceof Undefined) value.fail()
  return isNumeric(value) ? toDouble(value) : parseFloatText(numberText(value) ?? '')
}

function integerOf(value: Value, base: number): Int | undefined {
  if (isNumeric(value) && !isFloat(value)) return int(truncate(value))
  const exact = parseInteger(numberText(value) ?? '', base)
  if (exact !== undefined) return exact
  const double = doubleOf(value)
  return double !== undefined && Number.isFinite(double) ? int(truncate(double)) : undefined
}

function expectNumber(value: Value, operation: string): Numeric {
  if (!isNumeric(value)) throw wrongType(`bad operand type for ${operation}(): '${typeName(value)}'`, value)
  return value
}

function roundTowards(direction: 'ceil' | 'floor', value: Numeric, decimals: number): Numeric {
  const scale = arithmetic('**', 10, decimals)
  const whole = truncate(Math[direction](toDouble(arithmetic('*', value, scale))))
  return arithmetic('/', int(whole), scale)
}

function fileSize(bytes: number, binary: boolean): string {
  const base = binary ? 1024 : 1000
  if (bytes === 1) return '1 Byte'
  if (bytes < base) return `${truncate(bytes)} Bytes`
  let power = 1
  while (power < 8 && bytes >= base ** (power + 1)) power++
  const prefix = binary ? `${'KMGTPEZY'[power - 1]}i` : 'kMGTPEZY'[power - 1]
  return `${formatValue(float((base * bytes) / base ** (power + 1)), '.1f')} ${prefix}B`
}

export const NUMBER_FILTERS = {
  abs: native(['x'], (value) => {
    const number = expectNumber(value, 'abs')
    return isNegative(toDouble(number)) ? negate(number) : arithmetic('*', number, 1)
  }),
  filesizeformat: native(['value', 'binary?'], (value, binary = false) => {
    const bytes = doubleOf(value)
    if (bytes === undefined) throw invalid(`could not convert ${typeName(value)} to float`)
    return fileSize(bytes, isTruthy(binary))
  }),
  float: native(['value', 'default?'], (value, fallback = float(0)) => {
    const double = doubleOf(value)
    return double === undefined ? fallback : float(double)
  }),
  int: native(
    ['value', 'default?', 'base?'],
    (value, fallback = 0, base = 10) => integerOf(value, expectInt(base)) ?? fallback,
  ),
  round: native(['value', 'precision?', 'method?'], (value, precision = 0, method = 'common') => {
    const number = expectNumber(value, 'round')
    if (method === 'ceil' || method === 'floor') return roundTowards(method, number, expectInt(precision))
    if (method !== 'common') throw invalid('method must be common, ceil or floor')
    return precision === null ? int(truncate(round(number, 0))) : round(number, expectInt(precision))
  }),
}
