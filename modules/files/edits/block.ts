import { BrineError } from '../../../shared/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../../shared/params/params.ts'
import { flag, text } from '../../../shared/params/types.ts'
import { compileRegex } from '../../../shared/python/regex.ts'
import { linesWithEndings, terminated } from '../../../shared/text/lines.ts'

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

export function replaceBlock(before: string, block: Block): string {
  const { marker_start: start, marker_end: end, content } = block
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
  if (start === '' || end === '') throw new BrineError('invalid', 'A marker cannot be empty')
  const body = content.replaceAll('\r\n', '\n') + ((block.append_newline ?? !content.endsWith('\n')) ? '\n' : '')
  const lines = linesWithEndings(before)
  if (lines.some((line) => line.includes(start))) return refill(lines, start, end, body)
  const at = placeFor(lines, block)
  return `${terminated(lines.slice(0, at).join(''))}${start}\n${body}${terminated(end)}${lines.slice(at).join('')}`
}

function refill(lines: readonly string[], start: string, end: string, body: string): string {
  let result = ''
  let inside = false
  for (const line of lines) {
    if (!inside) {
      result += line
      inside = line.includes(start)
    } else if (line.includes(end)) {
      result += body + terminated(line.slice(line.indexOf(end)))
      inside = false
    }
  }
  if (inside) throw new BrineError('invalid', 'Unterminated marked block. End of file reached before marker_end.')
  return result
}

function placeFor(lines: readonly string[], block: Block): number {
  if (block.prepend_if_not_found) return 0
  if (block.append_if_not_found) return lines.length
  const pattern = block.insert_before_match || block.insert_after_match
  const index = pattern ? lines.findIndex((line) => compileRegex(pattern).test(line)) : -1
  if (index < 0) throw new BrineError('unavailable', 'Cannot edit marked block. Markers were not found in file.')
  return block.insert_after_match ? index + 1 : index
}
