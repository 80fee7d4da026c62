import { remember } from '../../../shared/collections/remember.ts'
import { fnmatch } from '../../../shared/python/glob.ts'
import { Dict } from '../../../shared/values/dict.ts'
import { str } from '../../../shared/values/repr.ts'
import { sequenceItems, type Value } from '../../../shared/values/value.ts'
import type { Probe } from '../../api/state.ts'

const indexes = new WeakMap<readonly Dict[], Map<string, Dict>>()

/** The low data of the `file` state that is being planned: its requisites, and arguments that it does not declare. */
export function ownLow(probe: Probe, name: string): Dict {
  const index = remember(indexes, probe.lowstate, () => {
    const lows = probe.lowstate.filter(isFileState)
    return new Map(lows.map((low) => [`${field(low, '__id__')}\0${field(low, 'name')}`, low]))
  })
  return index.get(`${probe.origin.id}\0${name}`) ?? new Dict()
}

/** The `file` states that `low` requires, by its own `require` or by their `require_in`. */
export function requiredFileStates(probe: Probe, low: Dict): Dict[] {
  return probe.lowstate.filter(
    (other) =>
      other !== low && isFileState(other) && (refersTo(low, 'require', other) || refersTo(other, 'require_in', low)),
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
