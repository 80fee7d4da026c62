import { BrineError } from '../../base/errors/brine-error.ts'
import { float, int, isFloat, type Numeric } from '../values/value.ts'
import { invalid } from './errors.ts'
import { absolute, bitLength, toDouble, truncate } from './numbers.ts'
import { checkIntBits } from './size-limits.ts'

export type BinaryOperator = '+' | '-' | '*' | '/' | '//' | '%' | '**'

export function arithmetic(operator: BinaryOperator, a: Numeric, b: Numeric): Numeric {
  if (operator === '/' || isFloat(a) || isFloat(b) || (operator === '**' && toDouble(b) < 0))
    return float(onDoubles(operator, toDouble(a), toDouble(b)))
  if (typeof a === 'number' && typeof b === 'number' && operator !== '**' && b !== 0) {
    const result = onDoubles(operator, a, b)
    // Adding 0 turns -0, which no int is, into 0.
    if (Number.isSafeInteger(result) && (operator !== '//' || Math.abs(a) < 2 ** 50)) return result + 0
  }
  return int(onIntegers(operator, truncate(a), truncate(b)))
}

export function negate(value: Numeric): Numeric {
  return isFloat(value) ? float(-toDouble(value)) : arithmetic('-', 0, value)
}

function onDoubles(operator: BinaryOperator, a: number, b: number): number {
  if (operator === '+') return a + b
  if (operator === '-') return a - b
  if (operator === '*') return a * b
  if (operator === '**') return power(a, b)
  if (b === 0) throw invalid('division by zero')
  if (operator === '/') return a / b
  const remainder = a % b
  const wraps = remainder !== 0 && remainder < 0 !== b < 0
  if (operator === '%') return wraps ? remainder + b : remainder === 0 ? 0 * Math.sign(b) : remainder
  const quotient = Math.round((a - remainder) / b) - Number(wraps)
  return quotient === 0 ? 0 * (a / b) : quotient
}

function power(base: number, exponent: number): number {
  if (base === 1) return 1
  if (base === 0 && exponent < 0) throw invalid('0.0 cannot be raised to a negative power')
  // V8's power is a last digit off for some negative powers of ten, such as 10 ** -5.
  const result = base === 10 && Number.isSafeInteger(exponent) ? Number(`1e${exponent}`) : base ** exponent
  if (Number.isFinite(result) || !Number.isFinite(base) || !Number.isFinite(exponent)) return result
  if (Number.isNaN(result)) throw new BrineError('unsupported', 'Brine does not support complex numbers')
  throw invalid('numerical result out of range')
}

function onIntegers(operator: Exclude<BinaryOperator, '/'>, a: bigint, b: bigint): bigint {
  if (operator === '+') return a + b
  if (operator === '-') return a - b
  if (operator === '*') {
    checkIntBits(bitLength(a) + bitLength(b) - 1)
    return a * b
  }
  if (operator === '**') {
    if (absolute(a) > 1n) checkIntBits((bitLength(a) - 1) * Number(b))
    return a ** b
  }
  if (b === 0n) throw invalid('integer division or modulo by zero')
  const remainder = ((a % b) + b) % b
  return operator === '%' ? remainder : (a - remainder) / b
}
