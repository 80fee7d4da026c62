import { BrineError } from '../../base/errors/brine-error.ts'
import type { Value } from '../values/value.ts'
import { ScriptObject } from './script-object.ts'

/** What Python raises as TypeError, ValueError and so on. Messages name types and never values, which may be secrets. */
export function invalid(message: string): BrineError {
  return new BrineError('invalid', message)
}

/** An error about the types of `operands`, unless one of them (an undefined name) has a better one to throw. */
export function wrongType(message: string, ...operands: Value[]): BrineError {
  for (const operand of operands) if (operand instanceof ScriptObject) operand.assertUsable?.()
  return invalid(message)
}
