import { Dict } from '../../shared/data/values/dict.ts'
import type { Chunk } from '../compile/lower.ts'
import type { Ledger } from './ledger.ts'
import type { Group } from './target-index.ts'

/** Without a limit, a thousand states that each require an SLS of a thousand would report a million numbers. */
const MAX_SHOWN = 20

export interface Dependence {
  readonly kind: string
  readonly group: Group
}

/**
 * A result's `__requisites__`: for each kind, the `__run_num__` of the states that this one came after. Where there
 * are too many, those that failed or changed are kept first, since they explain what it did. A `prereq` points at a
 * state that has yet to run, so it shows on that state, as `prerequired`.
 */
export function shownRequisites(
  requisites: readonly Dependence[],
  ledger: Ledger,
  runNumbers: ReadonlyMap<Chunk, number>,
): Dict | undefined {
  if (requisites.length === 0) return undefined
  const shown = new Dict()
  for (const kind of new Set(requisites.map(({ kind }) => kind))) {
    if (kind === 'prereq') continue
    const groups = requisites.filter((requisite) => requisite.kind === kind).map(({ group }) => group)
    const numbers = mostTelling(groups, ledger)
      .map((chunk) => runNumbers.get(chunk))
      .filter((number) => number !== undefined)
      .sort((a, b) => a - b)
    if (numbers.length > 0) shown.set(kind, numbers)
  }
  return shown.size > 0 ? shown : undefined
}

function mostTelling(groups: readonly Group[], ledger: Ledger): readonly Chunk[] {
  if (groups.length === 1 && groups[0]?.length === 1) return groups[0]
  const tallies = groups.map((group) => ledger.tally(group))
  const ranked = [...tallies.map(({ failed }) => failed), ...tallies.map(({ changed }) => changed), ...groups]
  return [...new Set(ranked.flatMap((chunks) => chunks.slice(0, MAX_SHOWN)))].slice(0, MAX_SHOWN)
}
