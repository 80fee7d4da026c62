import { bareLines, joinLines } from '../../base/text/lines.ts'
import { oneLine, printable } from '../../base/text/terminal.ts'
import { compare } from '../../data/values/compare.ts'
import { Dict } from '../../data/values/dict.ts'
import { str } from '../../data/values/repr.ts'
import { sequenceItems, type Value } from '../../data/values/value.ts'

const INDENT = '    '
/** A cell's text is broken at a space before it reaches this width. */
const CELL_WIDTH = 50

/** Each list as a table, under the keys that lead to it. */
export function formatTable(data: Value): string {
  return printable(joinLines(linesOf(data)))
}

function linesOf(value: Value): string[] {
  const items = sequenceItems(value)
  if (items !== undefined) return tableOf(rowsOf(items))
  if (!(value instanceof Dict)) return bareLines(str(value))
  return sorted(value.keys()).flatMap((key) => [
    `${oneLine(str(key))}:`,
    '----------',
    ...linesOf(value.get(key) ?? null).map((line) => INDENT + line),
  ])
}

function sorted(keys: readonly Value[]): Value[] {
  return keys.toSorted((a, b) => compare(str(a), str(b)))
}

/** Dicts get a column for each key that any of them has, and a row of headings. */
function rowsOf(items: readonly Value[]): string[][] {
  const dicts = items.filter((item) => item instanceof Dict)
  if (dicts.length === 0 || dicts.length < items.length)
    return items.map((item) => (sequenceItems(item) ?? [item]).map(str))
  const keys = sorted(new Dict(dicts.flatMap((dict) => [...dict])).keys())
  const cellOf = (dict: Dict, key: Value): string => (dict.has(key) ? str(dict.get(key) ?? null) : '')
  return [keys.map(headingOf), ...dicts.map((dict) => keys.map((key) => cellOf(dict, key)))]
}

function headingOf(key: Value): string {
  return str(key)
    .replaceAll('_', ' ')
    .replace(/(\p{L})(\p{L}*)/gu, (_word, first, rest) => first.toUpperCase() + rest.toLowerCase())
}

function tableOf(rows: readonly string[][]): string[] {
  if (rows.length === 0) return []
  const wrapped = rows.map((row) => row.map(wrap))
  const widths: number[] = []
  for (const row of wrapped)
    for (const [column, lines] of row.entries())
      widths[column] = lines.reduce((widest, line) => Math.max(widest, line.length), widths[column] ?? 0)
  const rule = '-'.repeat(widths.reduce((sum, width) => sum + width + 3, 1))
  const draw = (row: readonly string[][]): string[] =>
    Array.from({ length: row.reduce((height, lines) => Math.max(height, lines.length), 1) }, (_, index) => {
      const cells = widths.map((width, column) => centred(row[column]?.[index] ?? '', width))
      return `| ${cells.join(' | ')} |`
    })
  return [rule, ...wrapped.flatMap((row) => [...draw(row), rule])]
}

function wrap(text: string): string[] {
  return bareLines(text).flatMap((line) => {
    const lines: string[] = []
    for (const word of line.split(' ')) {
      const last = lines.at(-1)
      if (last === undefined || last.length + word.length >= CELL_WIDTH) lines.push(word)
      else lines[lines.length - 1] = `${last} ${word}`
    }
    return lines
  })
}

/** As Python's `str.center`, which puts the odd space on the left only in an odd width. */
function centred(text: string, width: number): string {
  const spare = width - text.length
  const left = Math.floor(spare / 2) + (spare % 2) * (width % 2)
  return (' '.repeat(left) + text).padEnd(width)
}
