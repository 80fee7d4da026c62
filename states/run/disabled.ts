import type { Context } from '../../modules/api/context.ts'
import { fnmatch } from '../../shared/data/python/glob.ts'
import { str } from '../../shared/data/values/repr.ts'
import { sequenceItems } from '../../shared/data/values/value.ts'

export const DISABLED_GRAIN = 'state_runs_disabled'

/** What `state.disable` has turned off: SLS names, state functions, globs of either, and `highstate`. */
export function disabledPatterns({ grains }: Context): string[] {
  return sequenceItems(grains.get(DISABLED_GRAIN))?.map(str) ?? []
}

export function whyDisabled(kind: 'file' | 'function', name: string, context: Context): string | undefined {
  const pattern = disabledPatterns(context).find((each) => fnmatch(name, each))
  return (
    pattern &&
    `The state ${kind} "${name}" is currently disabled by "${pattern}", to re-enable, run state.enable ${pattern}.`
  )
}
