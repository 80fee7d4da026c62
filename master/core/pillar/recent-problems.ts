import type { Readings } from '../../../modules/pillar/compile/readings.ts'

const SLOWEST_KEPT = 10

interface Cost {
  readonly ms: number
  readonly at: number
  readonly minion: string
  /** Identifies the versions of the files that it read. */
  readonly files: string
}

/** What has lately gone wrong with pillar, and has not been seen to go right since. */
export class RecentProblems {
  /** When each minion's last request failed, the oldest first. */
  readonly #failedAt = new Map<string, number>()
  #slowest = new Map<string, Cost>()

  constructor(private readonly windowMs: number) {}

  noteFailure(minion: string): void {
    this.#failedAt.delete(minion)
    this.#failedAt.set(minion, performance.now())
  }

  clearFailure(minion: string): void {
    this.#failedAt.delete(minion)
  }

  /** A quicker render stands for its part if it was for the same minion, or if the part's files have been edited. */
  noteRender(part: string, minion: string, { costMs, readings }: { costMs: number; readings?: Readings }): void {
    const cost = { ms: costMs, at: performance.now(), minion, files: JSON.stringify(readings?.files ?? []) }
    const known = this.#slowest.get(part)
    const stands = known !== undefined && this.#isRecent(known.at) && known.ms > costMs
    if (stands && known.minion !== minion && known.files === cost.files) return
    const costs = [...this.#slowest.set(part, cost)].filter(([, { at }]) => this.#isRecent(at))
    this.#slowest = new Map(costs.sort(([, a], [, b]) => b.ms - a.ms).slice(0, SLOWEST_KEPT))
  }

  /** The latest first. */
  failing(): string[] {
    for (const [minion, at] of this.#failedAt) if (!this.#isRecent(at)) this.#failedAt.delete(minion)
    return [...this.#failedAt.keys()].reverse()
  }

  slowest(): { part: string; ms: number }[] {
    const costs = [...this.#slowest].filter(([, { at }]) => this.#isRecent(at))
    return costs.map(([part, { ms }]) => ({ part, ms: Math.round(ms) }))
  }

  #isRecent(at: number): boolean {
    return performance.now() - at < this.windowMs
  }
}
