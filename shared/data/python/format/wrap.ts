import { invalid } from '../errors.ts'
import { compileRegex } from '../regex.ts'
import { characters, sliceText, strip } from '../text.ts'

interface WrapOptions {
  readonly width: number
  readonly breakLongWords: boolean
  readonly breakOnHyphens: boolean
}

const SPACE = '[\\t-\\r ]'
const LETTER = '[^\\d\\W]'
const AFTER_WORD = `(?<=[\\w!"'&.,?])`
const DASH = '-{2,}(?=\\w)'
/** A hyphen is a place to break only with two letters on each side of it. */
const HYPHEN = `-(?:(?<=${LETTER}{2}-)|(?<=${LETTER}-${LETTER}-))(?=${LETTER}-?${LETTER})`
const PIECE = `${SPACE}+|${AFTER_WORD}${DASH}|[^\\t-\\r ]+?(?:${HYPHEN}|(?=${SPACE}|\\Z)|${AFTER_WORD}(?=${DASH}))`

/** Python's `textwrap.wrap`, with tabs and other whitespace left as they are. */
export function wrapText(text: string, options: WrapOptions): string[] {
  if (options.width <= 0) throw invalid('the width must be above 0')
  const pattern = compileRegex(options.breakOnHyphens ? PIECE : `${SPACE}+|[^\\t-\\r ]+`)
  const pending = pattern.finditer(text).map((piece) => piece.text)
  pending.reverse()
  const lines: string[] = []
  while (pending.length > 0) {
    if (lines.length > 0 && isBlank(pending.at(-1))) pending.pop()
    const line = takeLine(pending, options)
    if (isBlank(line.at(-1))) line.pop()
    if (line.length > 0) lines.push(line.join(''))
  }
  return lines
}

/** Takes the pieces that fit from the end of `pending`. */
function takeLine(pending: string[], { width, breakLongWords, breakOnHyphens }: WrapOptions): string[] {
  const line: string[] = []
  let room = width
  for (let piece = pending.pop(); piece !== undefined; piece = pending.pop()) {
    const { length } = characters(piece)
    if (length <= room || (length > width && !breakLongWords && line.length === 0)) {
      line.push(piece)
      room -= length
      if (room < 0) break
    } else {
      const head = length > width && breakLongWords ? headOf(piece, room, breakOnHyphens) : undefined
      if (head !== undefined) line.push(head)
      pending.push(piece.slice(head?.length))
      break
    }
  }
  return line
}

function headOf(word: string, room: number, breakOnHyphens: boolean): string {
  const head = sliceText(word, 0, room)
  const hyphen = breakOnHyphens ? head.lastIndexOf('-') : -1
  return hyphen > 0 && /[^-]/.test(head.slice(0, hyphen)) ? head.slice(0, hyphen + 1) : head
}

function isBlank(piece: string | undefined): boolean {
  return piece !== undefined && strip(piece) === ''
}
