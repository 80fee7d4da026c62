import { CONTROL_ESCAPES } from '../../../data/python/regex-syntax.ts'
import { strip } from '../../../data/python/text.ts'
import { repr } from '../../../data/values/repr.ts'
import type { Delimiters, Opening } from './delimiters.ts'
import type { Syntax } from './options.ts'
import type { SourceText } from './source-text.ts'

export type TokenType =
  | 'data'
  | 'variableStart'
  | 'variableEnd'
  | 'blockStart'
  | 'blockEnd'
  | 'name'
  | 'string'
  | 'integer'
  | 'float'
  | 'operator'
  | 'end'

export interface Token {
  readonly type: TokenType
  /** For a string, its value; otherwise the text as written. */
  readonly text: string
  readonly at: number
}

const NAME = /[A-Za-z_\x80-\uffff][\w\x80-\uffff]*/y
const FLOAT = /(?<!\.)\d+(?:_\d+)*(?:(?:\.\d+(?:_\d+)*)?e[+-]?\d+(?:_\d+)*|\.\d+(?:_\d+)*)/iy
const INTEGER = /0b(?:_?[01])+|0o(?:_?[0-7])+|0x(?:_?[\da-f])+|[1-9](?:_?\d)*|0(?:_?0)*/iy
const STRING = /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"/sy
const OPERATOR = /\/\/|\*\*|[=!<>]=|[-+*/%~[\](){}<>=.:|,;]/y
const SPACE = /\s/y
const STRING_ESCAPE = /\\(?:([0-7]{1,3})|(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|(.))/gs
const CLOSERS = new Map(Object.entries({ '(': ')', '[': ']', '{': '}' }))

export function tokenize(source: SourceText, syntax: Syntax, delimiters: Delimiters): Token[] {
  return new Lexer(source, syntax, delimiters).run()
}

class Lexer {
  readonly #tokens: Token[] = []
  readonly #text: string
  /** The brackets still to close. A tag cannot end inside them, which lets `{{ {'a': {}} }}` work. */
  readonly #unclosed: string[] = []
  #position = 0

  constructor(
    private readonly source: SourceText,
    private readonly syntax: Syntax,
    private readonly delimiters: Delimiters,
  ) {
    this.#text = source.text
  }

  run(): Token[] {
    const { opening, openings } = this.delimiters
    for (let found = this.#find(opening); found !== null; found = this.#find(opening)) {
      let group = 1
      while (found[group] === undefined) group++
      const kind = openings[group - 1] ?? 'raw'
      this.#dataBefore(found, found[group], kind !== 'variable')
      this.#construct(kind, found.index)
    }
    this.#data(this.#text.slice(this.#position))
    return this.#tokens
  }

  #construct(kind: Opening, at: number): void {
    const { delimiters } = this
    if (kind === 'variable') this.#tag('variableStart', at, 'variableEnd', delimiters.variableEnd)
    else if (kind === 'block') this.#tag('blockStart', at, 'blockEnd', delimiters.blockEnd)
    else if (kind === 'lineStatement') this.#tag('blockStart', at, 'blockEnd', delimiters.lineStatementEnd)
    else if (kind === 'lineComment') this.#take(/[^\n]*/y)
    else if (kind === 'comment') {
      const end = this.#find(delimiters.commentEnd) ?? this.#fail(at, 'Missing end of comment tag')
      this.#position = end.index + end[0].length
    } else {
      const end = this.#find(delimiters.rawEnd) ?? this.#fail(at, 'Missing end of raw directive')
      this.#dataBefore(end, end[1], true)
    }
  }

  /** Emits the text up to a tag, less what the tag's sign or lstrip_blocks removes, and moves past the tag. */
  #dataBefore(tag: RegExpExecArray, sign: string | undefined, isBlock: boolean): void {
    let text = this.#text.slice(this.#position, tag.index)
    if (sign === '-') text = strip(text, 'right')
    else if (sign !== '+' && isBlock && this.syntax.lstripBlocks) {
      const lineStart = text.lastIndexOf('\n') + 1
      const startsLine = lineStart > 0 || this.#position === 0 || this.#text[this.#position - 1] === '\n'
      if (startsLine && strip(text.slice(lineStart)) === '') text = text.slice(0, lineStart)
    }
    this.#data(text)
    this.#position = tag.index + tag[0].length
  }

  #data(text: string): void {
    if (text !== '') this.#tokens.push({ type: 'data', text: this.#withNewlines(text), at: this.#position })
  }

  #withNewlines(text: string): string {
    const { newlineSequence } = this.syntax
    return newlineSequence === '\n' ? text : text.replaceAll('\n', newlineSequence)
  }

  #tag(startType: TokenType, start: number, endType: TokenType, end: RegExp): void {
    this.#tokens.push({ type: startType, text: '', at: start })
    for (;;) {
      const at = this.#position
      if (this.#unclosed.length === 0 && this.#take(end) !== undefined) {
        this.#tokens.push({ type: endType, text: '', at })
        return
      }
      const char = this.#text[at]
      if (char === undefined) return
      if (char === ' ' || char === '\n') this.#position++
      else if ((char > ' ' && char <= '~') || this.#take(SPACE) === undefined) this.#tokens.push(this.#token(char, at))
    }
  }

  #token(char: string, at: number): Token {
    if (char === '"' || char === "'") {
      const quoted = this.#take(STRING) ?? this.#fail(at, 'unterminated string')
      return { type: 'string', text: this.#unescape(this.#withNewlines(quoted.slice(1, -1)), at), at }
    }
    if (char >= '0' && char <= '9') {
      const float = this.#take(FLOAT)
      return { type: float === undefined ? 'integer' : 'float', text: float ?? this.#take(INTEGER) ?? '', at }
    }
    const name = this.#take(NAME)
    if (name !== undefined) return { type: 'name', text: /\W/.test(name) ? this.#unicodeName(name, at) : name, at }
    const operator = this.#take(OPERATOR) ?? this.#fail(at, `unexpected char ${repr(char)}`)
    this.#balance(operator, at)
    return { type: 'operator', text: operator, at }
  }

  #unicodeName(candidate: string, at: number): string {
    const name = /^[\p{XID_Start}_]\p{XID_Continue}*/u.exec(candidate)?.[0]
    if (name === undefined) this.#fail(at, `unexpected char ${repr([...candidate][0] ?? '')}`)
    this.#position = at + name.length
    return name
  }

  #balance(operator: string, at: number): void {
    const closer = CLOSERS.get(operator)
    if (closer !== undefined) this.#unclosed.push(closer)
    else if (')]}'.includes(operator)) {
      const expected = this.#unclosed.pop()
      if (expected !== operator) this.#fail(at, `unexpected '${operator}'${expected ? `, expected '${expected}'` : ''}`)
    }
  }

  #unescape(body: string, at: number): string {
    if (!body.includes('\\')) return body
    return body.replace(STRING_ESCAPE, (whole, octal?: string, hex?: string, char = '') => {
      if (octal !== undefined) return String.fromCharCode(Number.parseInt(octal, 8))
      if (hex !== undefined) return String.fromCodePoint(Number.parseInt(hex.slice(1), 16))
      if (char === 'N') throw this.source.errorAt(at, 'Brine does not support \\N{...} escapes', 'unsupported')
      if ('xuU'.includes(char)) this.#fail(at, `truncated \\${char} escape`)
      if (char === '\n') return ''
      return char === '"' || char === "'" ? char : (CONTROL_ESCAPES.get(char) ?? whole)
    })
  }

  #find(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#position
    return pattern.exec(this.#text)
  }

  #take(sticky: RegExp): string | undefined {
    const start = this.#position
    sticky.lastIndex = start
    if (!sticky.test(this.#text)) return undefined
    this.#position = sticky.lastIndex
    return this.#text.slice(start, this.#position)
  }

  #fail(at: number, reason: string): never {
    throw this.source.errorAt(at, reason)
  }
}
