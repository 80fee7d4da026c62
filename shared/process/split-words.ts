import { split } from 'shlex'
import { BrineError } from '../errors/brine-error.ts'

/** Splits a line as a shell would. The error names `subject` and never quotes the line, which may hold a secret. */
export function splitWords(line: string, subject = 'the command'): string[] {
  try {
    return split(line)
  } catch {
    throw new BrineError('invalid', `${subject} has a quote that is not closed, or ends in a backslash`)
  }
}
