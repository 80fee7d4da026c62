import { isTruthy } from '../../values/compare.ts'
import { float, int, isFloat, type Numeric, type Value } from '../../values/value.ts'
import { invalid } from '../errors.ts'
import { expectInt, expectText } from '../expect.ts'
import { pair } from '../iterate.ts'
import { absolute, bitLength, integerRatio, toDouble, truncate } from '../numbers.ts'
import { checkIntBits } from '../size-limits.ts'
import { bindMethod, methodsOn, methodTable } from './method.ts'

const intMethod = methodsOn<bigint>()
const floatMethod = methodsOn<number>()

function toBytes(value: bigint, length: number, byteOrder: string, signed: boolean): Uint8Array {
  if (byteOrder !== 'big' && byteOrder !== 'little') throw invalid("byteorder must be either 'little' or 'big'")
  if (length < 0) throw invalid('length argument must be non-negative')
  checkIntBits(length * 8)
  if ((signed ? BigInt.asIntN : BigInt.asUintN)(length * 8, value) !== value) throw invalid('int too big to convert')
  const bytes = Uint8Array.from({ length }, (_, index) => Number((value >> BigInt(index * 8)) & 0xffn))
  return byteOrder === 'big' ? bytes.reverse() : bytes
}

const INT_METHODS = methodTable<bigint>({
  as_integer_ratio: intMethod([], (self) => pair(int(self), 1)),
  bit_count: intMethod([], (self) => absolute(self).toString(2).replaceAll('0', '').length),
  bit_length: intMethod([], bitLength),
  conjugate: intMethod([], int),
  to_bytes: intMethod(['length?', 'byteorder?', 'signed?'], (self, length = 1, byteOrder = 'big', signed = false) =>
    toBytes(self, expectInt(length), expectText(byteOrder), isTruthy(signed)),
  ),
})

const FLOAT_METHODS = methodTable<number>({
  as_integer_ratio: floatMethod([], (self) => {
    if (!Number.isFinite(self)) throw invalid('cannot convert infinity or NaN to integer ratio')
    const [numerator, denominator] = integerRatio(self)
    return pair(int(numerator), int(denominator))
  }),
  conjugate: floatMethod([], float),
  is_integer: floatMethod([], Number.isInteger),
})

export function numberAttribute(value: Numeric, name: string): Value | undefined {
  if (isFloat(value)) {
    if (name === 'real') return value
    return name === 'imag' ? float(0) : bindMethod(FLOAT_METHODS, toDouble(value), name)
  }
  if (name === 'real' || name === 'numerator') return int(truncate(value))
  if (name === 'imag') return 0
  return name === 'denominator' ? 1 : bindMethod(INT_METHODS, truncate(value), name)
}
