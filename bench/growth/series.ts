import { figure } from '../measure/statistics.ts'
import type { Table } from '../measure/tables.ts'
import type { Point } from './plot.ts'

/** The most that a figure may be multiplied by when the size is multiplied by ten. Both leave room for noise. */
const ALLOWED = { flat: 2, linear: 15 }

/** One figure, at sizes that are each ten times the last. */
export interface Series {
  readonly what: string
  readonly unit: 'ms' | 'MB'
  /** How the work itself grows. */
  readonly needs: keyof typeof ALLOWED
  readonly values: readonly number[]
}

export interface Finding {
  /** What grows, with its sizes. */
  readonly subject: string
  readonly series: readonly Series[]
  /** A verdict on something other than growth. */
  readonly limit?: { readonly reading: string; readonly holds: boolean }
  readonly points?: readonly Point[]
}

export interface Study {
  /** Not made yet. */
  readonly folder: string
  /** The usual sizes, or smaller ones for a quick run. */
  sizes(...usual: number[]): number[]
}

/** Turns the readings at each size into a series for each figure. */
export function findingOf<Name extends string>(
  subject: string,
  sizes: readonly number[],
  readings: readonly Record<NoInfer<Name>, number>[],
  figures: Record<Name, [what: string, unit: Series['unit'], needs: Series['needs']]>,
): Finding {
  const series = (Object.keys(figures) as Name[]).map((name) => {
    const [what, unit, needs] = figures[name]
    return { what, unit, needs, values: readings.map((reading) => reading[name]) }
  })
  return { subject: `${sizes.map(figure).join('; ')} ${subject}`, series }
}

export function limitOf(what: string, value: number, most: number, unit: string): Finding['limit'] {
  return {
    reading: `${what}: ${figure(value)}${unit}, against a limit of ${figure(most)}${unit}`,
    holds: value <= most,
  }
}

export function holds(series: Series): boolean {
  return stepsOf(series).every((factor) => factor <= ALLOWED[series.needs])
}

export function tableOf(findings: readonly Finding[]): Table {
  const rows = findings.flatMap(({ subject, series }) =>
    series.map((one, index) => [
      index === 0 ? subject : '',
      one.what,
      `${one.values.map(figure).join('; ')} ${one.unit}`,
      stepsOf(one)
        .map((factor) => `${factor.toFixed(1)}x`)
        .join('; '),
      `${one.needs}: ${holds(one) ? 'holds' : '**missed**'}`,
    ]),
  )
  return [['Sizes', 'Figure', 'Measured', 'Growth', 'Allowed'], ...rows]
}

function stepsOf({ values }: Series): number[] {
  return values.slice(1).map((value, index) => value / (values[index] ?? Number.NaN))
}
