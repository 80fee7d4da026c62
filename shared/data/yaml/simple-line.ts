/** A line of the kind that most of a state file is made of: `- key: value`, with any of the three parts left out. */
export interface SimpleLine {
  readonly indent: number
  /** The dash with the spaces after it, or nothing. */
  readonly dash: string
  readonly key: string | undefined
  /** As written, with any quotes. */
  readonly value: string | undefined
  /** The value's tokens, if it is in brackets. */
  readonly flow: readonly string[] | undefined
  /** With the line break. */
  readonly length: number
}

// Repeated groups are bounded because each turn takes stack. A line past a bound is just not simple.
const PLAIN = String.raw`[\w/][^\s:#]*(?:(?::(?=\S)|#| +[^\s:#])[^\s:#]*){0,100}`
const QUOTED = String.raw`"[^"\\\n]*"|'[^'\n]*'`
const FLOW = String.raw`[[{][^\n]*`
const LINE = new RegExp(
  String.raw`( *)(?:#[^\n]*|(- +)?(?:(${PLAIN}):(?: +|(?=\n)))?(${PLAIN}|${QUOTED}|${FLOW})?)\n`,
  'y',
)
/** What the `json` and `yaml` filters mostly write. A colon needs its space, and a word a mark after it. */
const FLOW_TOKEN = new RegExp(String.raw`[[\]{},]|:(?= )| +|${QUOTED}|[\w/][\w/.-]*(?=[,\]}]|: )`, 'gy')
const NEXT_INDENT = /(?: *\n){0,100}( *)(?!\s)/y

/** The line at `offset`, if it is simple, and complete in itself. A blank line or a comment has no parts. */
export function simpleLineAt(text: string, offset: number): SimpleLine | undefined {
  LINE.lastIndex = offset
  const found = LINE.exec(text)
  if (found === null) return undefined
  const value = found[4]
  const inBrackets = value?.[0] === '[' || value?.[0] === '{'
  const flow = inBrackets ? flowTokens(value) : undefined
  if (inBrackets && flow === undefined) return undefined
  const line = {
    indent: found[1]?.length ?? 0,
    dash: found[2] ?? '',
    key: found[3],
    value,
    flow,
    length: found[0].length,
  }
  if (line.value === undefined) return line
  if (line.key === undefined && line.dash === '') return undefined
  // Unquoted text would go on in a line that is further in.
  NEXT_INDENT.lastIndex = offset + line.length
  const next = NEXT_INDENT.exec(text)
  const column = line.indent + (line.key === undefined ? 0 : line.dash.length)
  return next !== null && (next[1]?.length ?? 0) <= column ? line : undefined
}

/** Nothing unless every token is simple, and the last closes the first. */
function flowTokens(text: string): string[] | undefined {
  const tokens = text.match(FLOW_TOKEN) ?? []
  let [depth, length, quoted] = [0, 0, false]
  for (const token of tokens) {
    const first = token.charAt(0)
    // Two single quotes in a row are an escape, not two tokens.
    if (first === "'" && quoted) return undefined
    quoted = first === "'"
    length += token.length
    if (first === '[' || first === '{') depth++
    else if ((first === ']' || first === '}') && --depth === 0) return length === text.length ? tokens : undefined
  }
  return undefined
}
