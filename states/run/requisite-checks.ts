import { appendTo } from '../../shared/base/collections/append-to.ts'
import type { OrderingRequisite } from '../compile/keywords.ts'
import { type Ending, unchanged } from './ending.ts'
import type { Mention } from './graph.ts'
import type { Tally } from './ledger.ts'

export interface RequisiteResult {
  readonly kind: OrderingRequisite
  readonly tally: Tally
}

const MAX_FAILURES_NAMED = 50

/**
 * How a state ends if its requisites keep it from running; undefined if it may run. Every kind of requisite must agree.
 * `pending` says that an earlier run triggered this state's `onchanges`, and the state has not succeeded since.
 */
export function checkRequisites(requisiteResults: readonly RequisiteResult[], pending: boolean): Ending | undefined {
  const of = (...kinds: OrderingRequisite[]) =>
    requisiteResults.flatMap(({ kind, tally }) => (kinds.includes(kind) && tally.size > 0 ? tally : []))
  const allLost = (tallies: Tally[]) => tallies.some(anyFailed) && !tallies.some((tally) => tally.anySucceeded)
  const unmet = (tallies: Tally[], meets: (tally: Tally) => boolean) => tallies.length > 0 && !tallies.some(meets)

  if (
    of('require', 'watch', 'prereq', 'prerequired').some(anyFailed) ||
    allLost(of('require_any')) ||
    allLost(of('watch_any'))
  )
    return unchanged(false, `One or more requisite failed: ${nameFailures(requisiteResults)}`)
  if (unmet(of('prereq'), anyChanged)) return unchanged(true, 'No changes detected')
  if (
    unmet(of('onfail'), anyFailed) ||
    unmet(of('onfail_any'), anyFailed) ||
    of('onfail_all').some(({ failed, size }) => failed.length < size)
  )
    return unchanged(true, 'State was not run because onfail req did not change', 'requisite')
  if (!pending && unmet(of('onchanges', 'onchanges_any'), anyChanged))
    return unchanged(true, 'State was not run because none of the onchanges reqs changed', 'requisite')
  return undefined
}

export function anyFailed({ failed }: Tally): boolean {
  return failed.length > 0
}

export function anyChanged({ changed }: Tally): boolean {
  return changed.length > 0
}

export function notFound(missing: readonly Mention[]): Ending {
  const byKind = new Map<string, string[]>()
  for (const { kind, module, name } of missing) appendTo(byKind, kind, `${' '.repeat(23)}${module}: ${name}\n`)
  const lists = Array.from(byKind, ([kind, lines]) => `${' '.repeat(19)}${kind}:\n${lines.join('')}`)
  return unchanged(false, `The following requisites were not found:\n${lists.join('')}`)
}

function nameFailures(requisiteResults: readonly RequisiteResult[]): string {
  const failed = requisiteResults.flatMap(({ tally }) => tally.failed.slice(0, MAX_FAILURES_NAMED + 1))
  const names = [...new Set(failed.map(({ sls, id }) => (sls === undefined ? id : `${sls}.${id}`)))]
  return names.slice(0, MAX_FAILURES_NAMED).join(', ') + (names.length > MAX_FAILURES_NAMED ? ' and more' : '')
}
