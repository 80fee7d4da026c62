import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { includes } from '../../../shared/data/values/compare.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'

/** The key that names a strategy: in a dict, or in the first item of a list. */
const MARKER = '__'
const STRATEGIES = ['merge-last', 'merge-first', 'remove', 'overwrite'] as const

/** Lays `layer` over `stack`, as the markers in `layer` say. Neither is changed. */
export function mergeStack(stack: Dict, layer: Dict): Dict {
  const strategy = strategyOf(layer)
  if (strategy === 'overwrite') return withoutMarkers(layer)
  const merged = stack.copy()
  for (const [key, value] of layer) {
    if (key === MARKER) continue
    const earlier = merged.get(key)
    if (strategy === 'remove') merged.delete(key)
    else if (earlier === undefined) merged.set(key, unmarked(value))
    else
      merged.set(key, strategy === 'merge-first' ? mergeValues(unmarked(value), earlier) : mergeValues(earlier, value))
  }
  return merged
}

function mergeValues(earlier: Value, later: Value): Value {
  if (earlier instanceof Dict && later instanceof Dict) return mergeStack(earlier, later)
  if (Array.isArray(earlier) && Array.isArray(later)) return mergeLists(earlier, later)
  return unmarked(later)
}

function mergeLists(earlier: Value[], later: Value[]): Value[] {
  const marker = markerOf(later)
  const items = marker === undefined ? later : later.slice(1)
  switch (strategyOf(marker)) {
    case 'overwrite':
      return items
    case 'remove':
      return earlier.filter((item) => !includes(items, item))
    case 'merge-first':
      return [...items, ...earlier]
    case 'merge-last':
      return [...earlier, ...items]
  }
}

function strategyOf(marked: Dict | undefined): (typeof STRATEGIES)[number] {
  const written = marked?.has(MARKER) ? marked.get(MARKER) : 'merge-last'
  const strategy = STRATEGIES.find((each) => each === written)
  if (strategy === undefined) throw new BrineError('invalid', `'${MARKER}' must be one of ${STRATEGIES.join(', ')}`)
  return strategy
}

function markerOf([first]: readonly Value[]): Dict | undefined {
  return first instanceof Dict && first.has(MARKER) ? first : undefined
}

function unmarked(value: Value): Value {
  if (value instanceof Dict) return withoutMarkers(value)
  return Array.isArray(value) && markerOf(value) !== undefined ? value.slice(1) : value
}

function withoutMarkers(dict: Dict): Dict {
  return new Dict([...dict].filter(([key]) => key !== MARKER).map(([key, value]) => [key, unmarked(value)]))
}
