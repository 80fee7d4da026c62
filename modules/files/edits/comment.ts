import { linesWithEndings } from '../../../shared/base/text/lines.ts'
import { type Args, defaulted, required } from '../../../shared/data/params/params.ts'
import { nonEmptyText, text } from '../../../shared/data/params/types.ts'
import { compileRegex, escapeRegex, RegexFlag } from '../../../shared/data/python/regex.ts'

export const COMMENT_PARAMS = {
  regex: required(text, 'A regular expression for the start of the lines, without the comment mark.'),
  char: defaulted(nonEmptyText, '#', 'The comment mark.'),
}

type Commenting = Args<typeof COMMENT_PARAMS>

export function commentLines(before: string, { regex, char }: Commenting): string {
  const active = compileRegex(after(`(?!\\s*${escapeRegex(char)})`, regex))
  return linesWithEndings(before)
    .map((line) => (active.match(line) ? char + line : line))
    .join('')
}

export function uncommentLines(before: string, { regex, char }: Commenting): string {
  const commented = compileRegex(after(`${escapeRegex(char)}\\s*`, regex))
  return linesWithEndings(before)
    .map((line) => (commented.match(line) ? withoutMarks(line, char) : line))
    .join('')
}

/** Whole marks only: `dnl ` is no reason to take the `d` from `dnl define`. */
function withoutMarks(line: string, char: string): string {
  const space = char.endsWith(' ') ? ' *' : ''
  return compileRegex(`^(?:${escapeRegex(char)}${space})+`).sub('', line)
}

export function hasCommentedLine(text: string, { regex, char }: Commenting): boolean {
  const pattern = compileRegex(regex)
  if (linesWithEndings(text).some((line) => line.startsWith(char) && pattern.match(line.slice(char.length))))
    return true
  return compileRegex(after(`${escapeRegex(char)}[ \\t]*`, regex.replace(/(?<!\\)\$$/, '')), RegexFlag.MULTILINE).test(
    text,
  )
}

export function hasActiveLine(text: string, { regex }: Commenting): boolean {
  return compileRegex(after('^[ \\t]*', regex), RegexFlag.MULTILINE).test(text)
}

/** A pattern for `regex` right after `prefix`. Flags such as `(?i)` have to stay in front. */
function after(prefix: string, regex: string): string {
  const [start = '', flags = ''] = /^(\(\?[aiLmsux]+\))?\^*/.exec(regex) ?? []
  return `${flags}${prefix}(?:${regex.slice(start.length)})`
}
