import { BrineError } from '../errors/brine-error.ts'

/** Space, or else one piece of a word: in single quotes, in double quotes, escaped, or bare. */
const PIECE = /([ \t\r\n]+)|'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)|([^ \t\r\n'"\\]+)/gsy

/**
 * Python's `shlex.split`, which Salt uses. The `shlex` package will not do: once a double quote closes, it drops
 * backslashes from the single-quoted parts of the same word. The error never quotes the line, which may hold a secret.
 */
export function splitWords(line: string, subject = 'the command'): string[] {
  const words: string[] = []
  let [consumed, inWord] = [0, false]
  for (const [whole, space, single, double, escaped, bare = ''] of line.matchAll(PIECE)) {
    if (space === undefined) {
      const text = single ?? double?.replace(/\\(["\\])/g, '$1') ?? escaped ?? bare
      words.push(inWord ? words.pop() + text : text)
    }
    inWord = space === undefined
    consumed += whole.length
  }
  if (consumed === line.length) return words
  throw new BrineError('invalid', `${subject} has a quote that is not closed, or ends in a backslash`)
}
