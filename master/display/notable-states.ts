import { readStateResults, type StateResult } from '../../shared/cli/output/state-results.ts'
import type { Value } from '../../shared/data/values/value.ts'

export interface NotableState extends StateResult {
  readonly verdict: 'failed' | 'would change' | 'changed'
}

/** The states of a run that were not already as wanted, in the order that they ran. Undefined if `results` is no state run's. */
export function notableStates(results: Value): NotableState[] | undefined {
  return readStateResults(results)
    ?.filter(({ result, changes }) => result !== true || changes !== undefined)
    .map((state) => ({ ...state, verdict: verdictOf(state) }))
}

function verdictOf({ result }: StateResult): NotableState['verdict'] {
  if (result === null) return 'would change'
  return result ? 'changed' : 'failed'
}
