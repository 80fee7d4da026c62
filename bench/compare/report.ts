import { figure, median } from '../measure/statistics.ts'
import type { Table } from '../measure/tables.ts'
import { type Peer, ROW_NAMES, ROWS, type Row, type RowName } from './rows.ts'
import type { Trial } from './trial.ts'

/** One row against one peer. Without the peer's readings there is no ratio and no verdict. */
export interface Comparison {
  readonly row: RowName
  readonly work: string
  readonly unit: Row['unit']
  readonly brine: readonly number[]
  readonly peer: Peer
  readonly theirs?: readonly number[]
  /** The peer's median over Brine's. */
  readonly ratio?: number
  readonly target?: number
  readonly holds?: boolean
}

export function comparisonsOf({ readings, choices }: Trial): Comparison[] {
  return ROW_NAMES.flatMap((row) => {
    const { work, unit, targets }: Row = ROWS[row]
    const measured = readings.get(row)
    const brine = measured?.get('Brine')
    if (measured === undefined || brine === undefined) return []
    const peers = new Set([...Object.keys(targets), ...measured.keys()].filter((name) => name !== 'Brine') as Peer[])
    return [...peers].map((peer) => {
      const [theirs, target] = [measured.get(peer), targets[peer]]
      const ratio = theirs && median(theirs) / median(brine)
      const holds = ratio === undefined || target === undefined ? undefined : ratio >= target
      return { row, work: work(choices), unit, brine, peer, theirs, ratio, target, holds }
    })
  })
}

export function tableOf(comparisons: readonly Comparison[]): Table {
  const rows = comparisons.map(({ row, work, unit, brine, peer, theirs, ratio, target, holds }, index) => [
    ...(comparisons[index - 1]?.row === row ? ['', ''] : [work, summary(brine, unit)]),
    peer,
    theirs === undefined ? 'not measured' : summary(theirs, unit),
    ratio === undefined ? '' : `${figure(ratio)}x`,
    target === undefined ? '' : `${target}x${holds === undefined ? '' : holds ? ': holds' : ': **missed**'}`,
  ])
  return [['Work', 'Brine', 'Peer', "Peer's figure", 'Peer / Brine', 'Target'], ...rows]
}

/** A sentence for each piece of work whose products were compared. */
export function agreementsOf({ products }: Trial): string[] {
  return [...products]
    .filter(([, { peers }]) => peers.size > 0)
    .map(([work, { product, peers }]) => {
      const who = new Intl.ListFormat('en-GB').format(['Brine', ...peers])
      return `The ${figure(product.size)} ${work} are the same for ${who}.`
    })
}

/** The median, then the range and the number of runs. */
function summary(values: readonly number[], unit: string): string {
  const range = `${figure(Math.min(...values))} to ${figure(Math.max(...values))}`
  return `${figure(median(values))} ${unit}${values.length > 1 ? ` (${range}, ${values.length} runs)` : ''}`
}
