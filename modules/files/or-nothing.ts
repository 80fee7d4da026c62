import type { ValueType } from '../../shared/params/types.ts'
import { isTruthy } from '../../shared/values/compare.ts'

/** Trees often pass False or an empty value for an argument that they do not want; it then reads as `nothing`. */
export function orNothing<T>(type: ValueType<T>, nothing: T): ValueType<T> {
  return { label: type.label, read: (value) => (isTruthy(value) || value === 0 ? type.read(value) : nothing) }
}
