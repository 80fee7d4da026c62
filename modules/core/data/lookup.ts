import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, ifGiven, optional } from '../../../shared/data/params/params.ts'
import { anything, text } from '../../../shared/data/params/types.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { isTruthy } from '../../../shared/data/values/compare.ts'
import { deepCopy } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { mergeInPlace } from '../../../shared/data/values/merge.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../../shared/data/values/value.ts'

export const DELIMITER = defaulted(text, ':', 'What separates the levels of a key.')
export const DEFAULT = ifGiven('What to give if there is no such key; empty text if left out.')

export const FILTER_PARAMS = {
  merge: ifGiven('A dict to merge over the chosen entry, which is changed in place.'),
  default: ifGiven('The key of the entry to use when none matches; `default` if left out.'),
  base: optional(anything, 'The key of an entry that the chosen one is merged over.'),
}

/** `key` is a path with delimiters, a list of steps, or a single key that is not text. */
export function lookUp(data: Value, key: Value, delimiter = ':'): Value | undefined {
  return traverse(data, typeof key === 'string' ? key : asItems(key), delimiter)
}

/** None is a value like any other: only a missing one gives way to the default. */
export function orDefault(found: Value | undefined, fallback: Value | undefined): Value {
  if (found !== undefined) return found
  return fallback === undefined ? '' : fallback
}

interface Filter {
  readonly merge: Value | undefined
  readonly default: Value | undefined
  readonly base: Value | undefined
}

/** Picks the entry of `table` whose key, as a glob, matches `actual` (or the first item of it that matches any). */
export function filterBy(table: Dict, actual: Value | undefined, filter: Filter): Value {
  const candidates = actual === undefined ? [] : Array.isArray(actual) ? actual : [actual]
  const matched = candidates.map((candidate) => entryFor(table, str(candidate))).find((entry) => entry !== null)
  const chosen = matched ?? table.get(filter.default === undefined ? 'default' : filter.default) ?? null
  const base = filter.base !== undefined && isTruthy(filter.base) ? table.get(filter.base) : undefined
  return mergeOver(base === undefined ? chosen : overBase(base, chosen), filter.merge)
}

function entryFor(table: Dict, actual: string): Value {
  for (const [key, entry] of table) if (str(key) === actual || fnmatch(actual, str(key))) return entry
  return null
}

function overBase(base: Value, chosen: Value): Value {
  if (chosen === null) return base
  if (!(base instanceof Dict)) return chosen
  if (chosen instanceof Dict) return mergeInPlace(deepCopy(base), chosen)
  throw new BrineError('invalid', 'filter_by: the base entry is a dict, so the chosen entry must be one too')
}

export function mergeOver(chosen: Value, merge: Value | undefined, mergeLists = false): Value {
  if (!isTruthy(merge)) return chosen
  if (!(merge instanceof Dict)) throw new BrineError('invalid', "filter_by: 'merge' must be a dict")
  if (chosen === null) return merge
  if (chosen instanceof Dict) return mergeInPlace(chosen, deepCopy(merge), { mergeLists })
  throw new BrineError('invalid', "filter_by: 'merge' is given, so the chosen entry must be a dict")
}
