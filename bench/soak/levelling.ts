import { quantile } from '../measure/statistics.ts'
import type { Usage } from '../measure/usage.ts'

/** How much higher each may be in the last third of a run than in the middle third. */
const ALLOWANCES = {
  megabytes: (level: number) => 0.05 * level,
  // Those of one connection that is being replaced.
  descriptors: () => 4,
  threads: () => 1,
  children: () => 0,
} satisfies Partial<Record<keyof Usage, (level: number) => number>>

export interface Trend {
  readonly measure: string
  /** The median of each third of the run. The first is the warming up, and is not judged. */
  readonly thirds: readonly number[]
  readonly levelsOff: boolean
}

export function trendsOf(samples: readonly Usage[]): Trend[] {
  const boundary = (third: number): number => Math.round((third * samples.length) / 3)
  return Object.entries(ALLOWANCES).map(([measure, allowance]) => {
    const values = samples.map((sample) => sample[measure as keyof Usage])
    const median = (third: number): number => quantile(values.slice(boundary(third), boundary(third + 1)), 0.5)
    const [first, middle, last] = [median(0), median(1), median(2)]
    return { measure, thirds: [first, middle, last], levelsOff: last <= middle + allowance(middle) }
  })
}
