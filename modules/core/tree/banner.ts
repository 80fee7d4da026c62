import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, integer, text } from '../../../shared/data/params/types.ts'
import { pad } from '../../../shared/data/python/text.ts'

const MAX_WIDTH = 1000

// The default wording is Salt's to the letter: any other would rewrite every file that has the banner.
export const BANNER_PARAMS = {
  width: defaulted(integer, 72, 'The width of the box.'),
  commentchar: defaulted(text, '#', 'What starts and ends each line.'),
  borderchar: defaulted(text, '#', 'What the top and bottom are made of.'),
  blockstart: optional(text, 'A line before the box, such as `/*`.'),
  blockend: optional(text, 'A line after the box.'),
  title: defaulted(text, 'THIS FILE IS MANAGED BY SALT - DO NOT EDIT', 'The centred heading.'),
  text: defaulted(
    text,
    'The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning.',
    'The body.',
  ),
  newline: defaulted(flag, false, 'Ends with a line break.'),
}

export function drawBanner(args: Args<typeof BANNER_PARAMS>): string {
  const { width, commentchar } = args
  const [left, right] = [commentchar.trimEnd(), commentchar.trim()]
  const inner = width - left.length - right.length - 2
  if (inner <= 0) throw new BrineError('invalid', 'Width is too small to render banner')
  if (width > MAX_WIDTH) throw new BrineError('limit', `a banner is at most ${MAX_WIDTH} characters wide`)
  const border = commentchar + args.borderchar.slice(0, 1).repeat(inner + 2) + right
  const spacer = commentchar.padEnd(width - commentchar.length) + commentchar
  const row = (line: string): string => `${left} ${line.padEnd(inner)} ${right}`
  const title = wrap(args.title, inner).map((line) => row(pad(line, inner, 'both')))
  const lines = [
    args.blockstart,
    border,
    spacer,
    ...title,
    spacer,
    ...wrap(args.text, inner).map(row),
    border,
    args.blockend,
  ]
  return lines.filter((line) => line !== undefined).join('\n') + (args.newline ? '\n' : '')
}

/** Breaks at a space or after a hyphen between words, and within a word only if that is longer than a line. */
function wrap(paragraph: string, width: number): string[] {
  const line = new RegExp(`\\S.{0,${width - 1}}(?:(?= |$)|(?<=[a-z]{2}-)(?=[a-z]{2}))|\\S{${width}}`, 'gi')
  return (paragraph.replace(/\s/g, ' ').match(line) ?? []).map((each) => each.trimEnd())
}
