/** Space, or else one piece of a word: in single quotes, in double quotes, escaped, or bare. */
const PIECE = /([ \t\r\n]+)|'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)|([^ \t\r\n'"\\]+)/gsy

/**
 * Python's `shlex.split`, which Salt uses; undefined if a quote is left open. The `shlex` package will not do: once a
 * double quote closes, it drops backslashes from the single-quoted parts of the same word.
 */
export function shellWords(line: string): string[] | undefined {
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
  return consumed === line.length ? words : undefined
}
