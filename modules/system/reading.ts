import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import type { ExecutionFunction } from '../api/function.ts'

/** A function with no arguments that reports on the host. */
export function reading(
  name: `${string}.${string}`,
  summary: string,
  read: () => MaybePromise<Plain>,
): ExecutionFunction {
  return { name, summary, effect: 'reads', params: {}, run: read }
}
