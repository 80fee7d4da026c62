import { painter } from '../../base/text/terminal.ts'
import type { OutputOptions } from '../../config/output-options.ts'
import { reprFloat } from '../../data/values/repr.ts'
import type { StateResult } from './state-results.ts'

const LABEL_WIDTH = 'Succeeded: '.length

/** The counts under one minion's states. */
export function summaryLines(minion: string, states: readonly StateResult[], options: OutputOptions): string[] {
  const paint = painter(options.color)
  const count = (test: (state: StateResult) => boolean): number => states.filter(test).length
  const failed = count(({ result }) => result === false)
  const pending = count(({ result }) => result === null)
  const changed = count(({ changes }) => changes !== undefined)
  const warned = count(({ warnings }) => warnings.length > 0)
  const succeeded = states.length - failed

  const digits = states.length === 0 ? 0 : String(Math.max(succeeded - pending, pending, failed, warned)).length
  const width = LABEL_WIDTH + digits
  const rule = '-'.repeat(width)
  const row = (label: string, figure: number | string): string =>
    `${label}: ${String(figure).padStart(width - label.length - 2)}`
  const share = (part: number): string => reprFloat(Number(((part / states.length) * 100).toFixed(2)))
  const failureColor = failed > 0 ? 'red' : 'cyan'

  const notes = [
    ...(pending > 0 ? [paint('boldYellow', `unchanged=${pending}`)] : []),
    ...(changed > 0 ? [paint('green', `changed=${changed}`)] : []),
  ]
  const lines = [
    paint('cyan', `\nSummary for ${minion}\n${rule}`),
    paint('green', row('Succeeded', succeeded)) + (notes.length > 0 ? ` (${notes.join(', ')})` : ''),
    paint(failureColor, row('Failed', failed)),
  ]
  if (options.state_output_pct && states.length > 0)
    lines.push(paint('green', row('Success %', share(succeeded))), paint(failureColor, row('Failure %', share(failed))))
  if (warned > 0) lines.push(paint('boldRed', row('Warnings', warned)))
  lines.push(paint('cyan', `${rule}\nTotal states run: ${String(states.length).padStart(width - 7)}`))
  if (options.state_output_profile ?? true) lines.push(paint('cyan', `Total run time: ${runTime(states, width - 5)}`))
  return lines
}

/** States that ran in parallel count for as long as the slowest of them. */
function runTime(states: readonly StateResult[], width: number): string {
  let [serial, parallel] = [0, 0]
  for (const state of states) {
    const milliseconds = Number.parseFloat(state.duration) || 0
    if (state.parallel) parallel = Math.max(parallel, milliseconds)
    else serial += milliseconds
  }
  const total = serial + parallel
  const [figure, unit] = total > 999 ? [total / 1000, 's'] : [total, 'ms']
  return `${figure.toFixed(3).padStart(width)} ${unit}`
}
