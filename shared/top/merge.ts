import type { Top, TopEntry, TopFile } from './top-file.ts'

export const TOP_MERGING_STRATEGIES = ['merge', 'same', 'merge_all'] as const
type TopMergingStrategy = (typeof TOP_MERGING_STRATEGIES)[number]

/** Pillar's rule: every file counts, a repeated target replaces the earlier one, and `order` sorts the targets. */
export function mergePillarTops(files: readonly TopFile[]): Top {
  const top: Top = new Map()
  for (const file of files) for (const [saltenv, entries] of file.environments) addEntries(top, saltenv, entries)
  for (const [saltenv, entries] of top)
    top.set(saltenv, new Map([...entries].sort(([, a], [, b]) => a.order - b.order)))
  return top
}

/** `found` holds the top files of each environment that was searched, in order. */
export function mergeStateTops(
  found: ReadonlyMap<string, readonly TopFile[]>,
  strategy: TopMergingStrategy,
  defaultTop: string,
): Top {
  const top: Top = new Map()
  const homes = [...found.keys()]
  if (strategy === 'merge') homes.sort((a, b) => Number(b === 'base') - Number(a === 'base'))
  for (const home of homes) {
    const own = found.get(home) ?? []
    const fallsBack = strategy === 'same' && own.every((file) => file.environments.size === 0)
    for (const file of fallsBack ? (found.get(defaultTop) ?? []) : own) {
      for (const [saltenv, entries] of file.environments) {
        if (strategy === 'merge_all') addEntries(top, saltenv, entries, combine)
        else if (strategy === 'same' ? saltenv === home : home === 'base' || (saltenv === home && !top.has(saltenv)))
          addEntries(top, saltenv, entries)
      }
    }
  }
  return top
}

function addEntries(
  top: Top,
  saltenv: string,
  entries: ReadonlyMap<string, TopEntry>,
  resolve = (_earlier: TopEntry, later: TopEntry) => later,
): void {
  for (const [target, entry] of entries) {
    const merged = top.get(saltenv) ?? new Map<string, TopEntry>()
    const earlier = merged.get(target)
    top.set(saltenv, merged.set(target, earlier === undefined ? entry : resolve(earlier, entry)))
  }
}

function combine(earlier: TopEntry, later: TopEntry): TopEntry {
  const names = new Set(earlier.items.flatMap((item) => ('sls' in item ? [item.sls] : [])))
  const added = later.items.filter((item) => !('sls' in item && names.has(item.sls)))
  return { ...later, matcher: later.matcher ?? earlier.matcher, items: [...earlier.items, ...added] }
}
