import { DocumentError } from '../../base/errors/document-error.ts'

const HEADER = /^[|>](?:[-+]?[1-9]?|[1-9][-+])$/

const marginOf = (line: string): number => line.search(/[^ ]|$/)
const isBlank = (line: string): boolean => marginOf(line) === line.length
const isIndented = (line: string): boolean => line[0] === ' ' || line[0] === '\t'

/**
 * The text of a `|` or `>` block. The `yaml` package reads some otherwise than libyaml: those that end the input, and
 * those that start or end in lines of spaces, which templates leave behind.
 */
export function readBlockScalar(header: string, source: string, parentColumn: number, offset: number): string {
  if (!HEADER.test(header)) throw new DocumentError("a value that starts with '|' or '>' must be quoted", offset)
  const lines = source.split('\n')
  const digit = /\d/.exec(header)?.[0]
  const indent = digit === undefined ? detectIndent(lines) : Math.max(parentColumn, 0) + Number(digit)
  let text = ''
  let previous = ''
  let breaks = -1
  for (const line of contentOf(lines, indent, offset)) {
    breaks++
    if (line === '') continue
    const folds = header[0] === '>' && previous !== '' && !isIndented(previous) && !isIndented(line)
    text += (folds ? '\n'.repeat(breaks - 1) || ' ' : '\n'.repeat(breaks)) + line
    previous = line
    breaks = 0
  }
  if (header.includes('+')) return text + '\n'.repeat(breaks)
  return header.includes('-') || text === '' || breaks === 0 ? text : `${text}\n`
}

/** That of the first line with text, or of a longer blank line above it. */
function detectIndent(lines: readonly string[]): number {
  let indent = 0
  for (const line of lines) {
    indent = Math.max(indent, marginOf(line))
    if (!isBlank(line)) break
  }
  return indent
}

/** The lines without their indentation. One that has too little ends the block, and only comments may follow. */
function contentOf(lines: readonly string[], indent: number, offset: number): string[] {
  const end = lines.findIndex((line) => marginOf(line) < indent && !isBlank(line))
  if (end < 0) return lines.map((line) => line.slice(indent))
  if (lines.slice(end).every((line) => /^ *(?:#|$)/.test(line)))
    return [...lines.slice(0, end).map((line) => line.slice(indent)), '']
  throw new DocumentError('the first line of this block is indented less than a blank line above it', offset)
}
