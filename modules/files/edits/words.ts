const WORD = String.raw`[\p{L}\p{N}_]`
const ENDS_IN_WORD = new RegExp(`${WORD}$`, 'u')
const STARTS_WITH_WORD = new RegExp(`^${WORD}`, 'u')
/** One mark between two words makes them one name, as in `web-1`, `example.com` and `srv/www`. */
const NAME_BEFORE = new RegExp(`${WORD}[-./@]?$`, 'u')
const NAME_AFTER = new RegExp(`^[-./@:]?${WORD}`, 'u')

/** Whether this part of a line is not part of a longer name, as `site1` is of `site10`. */
export function standsAlone(line: string, start: number, end: number): boolean {
  const part = line.slice(start, end)
  if (STARTS_WITH_WORD.test(part) && NAME_BEFORE.test(line.slice(Math.max(start - 3, 0), start))) return false
  return !(ENDS_IN_WORD.test(part) && NAME_AFTER.test(line.slice(end, end + 3)))
}

/** Like `indexOf`, for a place where `part` stands alone. */
export function indexOfWhole(line: string, part: string): number {
  for (let at = line.indexOf(part); at >= 0; at = line.indexOf(part, at + 1))
    if (standsAlone(line, at, at + part.length)) return at
  return -1
}

export function hasWord(text: string): boolean {
  return new RegExp(WORD, 'u').test(text)
}

export function joinsWords(before: string, after: string): boolean {
  return ENDS_IN_WORD.test(before) && STARTS_WITH_WORD.test(after)
}
