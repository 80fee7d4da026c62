import { hasCode } from '../../../shared/base/errors/brine-error.ts'

/** For `catch`: a job that was listed a moment ago may have been dropped from the history since. */
export function unlessDropped(error: unknown): undefined {
  if (hasCode(error, 'not_found')) return undefined
  throw error
}
