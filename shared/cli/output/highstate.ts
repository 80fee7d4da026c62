import { bareLines, joinLines } from '../../base/text/lines.ts'
import { type Color, oneLine, painter } from '../../base/text/terminal.ts'
import type { OutputOptions } from '../../config/output-options.ts'
import { Dict } from '../../data/values/dict.ts'
import { str } from '../../data/values/repr.ts'
import type { Value } from '../../data/values/value.ts'
import { formatNested, nestedLines } from './nested.ts'
import { readStateResults, type StateResult } from './state-results.ts'
import { summaryLines } from './state-summary.ts'

const FIELD_INDENT = 14
const MARGIN = ' '.repeat(FIELD_INDENT)
const WARNING_WIDTH = 80

export function formatHighstate(data: Value, options: OutputOptions = {}): string {
  const runs = orchestrated(data) ?? data
  if (!(runs instanceof Dict)) return formatNested(data, options)
  return joinLines([...runs].flatMap(([minion, result]) => minionLines(oneLine(str(minion)), result, options)))
}

/** The results inside what `state.orchestrate` returns. */
function orchestrated(returned: Value | undefined): Value | undefined {
  return returned instanceof Dict && returned.get('outputter') === 'highstate' ? returned.get('data') : undefined
}

function minionLines(minion: string, data: Value, options: OutputOptions): string[] {
  const paint = painter(options.color)
  if (Array.isArray(data)) {
    const errors = data.map((error) => paint('boldRed', ['----------', ...bareLines(str(error))].join('\n    ')))
    return [paint('boldRed', `${minion}:`), `    ${paint('boldRed', 'Data failed to compile:')}`, ...errors]
  }
  if (typeof data === 'string')
    return [paint('cyan', `${minion}:`), ...bareLines(data).map((line) => paint('green', `    ${line}`))]
  const states = readStateResults(data)
  if (states === undefined) return nestedLines(new Dict([[minion, data]]), options)
  const worst = states.find(({ result }) => result === false) ?? states.find(({ result }) => result === null)
  return [
    paint(worst === undefined ? 'green' : colorOf(worst), `${minion}:`),
    ...states.flatMap((state) => stateLines(state, options)),
    ...summaryLines(minion, states, options),
  ]
}

function stateLines(state: StateResult, options: OutputOptions): string[] {
  const shown = options.state_output?.endsWith('_id') ? { ...state, name: state.id } : state
  const detail = detailFor(state, options)
  if (detail === 'hidden') return []
  return detail === 'terse' ? terseLines(shown, options) : fullLines(shown, options)
}

function detailFor(state: StateResult, options: OutputOptions): 'full' | 'terse' | 'hidden' {
  const clean = state.result === true && state.changes === undefined
  if (clean && (options.state_output_diff || options.state_verbose === false)) return 'hidden'
  switch (options.state_output?.replace(/_id$/, '')) {
    case 'terse':
      return 'terse'
    case 'mixed':
      return state.result === false ? 'full' : 'terse'
    case 'changes':
      return clean ? 'terse' : 'full'
    case 'filter':
      if (options.state_output_terse?.includes(str(state.result))) return 'terse'
      return options.state_output_exclude?.includes(str(state.result)) ? 'hidden' : 'full'
    default:
      return 'full'
  }
}

function fullLines(state: StateResult, options: OutputOptions): string[] {
  const paint = painter(options.color)
  const color = colorOf(state)
  const field = (label: string, text: string): string =>
    `    ${paint(color, `${label.padStart(8)}: ${text.replace(/\r?\n/g, `\n${MARGIN}`)}`)}`
  const lines = [paint(color, '----------'), field('ID', state.id), field('Function', state.function)]
  if (state.name !== state.id) lines.push(field('Name', state.name))
  lines.push(field('Result', str(state.result)), field('Comment', state.comment.trim()))
  if (state.ranIn !== undefined) lines.push(field('Ran in', state.ranIn))
  if (isTimed(state, options))
    lines.push(field('Started', state.started ?? ''), field('Duration', state.duration && `${state.duration} ms`))
  lines.push(paint(color, '     Changes:   '))
  const changes = changeLines(state.changes ?? [], options)
  const warnings = state.warnings.length === 0 ? [] : [`   ${paint('boldRed', ` Warnings: ${wrap(state.warnings)}`)}`]
  return [...lines, ...changes, ...warnings]
}

/** An orchestration's changes hold the state runs of its minions, or of another orchestration. */
function changeLines(changes: Value, options: OutputOptions): string[] {
  const fields = changes instanceof Dict ? changes : new Dict()
  const runs = fields.get('out') === 'highstate' ? fields.get('ret') : orchestrated(fields.get('return'))
  if (!(runs instanceof Dict)) return nestedLines(changes, { color: options.color, indent: FIELD_INDENT })
  return bareLines(formatHighstate(runs, options)).map((line) => line && MARGIN + line)
}

function terseLines(state: StateResult, options: OutputOptions): string[] {
  const paint = painter(options.color)
  const line = paint(colorOf(state), options.state_tabular ? tableRow(state, options) : ` ${sentence(state, options)}`)
  const warnings = state.warnings.length === 0 ? [] : [paint('boldRed', ['Warnings:', ...state.warnings].join('\n'))]
  return [...warnings, options.state_tabular ? line : ` ${line}`]
}

function sentence(state: StateResult, options: OutputOptions): string {
  const timing = isTimed(state, options) ? ` - Started: ${state.started} - Duration: ${state.duration} ms` : ''
  return `Name: ${state.name} - Function: ${state.function} - Result: ${outcomeOf(state)}${timing}`
}

function tableRow(state: StateResult, options: OutputOptions): string {
  const [module = '', name = ''] = state.function.split('.')
  const timing = isTimed(state, options) ? `${state.started} [${state.duration.padStart(7)} ms] ` : ''
  return `${timing}${module.padStart(10)}.${name.padEnd(10)} ${outcomeOf(state).padEnd(7)}   Name: ${state.name}`
}

function isTimed(state: StateResult, options: OutputOptions): boolean {
  return state.started !== undefined && (options.state_output_profile ?? true)
}

const OUTCOME_COLORS = { Differs: 'boldYellow', Failed: 'red', Changed: 'cyan', Clean: 'green' } as const

function outcomeOf({ result, changes }: StateResult): keyof typeof OUTCOME_COLORS {
  if (result !== true) return result === null ? 'Differs' : 'Failed'
  return changes === undefined ? 'Clean' : 'Changed'
}

function colorOf(state: StateResult): Color {
  return OUTCOME_COLORS[outcomeOf(state)]
}

function wrap(warnings: readonly string[]): string {
  const line = new RegExp(`\\S.{0,${WARNING_WIDTH - FIELD_INDENT - 1}}(?= |$)|\\S+`, 'g')
  return (warnings.join(' ').replace(/\s/g, ' ').match(line) ?? []).join(`\n${MARGIN}`)
}
