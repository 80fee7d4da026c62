import { BrineError } from '../../base/errors/brine-error.ts'

/** The numbers are Python's, because trees pass them as such. */
export const RegexFlag = { IGNORECASE: 2, LOCALE: 4, MULTILINE: 8, DOTALL: 16, UNICODE: 32, VERBOSE: 64, ASCII: 256 }

export const FLAG_LETTERS: ReadonlyMap<string, number> = new Map([
  ['i', RegexFlag.IGNORECASE],
  ['L', RegexFlag.LOCALE],
  ['m', RegexFlag.MULTILINE],
  ['s', RegexFlag.DOTALL],
  ['u', RegexFlag.UNICODE],
  ['x', RegexFlag.VERBOSE],
  ['a', RegexFlag.ASCII],
])

/** What Python's `str.isspace` and `\s` accept, as the members of a character class. */
export const WHITESPACE = '\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000'

export const CONTROL_ESCAPES: ReadonlyMap<string, string> = new Map(
  Object.entries({ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v', '\\': '\\' }),
)

export interface Translation {
  readonly source: string
  readonly flags: string
  /** The RegExp's group for each of Python's, from 0. They differ because atomic groups need captures of their own. */
  readonly groups: readonly number[]
  readonly names: ReadonlyMap<string, number>
  /** A search of n characters takes at most about `choices * n ** (repeats + 1)` steps. */
  readonly repeats: number
  readonly choices: number
}

const MAX_GROUP_DEPTH = 100

/** One character that stands for itself, inside or outside a class. */
export function literal(char: string): string {
  return /\w/.test(char) ? char : `\\u{${char.codePointAt(0)?.toString(16)}}`
}

/** `asciiText` promises a subject of ASCII alone, which spares V8 the slow work of compiling Unicode classes. */
export function translateRegex(pattern: string, flags: number, asciiText: boolean): Translation {
  return new Translator(pattern, flags, asciiText).translate()
}

class Translator {
  #position = 0
  #depth = 0
  #captures = 0
  #atomics = 0
  #repeats = 0
  #choices = 1
  readonly #groups = [0]
  readonly #open = new Set<number>()
  readonly #names = new Map<string, number>()
  /** A RegExp ignores case everywhere or nowhere, so a pattern that switches has both cases spelled out. */
  readonly #spellsCases: boolean

  constructor(
    private readonly pattern: string,
    private flags: number,
    private readonly asciiText: boolean,
  ) {
    this.#spellsCases = /\(\?[a-zL-]*i[a-zL-]*:/.test(pattern)
  }

  translate(): Translation {
    for (;;) {
      this.#skipIgnored()
      const letters = this.#take(/\(\?([aiLmsux]+)\)/y)?.[1]
      if (letters === undefined) break
      this.flags |= flagsOf(letters)
    }
    const source = this.#alternatives()
    if (this.#position < this.pattern.length) this.#fail('unbalanced parenthesis')
    const flags = this.#has(RegexFlag.IGNORECASE) && !this.#spellsCases ? 'isu' : 'su'
    return { source, flags, groups: this.#groups, names: this.#names, repeats: this.#repeats, choices: this.#choices }
  }

  #alternatives(): string {
    const branches = [this.#sequence()]
    while (this.#take(/\|/y)) branches.push(this.#sequence())
    this.#choices *= branches.length
    return branches.join('|')
  }

  #sequence(): string {
    let source = ''
    for (this.#skipIgnored(); !'|)'.includes(this.pattern[this.#position] ?? ')'); this.#skipIgnored())
      source += this.#term()
    return source
  }

  #term(): string {
    if (this.#quantifier() !== undefined) this.#fail('nothing to repeat')
    const before = { captures: this.#captures, repeats: this.#repeats, choices: this.#choices }
    const start = this.#position
    const atom = this.#atom()
    const isAnchor = /^(?:[$^]|\\[AZbB])$/.test(this.pattern.slice(start, this.#position))
    this.#skipIgnored()
    const quantifier = this.#quantifier()
    if (quantifier === undefined) return atom
    if (isAnchor) this.#fail('nothing to repeat')
    if (quantifier === '?') this.#choices *= 2
    else if (this.#repeats > before.repeats || this.#choices > before.choices) this.#repeats = Number.POSITIVE_INFINITY
    else this.#repeats++
    const mode = this.#take(/[?+]/y)?.[0] ?? ''
    if (this.#quantifier() !== undefined) this.#fail('multiple repeat')
    if (mode !== '+') return `(?:${atom})${quantifier}${mode}`
    this.#captures++
    for (const [index, group] of this.#groups.entries()) if (group > before.captures) this.#groups[index] = group + 1
    return this.#atomic(`(?:${atom})${quantifier}`)
  }

  #quantifier(): string | undefined {
    const found = this.#take(/[*+?]|\{(?:\d+|(\d*),(\d*))\}/y)
    if (found?.[1] === undefined) return found?.[0]
    if (found[2] && Number(found[1]) > Number(found[2])) this.#fail('min repeat greater than max repeat')
    return `{${found[1] || 0},${found[2]}}`
  }

  #atomic(source: string): string {
    const name = `a${this.#atomics++}`
    return `(?=(?<${name}>${source}))\\k<${name}>`
  }

  #atom(): string {
    const char = this.#next('unexpected end of pattern')
    if (char === '(') return this.#group()
    if (char === '[') return this.#characterClass()
    if (char === '\\') return this.#escape()
    if (char === '.') return this.#has(RegexFlag.DOTALL) ? '.' : '[^\\n]'
    if (char === '^') return this.#has(RegexFlag.MULTILINE) ? '(?<=^|\\n)' : '^'
    if (char === '$') return this.#has(RegexFlag.MULTILINE) ? '(?=\\n|$)' : '(?=\\n?$)'
    return this.#character(char)
  }

  #character(char: string): string {
    return this.#spellsCases ? `[${this.#range(char, char)}]` : literal(char)
  }

  #range(low: string, high: string): string {
    const ranges = [[low, high]]
    if (this.#spellsCases && this.#has(RegexFlag.IGNORECASE))
      ranges.push([low.toLowerCase(), high.toLowerCase()], [low.toUpperCase(), high.toUpperCase()])
    return ranges.map(([from = '', to = '']) => (from <= to ? `${literal(from)}-${literal(to)}` : '')).join('')
  }

  #group(): string {
    if (!this.#take(/\?/y)) return this.#capture(undefined)
    const plain = this.#take(/[:=!]|<[=!]/y)?.[0]
    if (plain !== undefined) return `(?${plain}${this.#groupBody()})`
    const named = this.#take(/P<([\p{L}_][\p{L}\p{N}_]*)>/uy)?.[1]
    if (named !== undefined) return this.#capture(named)
    const referred = this.#take(/P=([^)]*)\)/y)?.[1]
    if (referred !== undefined) return this.#reference(this.#names.get(referred) ?? this.#fail('unknown group name'))
    if (this.#take(/>/y)) {
      this.#captures++
      return this.#atomic(this.#groupBody())
    }
    const scoped = this.#take(/([aiLmsux]*)(?:-([imsx]+))?:/y)
    if (scoped !== undefined) return this.#withFlags(flagsOf(scoped[1] ?? ''), flagsOf(scoped[2] ?? ''))
    if (this.#take(/\(/y)) throw unsupported('conditional groups, (?(1)a|b),')
    if (this.#take(/[aiLmsux]+\)/y)) this.#fail('global flags not at the start of the expression')
    return this.#fail(this.#take(/P</y) ? 'bad character in group name' : 'unknown extension')
  }

  #withFlags(on: number, off: number): string {
    const outer = this.flags
    this.flags = (outer | on) & ~off
    const body = this.#groupBody()
    this.flags = outer
    return `(?:${body})`
  }

  #capture(name: string | undefined): string {
    const number = this.#groups.push(++this.#captures) - 1
    if (name !== undefined) {
      if (this.#names.has(name)) this.#fail('redefinition of group name')
      this.#names.set(name, number)
    }
    this.#open.add(number)
    const body = this.#groupBody()
    this.#open.delete(number)
    return `(?<g${number}>${body})`
  }

  #groupBody(): string {
    if (++this.#depth > MAX_GROUP_DEPTH)
      throw new BrineError('limit', `a regular expression nests groups more than ${MAX_GROUP_DEPTH} deep`)
    const body = this.#alternatives()
    if (!this.#take(/\)/y)) this.#fail('missing ), unterminated subpattern')
    this.#depth--
    return body
  }

  #reference(number: number): string {
    if (number >= this.#groups.length) this.#fail(`invalid group reference ${number}`)
    if (this.#open.has(number)) this.#fail('cannot refer to an open group')
    this.#repeats++
    return `\\k<g${number}>`
  }

  #escape(): string {
    const letter = this.#take(/[AZbBdDsSwW]/y)?.[0]
    if (letter === 'A') return '^'
    if (letter === 'Z') return '$'
    if (letter === 'b' || letter === 'B') return this.#boundary(letter)
    if (letter !== undefined) return `[${letter < 'a' ? '^' : ''}${this.#category(letter)}]`
    const group = this.#take(/(?![0-7]{3})[1-9]\d?/y)?.[0]
    return group === undefined ? this.#character(this.#escapedCharacter()) : this.#reference(Number(group))
  }

  #boundary(letter: string): string {
    if (this.asciiText || this.#has(RegexFlag.ASCII)) return `\\${letter}`
    const word = `[${this.#category('w')}]`
    return `(?${letter === 'b' ? '=' : '!'}(?<=${word})(?!${word})|(?<!${word})(?=${word}))`
  }

  #category(letter: string): string {
    const ascii = this.#has(RegexFlag.ASCII)
    if ('sS'.includes(letter)) return ascii ? '\\t-\\r ' : WHITESPACE
    if (ascii || this.asciiText) return `\\${letter.toLowerCase()}`
    return 'dD'.includes(letter) ? '\\p{Nd}' : '\\p{L}\\p{N}_'
  }

  #escapedCharacter(): string {
    const hex = this.#take(/x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}/y)?.[0]
    if (hex !== undefined) return String.fromCodePoint(Number.parseInt(hex.slice(1), 16))
    const octal = this.#take(/[0-7]{1,3}/y)?.[0]
    if (octal !== undefined) return String.fromCodePoint(Number.parseInt(octal, 8))
    const char = this.#next('bad escape (end of pattern)')
    if (char === 'N') throw unsupported('named characters, \\N{...},')
    return CONTROL_ESCAPES.get(char) ?? (/[a-zA-Z\d]/.test(char) ? this.#fail(`bad escape \\${char}`) : char)
  }

  #characterClass(): string {
    const negated = this.#take(/\^/y) !== undefined
    let members = ''
    /** `\W` and its kind cannot be written as members of a class. */
    let complements = ''
    do {
      const letter = this.#take(/\\([dDsSwW])/y)?.[1]
      if (letter === undefined) members += this.#classRange()
      else if (this.#take(/-(?!\]|$)/y)) this.#fail('bad character range')
      else if (letter < 'a') complements += `|[^${this.#category(letter)}]`
      else members += this.#category(letter)
    } while (!this.#take(/\]/y))
    if (complements === '') return `[${negated ? '^' : ''}${members}]`
    return `(?${negated ? '!' : '='}[${members}]${complements}).`
  }

  #classRange(): string {
    const low = this.#classCharacter()
    if (!this.#take(/-(?!\])/y)) return this.#range(low, low)
    const high = this.#take(/\\[dDsSwW]/y) ? '' : this.#classCharacter()
    if ((low.codePointAt(0) ?? 0) > (high.codePointAt(0) ?? -1)) this.#fail('bad character range')
    return this.#range(low, high)
  }

  #classCharacter(): string {
    const char = this.#next('unterminated character set')
    return char === '\\' ? this.#escapedCharacter() : char
  }

  #skipIgnored(): void {
    this.#take(this.#has(RegexFlag.VERBOSE) ? /(?:[\t-\r ]|#[^\n]*|\(\?#[^)]*\))+/y : /(?:\(\?#[^)]*\))+/y)
  }

  #has(flag: number): boolean {
    return (this.flags & flag) !== 0
  }

  #next(complaint: string): string {
    return this.#take(/./suy)?.[0] ?? this.#fail(complaint)
  }

  #take(sticky: RegExp): RegExpExecArray | undefined {
    sticky.lastIndex = this.#position
    const found = sticky.exec(this.pattern)
    if (found !== null) this.#position = sticky.lastIndex
    return found ?? undefined
  }

  #fail(reason: string): never {
    throw new BrineError('invalid', `bad regular expression: ${reason} near position ${this.#position}`)
  }
}

function flagsOf(letters: string): number {
  return [...letters].reduce((flags, letter) => flags | (FLAG_LETTERS.get(letter) ?? 0), 0)
}

function unsupported(feature: string): BrineError {
  return new BrineError('unsupported', `Brine does not support ${feature} in regular expressions`)
}
