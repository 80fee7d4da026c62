import { BrineError } from '../../base/errors/brine-error.ts'
import { fromPlain, type Plain, toPlain } from '../values/convert.ts'
import type { Value } from '../values/value.ts'
import { dumpJson } from './dump.ts'

/** As `dumpJson`, but a key that JSON cannot hold becomes text, so that one odd result does not cost all the others. */
export function jsonText(value: Value): string {
  try {
    return dumpJson(value)
  } catch (error) {
    if (error instanceof BrineError) return dumpJson(fromPlain(toPlain(value) as Plain))
    throw error
  }
}
