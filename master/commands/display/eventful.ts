import { isTruthy } from '../../../shared/values/compare.ts'
import { Dict } from '../../../shared/values/dict.ts'
import { str } from '../../../shared/values/repr.ts'
import type { Value } from '../../../shared/values/value.ts'

export interface EventfulState {
  /** Its key in the results. */
  readonly key: string
  /** Such as `file.managed motd`. The name is left out, since it often differs from host to host. */
  readonly label: string
  readonly verdict: 'failed' | 'would change' | 'changed'
  readonly result: Dict
}

/** The states of a run that were not already as wanted, in the order that they ran. Undefined if `results` is no state run's. */
export function eventfulStates(results: Value): EventfulState[] | undefined {
  if (!(results instanceof Dict)) return undefined
  const states: EventfulState[] = []
  for (const [key, result] of results) {
    const parts = str(key).split('_|-')
    if (parts.length < 4 || !(result instanceof Dict)) return undefined
    const outcome = result.get('result')
    const verdict =
      outcome === false ? 'failed' : outcome === null ? 'would change' : isTruthy(result.get('changes')) && 'changed'
    if (verdict) states.push({ key: str(key), label: `${parts[0]}.${parts.at(-1)} ${parts[1]}`, verdict, result })
  }
  return states.sort((a, b) => Number(a.result.get('__run_num__')) - Number(b.result.get('__run_num__')))
}
