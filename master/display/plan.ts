import { oneLine, printable } from '../../shared/base/text/terminal.ts'
import { someOf } from '../../shared/base/text/words.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { repr, str } from '../../shared/data/values/repr.ts'
import type { Value } from '../../shared/data/values/value.ts'

/** One group of minions in words. Its text comes from the trees and from minions, and is not yet safe to show. */
interface Section {
  readonly headline: string
  /** A line that begins with `+` or `-` is part of a diff. */
  readonly lines: readonly string[]
}

/** The same, beside the parts that it is made of. */
interface GroupSection extends Section {
  readonly kind: 'broken' | 'unknown' | 'changed'
  readonly group: Dict
  readonly minions: readonly string[]
  /** The headline, less the count. */
  readonly what: string
  readonly notes: readonly string[]
  /** The lines, less the minions and the notes. */
  readonly details: readonly string[]
}

/** GitHub refuses a comment of more than 65,536 characters. */
const MAX_MARKDOWN_LENGTH = 60_000
const MAX_SECTION_LENGTH = 20_000
const MAX_PHRASES = 4
const MAX_VALUE_LENGTH = 500

const WITHHELD =
  'A template here turns a secret into something that a mask cannot hide. What is shown was compiled with made-up secrets.'

export function planAsText(plan: Dict): string {
  const sections = sectionsOf(plan).map(({ headline, lines }) =>
    [headline, ...lines.map((line) => `    ${line}`), ''].join('\n'),
  )
  return printable([...sections, `${titleOf(plan)}: ${summaryOf(plan)}\n`].join('\n'))
}

/** Whatever comes from a tree or a minion is inside code, where it can be neither markup nor a mention. */
export function planAsMarkdown(plan: Dict): string {
  let markdown = `### Plan from ${code(revisionOf(plan, 'from'))} to ${code(revisionOf(plan, 'to'))}\n\n${summaryOf(plan)}\n`
  const sections = sectionsOf(plan)
  for (const [index, { headline, lines }] of sections.entries()) {
    const whole = lines.join('\n')
    const body =
      whole.length > MAX_SECTION_LENGTH ? `${whole.slice(0, MAX_SECTION_LENGTH)}\n(the rest is left out)` : whole
    const fence = fenceFor(body, 3)
    const section = `\n#### ${code(headline)}\n\n${fence}diff\n${body}\n${fence}\n`
    if (markdown.length + section.length > MAX_MARKDOWN_LENGTH)
      return printable(
        `${markdown}\nThe other ${sections.length - index} groups are left out. The JSON has them all.\n`,
      )
    markdown += section
  }
  return printable(markdown)
}

function code(text: string): string {
  const fence = fenceFor(text, 1)
  return fence.length === 1 ? `\`${oneLine(text)}\`` : `${fence} ${oneLine(text)} ${fence}`
}

function fenceFor(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least))
}

function titleOf(plan: Dict): string {
  return oneLine(`From ${revisionOf(plan, 'from')} to ${revisionOf(plan, 'to')}`)
}

/** With the commits that the other side does not have, so that a branch that was not fetched again is noticed. */
function revisionOf(plan: Dict, side: 'from' | 'to'): string {
  const commits = plan.get('commits')
  const idsOf = (name: string): string[] =>
    commits instanceof Dict ? dictsAt(commits, name).map((each) => textAt(each, 'commit').slice(0, 7)) : []
  const [own, others] = [idsOf(side), idsOf(side === 'from' ? 'to' : 'from')]
  const differing = own.filter((id) => !others.includes(id))
  const shown = [...new Set(differing.length > 0 ? differing : own.slice(0, 1))]
  return textAt(plan, side) + (shown.length > 0 ? ` (${shown.join(', ')})` : '')
}

function summaryOf(plan: Dict): string {
  const count = (groups: readonly Dict[]): number =>
    groups.reduce((sum, group) => sum + listAt(group, 'minions').length, 0)
  const broken = dictsAt(plan, 'broken')
  const counts = [
    [count(dictsAt(plan, 'changed')), 'changed'],
    [count(broken.filter((group) => !group.has('already_broken'))), 'no longer compiling'],
    [count(broken.filter((group) => group.has('already_broken'))), 'still not compiling'],
    [count(dictsAt(plan, 'unknown')), 'unknown'],
  ] as const
  const parts = counts.filter(([number]) => number > 0).map(([number, word]) => `${figure(number)} ${word}`)
  return [...parts, `${figure(listAt(plan, 'unchanged').length)} unchanged`].join('; ')
}

