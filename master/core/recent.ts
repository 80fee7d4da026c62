import { createHistogram, type RecordableHistogram } from 'node:perf_hooks'

/** A window moves on in this many steps. */
const STEPS = 5

/** What has been noted in the last `windowMs`, or up to a fifth less. */
export class Recent<T> {
  #slots: { readonly step: number; readonly value: T }[] = []

  constructor(
    private readonly windowMs: number,
    private readonly empty: () => T,
  ) {}

  /** Where to note what happens now. */
  current(): T {
    const step = this.#step()
    const last = this.#slots.at(-1)
    if (last?.step === step) return last.value
    const value = this.empty()
    this.#slots = [...this.#slots.slice(1 - STEPS), { step, value }]
    return value
  }

  /** The oldest first. */
  all(): T[] {
    const first = this.#step() - STEPS + 1
    return this.#slots.filter(({ step }) => step >= first).map(({ value }) => value)
  }

  #step(): number {
    return Math.floor(performance.now() / (this.windowMs / STEPS))
  }
}

export interface Percentiles {
  readonly median: number
  readonly p99: number
  readonly max: number
}

/** Recent durations, in milliseconds. */
export class RecentDurations {
  readonly #recent: Recent<RecordableHistogram>

  constructor(windowMs: number) {
    this.#recent = new Recent(windowMs, newHistogram)
  }

  record(ms: number): void {
    this.#recent.current().record(Math.max(1, Math.ceil(ms * 1000)))
  }

  percentiles(): Percentiles {
    const sum = newHistogram()
    for (const histogram of this.#recent.all()) sum.add(histogram)
    return { median: sum.percentile(50) / 1000, p99: sum.percentile(99) / 1000, max: sum.max / 1000 }
  }
}

function newHistogram(): RecordableHistogram {
  return createHistogram({ figures: 2 })
}
