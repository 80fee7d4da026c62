import { compare } from '../../values/compare.ts'
import { Dict } from '../../values/dict.ts'
import { repr } from '../../values/repr.ts'
import { isNumeric, sequenceItems, Tuple, typeName, type Value } from '../../values/value.ts'
import { deeper } from '../../values/walk.ts'
import { checkPrintedSize } from '../size-limits.ts'
import { characters, splitLines } from '../text.ts'

const WIDTH = 80

/** Python's `pprint.pformat`. */
export function prettyPrint(value: Value): string {
  checkPrintedSize(value)
  return layOut(withSortedKeys(value, 0), 0, 0)
}

function withSortedKeys(value: Value, depth: number): Value {
  const convert = (item: Value): Value => withSortedKeys(item, deeper(depth))
  if (Array.isArray(value)) return value.map(convert)
  if (value instanceof Tuple) return new Tuple(value.items.map(convert))
  if (!(value instanceof Dict)) return value
  return new Dict([...value].sort(([a], [b]) => compareKeys(a, b)).map(([key, item]) => [key, convert(item)]))
}

function compareKeys(a: Value, b: Value): number {
  const areAlike = typeName(a) === typeName(b) || (isNumeric(a) && isNumeric(b))
  return areAlike ? compare(a, b) : compare(typeName(a), typeName(b))
}

/** `indent` is the column where the value starts, and `trailing` the number of characters that must fit after it. */
function layOut(value: Value, indent: number, trailing: number): string {
  const flat = repr(value)
  if (widthOf(flat) <= WIDTH - indent - trailing) return flat
  if (typeof value === 'string') return layOutText(value, indent, trailing)
  const separator = `,\n${' '.repeat(indent + 1)}`
  if (value instanceof Dict) {
    const entries = [...value].map(([key, item], index) => {
      const label = `${repr(key)}: `
      return label + layOut(item, indent + 1 + widthOf(label), index === value.size - 1 ? trailing + 1 : 1)
    })
    return `{${entries.join(separator)}}`
  }
  const items = sequenceItems(value)
  if (items === undefined) return flat
  const close = Array.isArray(value) ? ']' : items.length === 1 ? ',)' : ')'
  const parts = items.map((item, index) =>
    layOut(item, indent + 1, index === items.length - 1 ? trailing + close.length : 1),
  )
  return flat[0] + parts.join(separator) + close
}

/** Long text becomes adjacent literals, broken at line ends and spaces. On its own it needs parentheses. */
function layOutText(text: string, indent: number, trailing: number): string {
  const margin = indent === 0 ? 1 : 0
  const lines = splitLines(text, true)
  const literals = lines.flatMap((line, lineIndex) => {
    const words = line.match(/\S+\s*|\s+/g) ?? []
    const chunks: string[] = []
    for (const [index, word] of words.entries()) {
      const isLast = lineIndex === lines.length - 1 && index === words.length - 1
      const room = WIDTH - indent - margin - (isLast ? trailing + margin : 0)
      const fits = chunks.length > 0 && widthOf(repr(chunks.at(-1) + word)) <= room
      chunks.push(fits ? chunks.pop() + word : word)
    }
    return chunks.map(repr)
  })
  if (literals.length <= 1) return repr(text)
  const body = literals.join(`\n${' '.repeat(indent + margin)}`)
  return margin > 0 ? `(${body})` : body
}

function widthOf(text: string): number {
  return characters(text).length
}
