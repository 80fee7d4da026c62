import { unlessRefused } from '../../shared/base/errors/brine-error.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { withoutBlanks } from '../../shared/data/params/blanks.ts'
import type { Args, Params } from '../../shared/data/params/params.ts'
import { fnmatch } from '../../shared/data/python/glob.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../shared/data/values/value.ts'
import type { Probe } from '../api/state.ts'

// For states that share a file or folder with other states of the run, and so have to know what those want.

/** The arguments of the run's other states that call one of `functions`. */
export function otherStates<P extends Params>(probe: Probe, functions: readonly string[], params: P): Args<P>[] {
  return probe.lowstate
    .filter((low) => functions.includes(functionOf(low)) && !isSameState(low, probe.low))
    .map((low) => argumentsOf(low, params))
    .filter((args) => args !== undefined)
}

/** Undefined if they are not valid. The state that has them reports that in its own turn. */
export function argumentsOf<P extends Params>(low: Dict, params: P): Args<P> | undefined {
  const signature = { name: functionOf(low), params }
  return unlessRefused(() => bind(signature, [], withoutBlanks(signature, low), () => {}))
}

export function isSameState(a: Dict, b: Dict): boolean {
  return ['__id__', 'name', 'state', 'fun'].every((key) => field(a, key) === field(b, key))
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

export function functionOf(low: Dict): string {
  return `${field(low, 'state')}.${field(low, 'fun')}`
}

export function saltenvOf(low: Dict, probe: Probe): string {
  return field(low, 'saltenv') || field(low, '__env__') || probe.origin.saltenv
}

/** Empty if the argument is left out, None or False. */
export function field(low: Dict, key: string): string {
  const value = low.get(key) ?? false
  return value === false ? '' : str(value)
}
