import { compileRegex, escapeRegex, RegexFlag } from '../../../shared/python/regex.ts'
import { bareLines } from '../../../shared/text/lines.ts'

/** The lines of each chunk that `text` does not hold yet. */
export function missingLines(text: string, chunks: readonly string[], ignoreWhitespace: boolean): string[] {
  const holds = ignoreWhitespace ? holdsButForWhitespace : holdsExactly
  return chunks.flatMap((chunk) => (holds(text, chunk) ? [] : bareLines(chunk)))
}

function holdsExactly(text: string, chunk: string): boolean {
  return text.includes(bareLines(chunk).join('\n'))
}

function holdsButForWhitespace(text: string, chunk: string): boolean {
  const words = chunk.match(/\S+/g) ?? []
  return compileRegex(`^[^\\S\\n]*${words.map(escapeRegex).join('\\s*')}[^\\S\\n]*$`, RegexFlag.MULTILINE).test(text)
}
