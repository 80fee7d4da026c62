import type { TopMergingStrategy } from '../../config/state-options.ts'
import type { Top, TopEntry, TopFile, TopItem } from './top-file.ts'

/** Pillar's rule: every file counts, a repeated target adds to the earlier one, and `order` sorts the targets. */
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
    const definedEarlier = new Set(top.keys())
    const counts = (saltenv: string): boolean => {
      if (strategy === 'merge_all') return true
      if (strategy === 'same') return saltenv === home
      return home === 'base' || (saltenv === home && !definedEarlier.has(saltenv))
    }
    for (const file of fallsBack ? (found.get(defaultTop) ?? []) : own)
      for (const [saltenv, entries] of file.environments) if (counts(saltenv)) addEntries(top, saltenv, entries)
  }
  return top
}

/** A repeated target keeps its place, and gains the later list. The same text under another matcher is another target. */
function addEntries(top: Top, saltenv: string, entries: ReadonlyMap<string, TopEntry>): void {
  for (const entry of entries.values()) {
    const merged = top.get(saltenv) ?? new Map<string, TopEntry>()
    const key = JSON.stringify([entry.target, entry.matcher ?? 'compound', entry.order, entry.ignoreMissing])
    const earlier = merged.get(key)
    top.set(saltenv, merged.set(key, earlier === undefined ? entry : combine(earlier, entry)))
  }
}

function combine(earlier: TopEntry, later: TopEntry): TopEntry {
  const isRepeat = (item: TopItem | TopEntry): boolean =>
    'sls' in item && earlier.items.some((old) => 'sls' in old && old.sls === item.sls && old.saltenv === item.saltenv)
  return { ...earlier, items: [...earlier.items, ...later.items.filter((item) => !isRepeat(item))] }
}
