import { bareLines, joinLines } from '../../../shared/base/text/lines.ts'
import { compileRegex, escapeRegex, RegexFlag } from '../../../shared/data/python/regex.ts'
import { joinsWords } from './words.ts'

/** The lines of each chunk that `text` does not hold yet. */
export function missingLines(text: string, chunks: readonly string[], ignoreWhitespace: boolean): string[] {
  const holds = ignoreWhitespace ? holdsButForWhitespace : holdsExactly
  return chunks.flatMap((chunk) => (holds(text, chunk) ? [] : bareLines(chunk)))
}

export function missingHeader(text: string, chunks: readonly string[], linesOfOthers: ReadonlySet<string>): string[] {
  const header = chunks.flatMap(bareLines)
  return comesFirst(header, bareLines(text), linesOfOthers, (a, b) => a === b) ? [] : header
}

/**
 * Whether `lines` start with `wanted`, once the lines that other states put in the same place are passed over. Two
 * states that each want their line next to the same one would otherwise both add it again on every run.
 */
export function comesFirst(
  wanted: readonly string[],
  lines: readonly string[],
  linesOfOthers: ReadonlySet<string>,
  isSame: (a: string, b: string) => boolean,
): boolean {
  let found = 0
  for (const line of lines) {
    const next = wanted[found]
    if (next === undefined) break
    if (isSame(line, next)) found++
    else if (!linesOfOthers.has(line.trim())) return false
  }
  return found === wanted.length
}

function holdsExactly(text: string, chunk: string): boolean {
  return `\n${joinLines(bareLines(text))}`.includes(`\n${joinLines(bareLines(chunk))}`)
}

/** Space may come and go around a mark such as `=`, but `1 23` is not `123`. */
function holdsButForWhitespace(text: string, chunk: string): boolean {
  const words = chunk.match(/\S+/g) ?? []
  const spaced = words.map((word, at) => escapeRegex(word) + spaceBetween(word, words[at + 1]))
  return compileRegex(`^[^\\S\\n]*${spaced.join('')}[^\\S\\n]*$`, RegexFlag.MULTILINE).test(text)
}

function spaceBetween(word: string, next: string | undefined): string {
  if (next === undefined) return ''
  return joinsWords(word, next) ? '\\s+' : '\\s*'
}
