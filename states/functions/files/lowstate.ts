import { fnmatch } from '../../../shared/python/glob.ts'
import { Dict } from '../../../shared/values/dict.ts'
import { str } from '../../../shared/values/repr.ts'
import { sequenceItems, type Value } from '../../../shared/values/value.ts'
import type { Probe } from '../../api/state.ts'

/** The `file` states that this one requires, by its own `require` or by their `require_in`. */
export function requiredFileStates({ low, lowstate }: Probe): Dict[] {
  return lowstate.filter(
    (other) => isFileState(other) && (refersTo(low, 'require', other) || refersTo(other, 'require_in', low)),
  )
}

/** Whether one of the requisites of `from` under `keyword` names the `file` state `to`. */
export function refersTo(from: Dict, keyword: string, to: Dict): boolean {
  const names = [field(to, '__id__'), field(to, 'name')]
  const matches = (pattern: Value | undefined): boolean =>
    pattern !== undefined && names.some((name) => name === str(pattern) || fnmatch(name, str(pattern)))
  return (sequenceItems(from.get(keyword)) ?? []).some((requisite) =>
    requisite instanceof Dict ? matches(requisite.get('file')) || matches(requisite.get('id')) : matches(requisite),
  )
}

export function field(low: Dict, key: string): string {
  return str(low.get(key) ?? '')
}

function isFileState(low: Dict): boolean {
  return low.get('state') === 'file'
}
