import { includes } from './compare.ts'
import { deepCopy } from './convert.ts'
import { Dict } from './dict.ts'
import { Walk } from './walk.ts'

export const MERGE_STRATEGIES = ['smart', 'recurse', 'overwrite', 'list', 'none', 'aggregate'] as const
type MergeStrategy = (typeof MERGE_STRATEGIES)[number]

interface MergeOptions {
  /** Where both sides hold a list, append the new items rather than replace the list. */
  readonly mergeLists?: boolean
}

/** Merges `update` into `target` at every depth, and returns `target`. What it takes from `update` is not copied. */
export function mergeInPlace(target: Dict, update: Dict, options: MergeOptions = {}): Dict {
  return mergeAt(target, update, options.mergeLists ?? false, new Walk())
}

/** Merges two dicts into a new one. Neither is changed, but the result may share values with both. */
export function merge(
  base: Dict,
  update: Dict,
  options: MergeOptions & { readonly strategy?: MergeStrategy } = {},
): Dict {
  switch (options.strategy ?? 'smart') {
    case 'list':
      return pairUp(base, update)
    case 'overwrite':
      return deepCopy(base).update(update)
    case 'aggregate':
      return aggregate(base, update)
    case 'none':
      return mergeInPlace(deepCopy(base), update)
    default:
      return mergeInPlace(deepCopy(base), update, options)
  }
}

function mergeAt(target: Dict, update: Dict, mergeLists: boolean, walk: Walk): Dict {
  for (const [key, value] of update) {
    const present = target.get(key)
    if (present instanceof Dict && value instanceof Dict) {
      walk.within(value.size, () => mergeAt(present, value, mergeLists, walk))
    } else if (mergeLists && Array.isArray(present) && Array.isArray(value)) {
      const added = value.filter((item) => !includes(present, item))
      target.set(key, [...deepCopy(present), ...added])
    } else {
      target.set(key, value)
    }
  }
  return target
}

/** A key on both sides gets a list of both values. Keys that only `update` has are dropped, as in Salt. */
function pairUp(base: Dict, update: Dict): Dict {
  const merged = new Dict()
  for (const [key, value] of base) {
    const other = update.get(key)
    merged.set(key, other === undefined ? value : [value, other])
  }
  return merged
}

/** Below the top level only values tagged `!aggregate` would combine, and only the yamlex renderer has that tag. */
function aggregate(base: Dict, update: Dict): Dict {
  const merged = base.copy().update(update)
  merged.ordered = true
  return merged
}
