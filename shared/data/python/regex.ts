import { LRUCache } from 'lru-cache'
import { BrineError } from '../../base/errors/brine-error.ts'
import { CONTROL_ESCAPES, FLAG_LETTERS, RegexFlag, type Translation, translateRegex } from './regex-syntax.ts'
import { withRegexTimeLimit } from './regex-time-limit.ts'

export { RegexFlag, withRegexTimeLimit }

/** A match that cannot take more steps than this ends within milliseconds, so it runs without the timer. */
const UNTIMED_STEPS = 5e6

const compiled = new LRUCache<string, Regex>({ max: 500 })

/** Python's `re.compile`. Throws a BrineError, which never quotes the pattern, if that is not valid. */
export function compileRegex(pattern: string, flags = 0): Regex {
  const key = `${flags}:${pattern}`
  let regex = compiled.get(key)
  if (regex === undefined) {
    regex = new Regex(pattern, flags)
    compiled.set(key, regex)
  }
  return regex
}

/** The number of a flag such as `MULTILINE` or `M`, in either case. */
export function regexFlagNamed(name: string): number | undefined {
  const upper = name.toUpperCase()
  return [...Object.entries(RegexFlag), ...FLAG_LETTERS].find(([known]) => known.toUpperCase() === upper)?.[1]
}

/** Python's `re.escape`. */
export function escapeRegex(text: string): string {
  return text.replace(/[()[\]{}?*+\-|^$\\.&~# \t-\r]/g, '\\$&')
}

class Match {
  /** `start` and `end` are UTF-16 offsets, fit for `slice`. */
  readonly start: number
  readonly end: number
  readonly text: string
  /** From group 1 on; null where a group took no part. */
  readonly groups: (string | null)[]

  constructor(found: RegExpExecArray, { groups }: Translation) {
    this.text = found[0]
    this.start = found.index
    this.end = found.index + found[0].length
    this.groups = groups.slice(1).map((group) => found[group] ?? null)
  }
}

type Replacer = (match: Match) => string
type Anchoring = 'search' | 'match' | 'fullmatch'

export class Regex {
  readonly #translation: Translation
  readonly #variants = new Map<string, RegExp>()

  constructor(
    readonly pattern: string,
    readonly flags: number,
  ) {
    this.#translation = translateRegex(pattern, flags, true)
  }

  search(text: string): Match | undefined {
    return this.#find('search', text, 1)[0]
  }

  match(text: string): Match | undefined {
    return this.#find('match', text, 1)[0]
  }

  fullmatch(text: string): Match | undefined {
    return this.#find('fullmatch', text, 1)[0]
  }

  test(text: string): boolean {
    return this.search(text) !== undefined
  }

  /** As in Python, a `count` of 0 means all. */
  finditer(text: string, count = 0): Match[] {
    return this.#find('search', text, count || Number.POSITIVE_INFINITY)
  }

  sub(replacement: string | Replacer, text: string, count = 0): string {
    return this.subn(replacement, text, count).text
  }

  /** Python's `Match.expand`, for one template. */
  expander(template: string): Replacer {
    const { groups, names } = this.#translation
    return parseReplacement(template, groups.length - 1, names)
  }

  subn(replacement: string | Replacer, text: string, count = 0): { text: string; count: number } {
    const replace = typeof replacement === 'string' ? this.expander(replacement) : replacement
    const matches = this.finditer(text, count)
    let result = ''
    let position = 0
    for (const match of matches) {
      result += text.slice(position, match.start) + replace(match)
      position = match.end
    }
    return { text: result + text.slice(position), count: matches.length }
  }

  #find(anchoring: Anchoring, text: string, most: number): Match[] {
    const regExp = this.#variant(anchoring, !/[\u0080-\uffff]/.test(text))
    const work = (): Match[] => {
      const matches: Match[] = []
      regExp.lastIndex = 0
      while (matches.length < most) {
        const found = regExp.exec(text)
        if (found === null) break
        // V8 can find an empty match between the halves of a surrogate pair.
        if (!isAstralAt(text, found.index - 1)) matches.push(new Match(found, this.#translation))
        if (found[0] === '') regExp.lastIndex += isAstralAt(text, found.index) ? 2 : 1
      }
      return matches
    }
    const { choices, repeats } = this.#translation
    const steps = choices * (text.length + 2) ** (repeats + (anchoring === 'search' ? 1 : 0))
    return steps <= UNTIMED_STEPS ? work() : withRegexTimeLimit(work)
  }

  #variant(anchoring: Anchoring, asciiText: boolean): RegExp {
    const key = `${anchoring}${asciiText}`
    let regExp = this.#variants.get(key)
    if (regExp === undefined) {
      const { source, flags } = asciiText ? this.#translation : translateRegex(this.pattern, this.flags, false)
      const anchored = anchoring === 'fullmatch' ? `(?:${source})$` : source
      regExp = new RegExp(anchored, flags + (anchoring === 'search' ? 'g' : 'y'))
      this.#variants.set(key, regExp)
    }
    return regExp
  }
}

function isAstralAt(text: string, index: number): boolean {
  return (text.codePointAt(index) ?? 0) > 0xffff
}

const REPLACEMENT_PART = /\\(?:g<([^>]*)>|(0[0-7]{0,2}|[0-7]{3})|(\d\d?)|(.|$))|[^\\]+/gs

function parseReplacement(template: string, groupCount: number, names: ReadonlyMap<string, number>): Replacer {
  const parts = Array.from(template.matchAll(REPLACEMENT_PART), ([whole, name, octal, digits, char]) => {
    if (octal !== undefined) return String.fromCharCode(Number.parseInt(octal, 8))
    if (char !== undefined) return replacementEscape(char)
    const reference = name ?? digits
    if (reference === undefined) return whole
    const group = /^\d+$/.test(reference) ? Number(reference) : names.get(reference)
    if (group === undefined) throw badReplacement('unknown group name')
    if (group > groupCount) throw badReplacement(`invalid group reference ${group}`)
    return group
  })
  return ({ text, groups }) => {
    const texts = [text, ...groups]
    return parts.map((part) => (typeof part === 'string' ? part : (texts[part] ?? ''))).join('')
  }
}

function replacementEscape(char: string): string {
  const control = CONTROL_ESCAPES.get(char)
  if (control === undefined && /^[a-zA-Z]?$/.test(char)) throw badReplacement(`bad escape \\${char}`)
  return control ?? `\\${char}`
}

function badReplacement(reason: string): BrineError {
  return new BrineError('invalid', `bad replacement for a regular expression: ${reason}`)
}
