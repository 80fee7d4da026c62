import type { HealthSample } from '../../master/api/shapes.ts'

export interface Measure {
  /** Null where there is nothing to measure, which leaves a gap. */
  read(sample: HealthSample): number | null
  show(value: number): string
  /** The top of the scale is at least this, so that noise in a small figure does not look like an alarm. */
  readonly floor: number
}

/** The stretch of time that all charts show, and the moment at which they are read. */
export interface Period {
  readonly samples: readonly HealthSample[]
  readonly from: number
  readonly until: number
  readonly intervalMs: number
  readonly cursor: HealthSample | undefined
  onPoint(time: number | undefined): void
}

/** The reading at the cursor, or else the latest that there is. */
export function readingOf({ read, show }: Measure, { cursor, samples }: Period): string {
  const sample = cursor ?? samples.findLast((one) => read(one) !== null)
  const value = sample === undefined ? null : read(sample)
  return value === null ? '–' : show(value)
}

const clockTime = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' }).format

/** The next of 1, 2, 5, 10, 20 and so on. */
function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value))
  return power * ([1, 2, 5].find((step) => step * power >= value) ?? 10)
}

/** Unbroken stretches of readings. The master takes none while it is down. */
function stretchesOf({ read }: Measure, { samples, intervalMs }: Period): { at: number; value: number }[][] {
  const stretches: { at: number; value: number }[][] = []
  for (const sample of samples) {
    const [value, last] = [read(sample), stretches.at(-1)]
    if (value === null) continue
    const point = { at: sample.at, value }
    if (last && sample.at - (last.at(-1)?.at ?? 0) < 1.9 * intervalMs) last.push(point)
    else stretches.push([point])
  }
  return stretches
}

export function Plot({ name, measure, period }: { name: string; measure: Measure; period: Period }) {
  const { from, until, cursor, onPoint } = period
  const stretches = stretchesOf(measure, period)
  const peak = Math.max(0, ...stretches.flat().map(({ value }) => value))
  const top = peak > measure.floor ? roundUp(peak) : measure.floor
  const x = (at: number) => ((100 * (at - from)) / (until - from)).toFixed(2)
  const lines = stretches.map((points) =>
    points.map(({ at, value }) => `${x(at)} ${(100 - (100 * value) / top).toFixed(1)}`).join('L'),
  )
  return (
    <div class="plot">
      <span aria-hidden="true">{measure.show(top)}</span>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label={`${name}: ${stretches.length > 0 ? `at most ${measure.show(peak)}` : 'no readings'}`}
        onPointerMove={({ currentTarget, clientX }) => {
          const { left, width } = currentTarget.getBoundingClientRect()
          onPoint(from + ((clientX - left) / width) * (until - from))
        }}
        onPointerLeave={() => onPoint(undefined)}
      >
        <path class="grid" d="M0 0H100M0 50H100M0 100H100" />
        <path class="area" d={lines.map((line) => `M${line.split(' ')[0]} 100L${line}V100Z`).join('')} />
        <path class="line" d={lines.map((line) => `M${line}`).join('')} />
        <path class="lone" d={lines.flatMap((line) => (line.includes('L') ? [] : `M${line}h0`)).join('')} />
        {cursor && <path class="cursor" d={`M${x(cursor.at)} 0V100`} />}
      </svg>
      <span class="times" aria-hidden="true">
        <span>{clockTime(from)}</span>
        <span>{clockTime(until)}</span>
      </span>
    </div>
  )
}
