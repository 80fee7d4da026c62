import { joinLines } from '../../base/text/lines.ts'
import { type Color, oneLine, painter } from '../../base/text/terminal.ts'
import type { OutputOptions } from '../../config/output-options.ts'
import { Dict } from '../../data/values/dict.ts'
import { str } from '../../data/values/repr.ts'
import { sequenceItems, type Value } from '../../data/values/value.ts'
import { formatNested } from './nested.ts'

const SECTIONS = new Map<Value, readonly [title: string, titleColor: Color, color: Color]>([
  ['local', ['Local Keys:', 'boldMagenta', 'magenta']],
  ['minions', ['Accepted Keys:', 'boldGreen', 'green']],
  ['minions_denied', ['Denied Keys:', 'boldMagenta', 'magenta']],
  ['minions_pre', ['Unaccepted Keys:', 'boldRed', 'red']],
  ['minions_rejected', ['Rejected Keys:', 'boldBlue', 'blue']],
])

/** Takes, for each state of a key, a list of ids or a dict from id to fingerprint. */
export function formatKeys(data: Value, options: OutputOptions = {}): string {
  if (!(data instanceof Dict) || !data.keys().every((key) => SECTIONS.has(key))) return formatNested(data, options)
  const paint = painter(options.color)
  const lines = [...SECTIONS].flatMap(([state, [title, titleColor, color]]) => {
    const keys = data.get(state)
    return keys === undefined ? [] : [paint(titleColor, title), ...describeKeys(keys).map((line) => paint(color, line))]
  })
  return joinLines(lines)
}

function describeKeys(keys: Value): string[] {
  const ids = (keys instanceof Dict ? keys.keys() : (sequenceItems(keys) ?? [])).map(str).sort()
  return ids.map((id) => oneLine(id) + (keys instanceof Dict ? `:  ${str(keys.get(id) ?? '')}` : ''))
}
