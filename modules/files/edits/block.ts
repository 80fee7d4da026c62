import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { linesWithEndings, terminated } from '../../../shared/base/text/lines.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { compileRegex } from '../../../shared/data/python/regex.ts'
import { hasWord, indexOfWhole } from './words.ts'

export const BLOCK_PARAMS = {
  marker_start: defaulted(text, '#-- start managed zone --', 'Text on the line before the block.'),
  marker_end: defaulted(text, '#-- end managed zone --', 'The text that ends the block.'),
  content: defaulted(text, '', 'What goes between the markers.'),
  append_if_not_found: defaulted(flag, false, 'Adds a missing block at the end.'),
  prepend_if_not_found: defaulted(flag, false, 'Adds a missing block at the start.'),
}

export const BLOCK_PLACEMENT_PARAMS = {
  append_newline: optional(flag, 'Adds a newline to the content. If left out, only where it has none.'),
  insert_before_match: optional(text, 'Adds a missing block before the first line that matches this.'),
  insert_after_match: optional(text, 'Adds a missing block after the first line that matches this.'),
}

type Block = Args<typeof BLOCK_PARAMS & typeof BLOCK_PLACEMENT_PARAMS>

/** The lines of a block's two markers. */
interface Span {
  readonly first: number
  readonly last: number
}

/** `otherStarts` are the start markers of the blocks that other states keep in the same file. */
export function replaceBlock(before: string, block: Block, otherStarts: readonly string[] = []): string {
  const [start, end] = [readMarker(block.marker_start), readMarker(block.marker_end)]
  const { content } = block
  const places = [
    block.append_if_not_found,
    block.prepend_if_not_found,
    block.insert_before_match,
    block.insert_after_match,
  ]
  if (places.filter(Boolean).length > 1)
    throw new BrineError(
      'invalid',
      'Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and insert_after_match is permitted',
    )
  const body = content.replaceAll('\r\n', '\n') + ((block.append_newline ?? !content.endsWith('\n')) ? '\n' : '')
  // Without a newline of its own, the content ends right where the marker starts.
  const endIn = (line: string): number =>
    block.append_newline === false && line.trimEnd().endsWith(end) ? line.lastIndexOf(end) : indexOfWhole(line, end)
  if (linesWithEndings(body).some((line) => endIn(line) >= 0))
    throw new BrineError('invalid', 'The content holds marker_end, so the block could not be found again')
  const lines = linesWithEndings(before)
  const isAnothers = ({ first, last }: Span): boolean =>
    places.some(Boolean) && hasLongerName(lines[first] ?? '', start, lines[last] ?? '', end)
  const spans = findSpans(lines, startLines(lines, start, otherStarts), endIn).filter((span) => !isAnothers(span))
  for (const { first, last } of spans.toReversed()) {
    const closing = lines[last] ?? ''
    lines.splice(first + 1, last - first, body + terminated(closing.slice(endIn(closing))))
  }
  if (spans.length > 0) return lines.join('')
  const at = placeFor(lines, block)
  return `${terminated(lines.slice(0, at).join(''))}${start}\n${body}${terminated(end)}${lines.slice(at).join('')}`
}

/** A YAML block scalar ends in a newline, which is no part of the marker. */
function readMarker(written: string): string {
  const marker = written.replace(/[\r\n]+$/, '')
  if (marker.trim() === '') throw new BrineError('invalid', 'A marker cannot be empty')
  if (marker.includes('\n')) throw new BrineError('invalid', 'A marker must be one line')
  return marker
}

/** The lines that are the marker. Only if there are none, those that hold it beside other text. */
function startLines(lines: readonly string[], start: string, otherStarts: readonly string[]): number[] {
  const longer = otherStarts.filter((other) => other.length > start.trim().length)
  const holders = lines.flatMap((line, at) =>
    indexOfWhole(line, start) >= 0 && !longer.some((other) => indexOfWhole(line, other) >= 0) ? at : [],
  )
  const exact = holders.filter((at) => lines[at]?.trim() === start.trim())
  return exact.length > 0 ? exact : holders
}

function findSpans(lines: readonly string[], starts: readonly number[], endIn: (line: string) => number): Span[] {
  const spans: Span[] = []
  for (const first of starts) {
    if (first <= (spans.at(-1)?.last ?? -1)) continue
    let last = first + 1
    while (last < lines.length && endIn(lines[last] ?? '') < 0) last++
    if (last === lines.length)
      throw new BrineError('invalid', 'Unterminated marked block. End of file reached before marker_end.')
    spans.push({ first, last })
  }
  return spans
}

/** Where both markers go on with the same words, as `# START db` does in `# START db replica`, those name the block. */
function hasLongerName(opening: string, start: string, closing: string, end: string): boolean {
  const restOf = (line: string, marker: string): string => line.slice(line.indexOf(marker) + marker.length).trim()
  return hasWord(restOf(opening, start)) && restOf(opening, start) === restOf(closing, end)
}

function placeFor(lines: readonly string[], block: Block): number {
  if (block.prepend_if_not_found) return 0
  if (block.append_if_not_found) return lines.length
  const pattern = block.insert_before_match || block.insert_after_match
  const index = pattern ? lines.findIndex((line) => compileRegex(pattern).test(line)) : -1
  if (index < 0) throw new BrineError('unavailable', 'Cannot edit marked block. Markers were not found in file.')
  return block.insert_after_match ? index + 1 : index
}
