import { bareLines, joinLines } from '../../base/text/lines.ts'
import { type Color, oneLine, painter } from '../../base/text/terminal.ts'
import type { OutputOptions } from '../../config/output-options.ts'
import { compare } from '../../data/values/compare.ts'
import { Dict } from '../../data/values/dict.ts'
import { str } from '../../data/values/repr.ts'
import { isNumeric, sequenceItems, type Value } from '../../data/values/value.ts'

export function formatNested(data: Value, options: OutputOptions = {}): string {
  return joinLines(nestedLines(data, options))
}

export function nestedLines(data: Value, options: OutputOptions): string[] {
  const paint = painter(options.color)
  const keyColor = options.failed ? 'red' : 'cyan'
  const lines: string[] = []
  const add = (indent: number, color: Color, text: string, suffix = ''): void => {
    lines.push(' '.repeat(indent) + paint(color, text) + suffix)
  }

  function show(value: Value, indent: number, bullet: string, colorOf?: (line: string) => Color): void {
    const items = sequenceItems(value)
    if (items !== undefined) {
      for (const item of items) showItem(item, indent)
    } else if (value instanceof Dict) {
      showDict(value, indent)
    } else if (value === null || isNumeric(value)) {
      add(indent, 'boldYellow', bullet + str(value))
    } else {
      const text = value instanceof Uint8Array ? Buffer.from(value).toString() : str(value)
      for (const [index, line] of bareLines(text).entries())
        add(indent, colorOf?.(line) ?? 'green', (index === 0 ? bullet : ' '.repeat(bullet.length)) + line)
    }
  }

  function showItem(item: Value, indent: number): void {
    const nests = item instanceof Dict || sequenceItems(item) !== undefined
    if (nests) add(indent, options.failed ? 'red' : 'green', '|_')
    show(item, nests ? indent + 2 : indent, '- ')
  }

  function showDict(dict: Dict, indent: number): void {
    if (indent > 0) add(indent, keyColor, '----------')
    for (const [key, value] of dict.ordered ? dict : sortedEntries(dict)) {
      add(indent, keyColor, oneLine(str(key)), ':')
      show(value, indent + 4, '', key === 'diff' ? diffColor : undefined)
    }
  }

  show(data, Math.max(options.indent ?? 0, 0), '')
  return lines
}

function sortedEntries(dict: Dict): [Value, Value][] {
  const numeric = dict.keys().every(isNumeric)
  return [...dict].sort(([a], [b]) => (numeric ? compare(a, b) : compare(str(a), str(b))))
}

function diffColor(line: string): Color {
  if (line.startsWith('+')) return 'boldGreen'
  if (line.startsWith('-')) return 'red'
  return line.startsWith('@@') ? 'cyan' : 'green'
}
