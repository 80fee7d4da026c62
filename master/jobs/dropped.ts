import { BrineError } from '../../shared/errors/brine-error.ts'

/** For `catch`: a job that was listed a moment ago may have been dropped from the history since. */
export function unlessDropped(error: unknown): undefined {
  if (error instanceof BrineError && error.code === 'not_found') return undefined
  throw error
}