export function sectionsOf(plan: Dict): GroupSection[] {
  const describers = { broken: describeBroken, unknown: describeUnknown, changed: describeChanged }
  return (['broken', 'unknown', 'changed'] as const).flatMap((kind) =>
    dictsAt(plan, kind).map((group) => {
      const minions = listAt(group, 'minions').map(str)
      const { headline, lines } = describers[kind](group)
      const notes = [
        ...(group.has('note') ? [textAt(group, 'note')] : []),
        ...(group.has('withheld') ? [WITHHELD] : []),
      ]
      return {
        ...{ kind, group, minions, notes, what: headline, details: lines },
        headline: oneLine(`${figure(minions.length)} ${minions.length === 1 ? 'host' : 'hosts'}: ${headline}`),
        lines: [`on ${someOf(minions)}`, ...notes, ...lines].map(oneLine),
      }
    }),
  )
}

function describeBroken(group: Dict): Section {
  const errors = dictsAt(group, 'errors')
  const what = group.has('already_broken') ? 'the tree still does not compile' : 'the tree no longer compiles'
  const where = errors[0]?.has('file') ? ` (${placeOf(errors[0])})` : ''
  return {
    headline: what + where,
    lines: errors.map((error) => `! ${error.has('file') ? `${placeOf(error)}: ` : ''}${textAt(error, 'reason')}`),
  }
}

function describeUnknown(group: Dict): Section {
  const calls = dictsAt(group, 'calls').map(
    (call) => textAt(call, 'call') + (call.has('file') ? ` (${placeOf(call)})` : ''),
  )
  return {
    headline: calls[0] === undefined ? 'unknown' : `unknown, because of ${calls[0]}`,
    lines: calls.slice(1).map((call) => `? ${call}`),
  }
}

function describeChanged(group: Dict): Section {
  const states = dictsAt(group, 'states')
  const phrases = group.has('compiles_again') ? ['the tree compiles again'] : [...new Set(states.flatMap(phrasesOf))]
  const more = phrases.length - MAX_PHRASES
  const shown = more > 0 ? [...phrases.slice(0, MAX_PHRASES), `${more} more`] : phrases
  return {
    headline: new Intl.ListFormat('en-GB').format(shown) || 'something changes',
    lines: states.flatMap(stateLines),
  }
}

function phrasesOf(state: Dict): string[] {
  const name = textAt(state, 'function').startsWith('cmd.') ? textAt(state, 'id') : textAt(state, 'name')
  const change = textAt(state, 'change')
  const edit = change === 'triggered' ? [] : [`${name} ${change === 'changed' ? 'changes' : `is ${change}`}`]
  return state.has('reaction') ? [...edit, `${name} ${textAt(state, 'reaction')}`] : edit
}

function stateLines(state: Dict): string[] {
  const change = textAt(state, 'change')
  const [id, name] = [textAt(state, 'id'), textAt(state, 'name')]
  const lines = [
    `${change}: ${textAt(state, 'function')} ${id}${name === id ? '' : ` (${name})`}, in ${textAt(state, 'sls')}`,
    ...stateDetails(state).map((line) => `  ${line}`),
  ]
  for (const file of dictsAt(state, 'files')) {
    const note = file.has('note') ? ` (${textAt(file, 'note')})` : ''
    if (textAt(file, 'path') !== name || note !== '')
      lines.push(`  ${textAt(file, 'change')}: ${textAt(file, 'path')}${note}`)
    for (const line of textAt(file, 'diff').split('\n').slice(0, -1)) lines.push(line)
  }
  return lines
}

/** What differs in a state, apart from its files. */
export function stateDetails(state: Dict): string[] {
  const lines = state.has('moved') ? ['runs at another point'] : []
  const isAdded = textAt(state, 'change') === 'added'
  const edited = state.get('arguments')
  for (const [argument, values] of edited instanceof Dict ? edited : []) {
    const [old, current] = ['old', 'new'].map((side) => (values instanceof Dict ? values.get(side) : undefined))
    lines.push(`${str(argument)}: ${isAdded ? '' : `${shownValue(old)} -> `}${shownValue(current)}`)
  }
  if (state.has('reaction'))
    lines.push(`${textAt(state, 'reaction')}, because of ${listAt(state, 'triggered_by').map(str).join(', ')}`)
  return lines
}

function shownValue(value: Value | undefined): string {
  const text = value === undefined ? '(not set)' : repr(value)
  return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}...` : text
}

function placeOf(at: Dict): string {
  const line = at.has('line') ? `:${textAt(at, 'line')}` : ''
  return `${at.has('tree') ? 'pillar ' : ''}${textAt(at, 'file')}${line}`
}

function figure(count: number): string {
  return count.toLocaleString('en')
}

// With `live=True` a part of the plan comes from minions, so nothing is taken to have the right shape.

export function textAt(dict: Dict, key: string): string {
  return str(dict.get(key) ?? '')
}

export function listAt(dict: Dict, key: string): Value[] {
  const value = dict.get(key)
  return Array.isArray(value) ? value : []
}

export function dictsAt(dict: Dict, key: string): Dict[] {
  return listAt(dict, key).filter((item) => item instanceof Dict)
}
