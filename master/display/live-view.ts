import type { WriteStream } from 'node:tty'
import { type Color, oneLine, type Paint, painter, printable } from '../../shared/base/text/terminal.ts'
import { duration } from '../../shared/base/text/words.ts'
import type { LiveStatus, ProgressUpdate } from '../core/jobs/watch-job.ts'

interface Band {
  readonly label: string
  readonly color: Color
  /** Differs for each, so that the bar reads without colour too. */
  readonly fill: string
  readonly statuses: readonly LiveStatus[]
}

const BANDS: readonly Band[] = [
  { label: 'done', color: 'green', fill: '#', statuses: ['succeeded'] },
  { label: 'failed', color: 'red', fill: 'X', statuses: ['failed', 'interrupted', 'cancelled'] },
  { label: 'running', color: 'cyan', fill: '>', statuses: ['running', 'queued'] },
  { label: 'absent', color: 'boldYellow', fill: '?', statuses: ['absent', 'expired'] },
  { label: 'waiting', color: 'blue', fill: '.', statuses: ['held'] },
]

/** Wide enough for the widest band to pay for the rounding of all others. */
const MIN_BAR = 20
const MAX_BAR = 60
const MAX_SLOW_ROWS = 8
const MAX_NAME = 40

/** A few lines at the bottom of a terminal, redrawn in place. */
export class LiveView {
  readonly #paint: Paint
  readonly #startedAt = performance.now()
  #latest: ProgressUpdate | undefined
  #linesDrawn = 0

  constructor(
    private readonly terminal: WriteStream,
    private readonly jid: string,
    color: boolean,
  ) {
    this.#paint = painter(color)
  }

  draw(update = this.#latest): void {
    this.#latest = update
    if (update === undefined) return
    const columns = this.terminal.columns || 80
    const rows = Math.min(MAX_SLOW_ROWS, (this.terminal.rows || 24) - 4)
    const lines = [
      ...this.#header(update, columns),
      ...slowRows(update, rows).map((line) => printable(line).slice(0, columns - 1)),
    ]
    // With wrapping off, a line takes one row whatever characters it holds, so the count below stays true.
    this.terminal.write(`${this.#erasure()}\x1b[?7l${lines.join('\n')}\n\x1b[?7h`)
    this.#linesDrawn = lines.length
  }

  /** Makes room for ordinary output. The next `draw` comes below it. */
  clear(): void {
    if (this.#linesDrawn > 0) this.terminal.write(this.#erasure())
    this.#linesDrawn = 0
  }

  #erasure(): string {
    return this.#linesDrawn === 0 ? '' : `\x1b[${this.#linesDrawn}F\x1b[J`
  }

  #header({ counts }: ProgressUpdate, columns: number): string[] {
    const bands = BANDS.map((band) => ({
      ...band,
      count: band.statuses.reduce((sum, status) => sum + (counts[status] ?? 0), 0),
    }))
    const total = bands.reduce((sum, { count }) => sum + count, 0)
    const title = `${duration(performance.now() - this.#startedAt)}  job ${this.jid}`
    const width = Math.max(MIN_BAR, Math.min(MAX_BAR, columns - 40))
    // One failure among thousands still gets a cell; the widest band pays for it.
    const cells = bands.map(({ count }) => (count === 0 ? 0 : Math.max(1, Math.round((width * count) / total))))
    const widest = cells.indexOf(Math.max(...cells))
    const excess = cells.reduce((sum, each) => sum + each, 0) - width
    const bar = bands.map(({ color, fill }, index) =>
      this.#paint(color, fill.repeat((cells[index] ?? 0) - (index === widest ? excess : 0))),
    )
    const tally = bands
      .filter(({ label, count }) => count > 0 || label !== 'waiting')
      .map(({ label, color, count }) => (count > 0 ? this.#paint(color, `${count} ${label}`) : `0 ${label}`))
    return [`[${bar.join('')}] ${title}`, `${tally.join(', ')}, of ${total}`]
  }
}

function slowRows({ slowest, counts }: ProgressUpdate, rows: number): string[] {
  const shown = slowest.slice(0, Math.max(0, rows))
  const nameOf = (minion: string): string => (minion.length > MAX_NAME ? `${minion.slice(0, MAX_NAME - 3)}...` : minion)
  const width = Math.max(0, ...shown.map(({ minion }) => nameOf(minion).length))
  const lines = shown.map(({ minion, forMs, state }) => {
    const where = state === undefined ? '' : `  state ${state.index + 1}/${state.total}  ${oneLine(state.id)}`
    return `  ${nameOf(minion).padEnd(width)}  ${duration(forMs).padStart(6)}${where}`
  })
  const more = (counts.running ?? 0) - shown.length
  return more > 0 ? [...lines, `  and ${more} more`] : lines
}
