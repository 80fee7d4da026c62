import { remember } from '../../../shared/base/collections/remember.ts'
import type { Need } from '../../../states/lint/finding.ts'

export interface Place {
  readonly file: string
  readonly line?: number
}

/** Something in a Salt installation that Brine would not treat as Salt does. */
export interface Gap {
  /** Whose swap it bears on. */
  readonly side: 'master' | 'minions'
  /** A `doubt` is what could not be checked, and `unreached` is a fault in code that nothing known runs. */
  readonly weight: 'fault' | 'doubt' | 'unreached' | 'note'
  readonly problem: string
  readonly place?: Place
  readonly advice?: string
  /** Set where Salt's Python could close it. */
  readonly lacks?: Need | { readonly kind: 'import' | 'sdb' | 'engine'; readonly name: string }
}

export interface SharedGap extends Gap {
  readonly minions: Set<string>
}

/** Holds each gap once, with all the minions that come upon it. */
export class Gaps {
  readonly #gaps = new Map<string, SharedGap>()

  add(gap: Gap, minions: Iterable<string> = []): void {
    const key = JSON.stringify([gap.weight === 'unreached' || gap.side, gap.weight, gap.place, gap.problem])
    const known = remember(this.#gaps, key, () => ({ ...gap, minions: new Set<string>() }))
    for (const id of minions) known.minions.add(id)
  }

  all(): SharedGap[] {
    const keyOf = ({ place, problem }: Gap) => JSON.stringify([place, problem])
    const gaps = [...this.#gaps.values()]
    const reached = new Set(gaps.filter(({ weight }) => weight !== 'unreached').map(keyOf))
    return gaps.filter((gap) => gap.weight !== 'unreached' || !reached.has(keyOf(gap)))
  }
}
