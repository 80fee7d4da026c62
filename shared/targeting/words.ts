/** The start of `G@os:Debian`, or with a delimiter of its own, `G|@os|Debian`. */
export const PREFIXED_WORD = /^([GPIJLNSER])((?<=[GPIJ]).)?@(.*)$/s

const LEADING = /[()]|(?:and|or|not)(?=\()/y
/** A parenthesis, or what holds one that does not count: an escape or a character class. */
const PARENTHESIS = /\\.|\[[!^]?\]?[^[\]]*\]|[()]/gs

/** Sets apart the parentheses that group, as in `not(web1` or `db1))`. A pair inside a pattern is the pattern's own. */
export function splitParentheses(word: string): string[] {
  const tokens: string[] = []
  for (let start = 0; start < word.length; ) {
    LEADING.lastIndex = start
    const token = LEADING.exec(word)?.[0] ?? patternAt(word.slice(start))
    tokens.push(token)
    start += token.length
  }
  return tokens
}

/** The text before the first parenthesis that closes what the text did not open. */
function patternAt(text: string): string {
  let depth = 0
  for (const { 0: found, index } of text.matchAll(PARENTHESIS)) {
    if (found === '(') depth++
    if (found === ')' && --depth < 0) return text.slice(0, index)
  }
  return text
}

/** Each is tried on a bare word without its character classes, and comes with what to write instead. */
const MISTAKES: readonly (readonly [RegExp, string])[] = [
  [/^[A-Za-z]@|^[gpij]\W@/, 'the prefixes are G@, P@, I@, J@, L@, N@, S@ and E@, in capitals'],
  [/^[!~]|&|\|\||^[-+|]$/, "the operators are 'and', 'or' and 'not'"],
  [/^['"]|['"]$/, 'a word cannot be quoted'],
  [/[[\]{}]/, 'only parentheses group, and a list of ids is written L@web1,web2'],
  [/[|\\^$]/, 'a regular expression takes E@ before it'],
  [/,/, 'a list of ids takes L@ before it'],
  [/\//, 'a subnet takes S@ before it'],
  [/\([^)]*$/, 'it opens a parenthesis that it does not close'],
]

/**
 * Why a word of a compound target cannot mean what it seems to. Read as it stands it would match no minion, and so
 * under `not` every one. There, a word is refused too if it only may be a mistake.
 */
export function mistakeIn(word: string, negated: boolean): string | undefined {
  const [, letter, , pattern = ''] = PREFIXED_WORD.exec(word) ?? []
  if (letter === undefined) {
    const plain = word.replace(/\[!?\]?[^[\]]*\]/g, '?')
    if (negated && /^[a-z_]*[g-z_]\w*[:=]/i.test(plain)) return 'a grain takes G@ before it, and an id with a colon L@'
    return MISTAKES.find(([form]) => form.test(plain))?.[1]
  }
  if (/&&|\|\|[A-Z]@/.test(pattern)) return "the operators are 'and', 'or' and 'not'"
  if (/(^|:)(['"]).*\2$/.test(pattern)) return 'a pattern cannot be quoted'
  if (negated && letter === 'L' && /[*?[]/.test(pattern)) return 'a list holds whole ids, with no wildcards'
  return undefined
}
