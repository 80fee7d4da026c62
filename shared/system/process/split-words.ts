import { BrineError } from '../../base/errors/brine-error.ts'
import { shellWords } from '../../base/text/shell-words.ts'

/** The error never quotes the line, which may hold a secret. */
export function splitWords(line: string, subject = 'the command'): string[] {
  const words = shellWords(line)
  if (words !== undefined) return words
  throw new BrineError('invalid', `${subject} has a quote that is not closed, or ends in a backslash`)
}
