/** Each line with its `\n`, if it has one. */
export function linesWithEndings(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? []
}

/** The lines without their endings, whichever convention those follow. */
export function bareLines(text: string): string[] {
  const lines = text.split(/\r\n|\r|\n/)
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines
}

export function joinLines(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join('')
}

/** The text, ready for another line to follow it. */
export function terminated(text: string): string {
  return text === '' || text.endsWith('\n') ? text : `${text}\n`
}

export function withoutByteOrderMark(text: string): string {
  return text.startsWith('\ufeff') ? text.slice(1) : text
}

/** Removes what editors differ in: there is no byte-order mark, and every line ends in `\n`. */
export function normalizeText(text: string): string {
  return withoutByteOrderMark(text).replace(/\r\n?/g, '\n')
}

export function nonBlankLines(output: string): string[] {
  return output.split('\n').filter((line) => line.trim() !== '')
}
