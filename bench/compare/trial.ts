import { join } from 'node:path'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { note } from '../measure/benchmark.ts'
import { figure, median, repeat } from '../measure/statistics.ts'
import { type Contender, ROWS, type RowName, type Sizes } from './rows.ts'

export interface Choices extends Sizes {
  readonly rows: readonly RowName[]
  /** In place of each row's own number. */
  readonly runs?: number
  /** How long daemons are left alone before their memory is read, in seconds. */
  readonly rest: number
}

/** What a piece of work gave, such as each file that it wrote, by a name that is the same for every contender. */
export type Product = ReadonlyMap<string, string>

/** One run of the comparison: what is to be measured, and the readings so far. */
export class Trial {
  readonly readings = new Map<RowName, Map<Contender, readonly number[]>>()
  /** For each piece of work, Brine's product, and the peers that gave the same. */
  readonly products = new Map<string, { readonly product: Product; readonly peers: Set<Contender> }>()

  constructor(
    readonly choices: Choices,
    private readonly folder: string,
  ) {}

  wants(...rows: RowName[]): boolean {
    return rows.some((row) => this.choices.rows.includes(row))
  }

  folderFor(...names: string[]): string {
    return join(this.folder, names.join('-').toLowerCase())
  }

  runs(usual: number): number {
    return this.choices.runs ?? usual
  }

  /** Does nothing unless the row is wanted. */
  async measure(row: RowName, who: Contender, usualRuns: number, read: (run: number) => Promise<number>) {
    if (this.wants(row)) this.record(row, who, await repeat(this.runs(usualRuns), read))
  }

  record(row: RowName, who: Contender, values: readonly number[]): void {
    if (!this.wants(row)) return
    remember(this.readings, row, () => new Map()).set(who, values)
    note(`${row}, ${who}: ${figure(median(values))} ${ROWS[row].unit}`)
  }

  /** Times for different work cannot be compared, so a difference ends the benchmark. Brine's product must come first. */
  produced(work: string, who: Contender, product: Product): void {
    const first = remember(this.products, work, () => ({ product, peers: new Set() }))
    for (const name of new Set([...first.product.keys(), ...product.keys()])) {
      const [ours = 'nothing', theirs = 'nothing'] = [first.product.get(name), product.get(name)]
      if (ours !== theirs)
        throw new BrineError('failed', `the ${work} differ at ${name}.\nBrine: ${ours}\n${who}: ${theirs}`)
    }
    if (who !== 'Brine') first.peers.add(who)
  }
}
