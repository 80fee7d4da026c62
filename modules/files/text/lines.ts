/** Each line with its `\n`, if it has one. */
export function splitLines(text: string): string[] {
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

/** Python's `lstrip`: `characters` is a set, not a prefix. */
export function stripLeading(line: string, characters: string): string {
  let start = 0
  while (start < line.length && characters.includes(line.charAt(start))) start++
  return line.slice(start)
}
