import { CST } from 'yaml'
import { DocumentError } from '../../base/errors/document-error.ts'
import { readBlockScalar } from './block-scalar.ts'
import { LibyamlLexer } from './lexer.ts'
import { type SimpleLine, simpleLineAt } from './simple-line.ts'

type Indicator = '-' | '?' | ':' | ',' | '[' | ']' | '{' | '}' | '---' | '...'
export type TokenKind = Indicator | 'plain' | 'text' | 'anchor' | 'alias' | 'tag' | 'end'

export interface Token {
  /** `text` is a quoted or block scalar, which is never read as another type. */
  readonly kind: TokenKind
  /** A scalar's text with folds and escapes resolved, or the name of an anchor, alias or tag. */
  readonly value: string
  readonly offset: number
  readonly column: number
  readonly startsLine: boolean
  /** Whether the node that starts here is followed on the same line by a colon. */
  startsKey: boolean
}

/** The tokens that carry meaning, without spaces and comments. The last is always `end`. */
export function tokenize(text: string): Token[] {
  return new Tokenizer(text).run()
}

class Tokenizer {
  readonly #lexer = new LibyamlLexer((offset) => this.#takeSimpleLines(offset))
  readonly #tokens: Token[] = []
  #offset = 0
  #lineStart = 0
  #atLineStart = true
  /** Where the node that might turn out to be a key began: at the present level of brackets, and at those outside it. */
  #possibleKey: Token | undefined
  readonly #outerKeys: (Token | undefined)[] = []
  #blockHeader: { source: string; token: Token } | undefined

  constructor(readonly text: string) {}

  run(): Token[] {
    let scalarFollows = false
    for (const source of this.#lexer.lex(this.text)) {
      if (scalarFollows) {
        scalarFollows = false
        this.#scalar(source)
      } else if (source === CST.SCALAR) {
        scalarFollows = true
        continue
      } else if (source === CST.DOCUMENT || source === CST.FLOW_END) {
        continue
      } else {
        this.#other(source)
      }
      this.#offset += source.length
    }
    this.#atLineStart = true
    this.#add('end')
    return this.#tokens
  }

  /** A short cut past the lexer, whose generators cost several times as much as all the rest of loading. */
  #takeSimpleLines(offset: number): number {
    if (offset !== this.#lineStart || this.#outerKeys.length > 0) return offset
    for (let line = simpleLineAt(this.text, offset); line; line = simpleLineAt(this.text, this.#offset))
      this.#simpleLine(line)
    return this.#offset
  }

  #simpleLine({ indent, dash, key, value, flow, length }: SimpleLine): void {
    const end = this.#offset + length
    this.#offset += indent
    if (dash !== '') this.#indicator('-')
    this.#offset += dash.length
    if (key !== undefined) {
      this.#addNode('plain', key)
      this.#offset += key.length
      this.#indicator(':')
    }
    if (value !== undefined) {
      this.#offset = end - 1 - value.length
      if (flow !== undefined) for (const token of flow) this.#flowToken(token)
      else if (value[0] === '"' || value[0] === "'") this.#add('text', value.slice(1, -1))
      else this.#add('plain', value)
    }
    this.#offset = end
    this.#startLine(end)
  }

  #flowToken(source: string): void {
    const first = source.charAt(0)
    if (first === '"' || first === "'") this.#addNode('text', source.slice(1, -1))
    else if ('[]{},:'.includes(first)) this.#indicator(first as Indicator)
    else if (first !== ' ') this.#addNode('plain', source)
    this.#offset += source.length
  }

  #other(source: string): void {
    const first = source.charAt(0)
    switch (first) {
      case ' ':
      case '\t':
      case '#':
      case '%':
        break
      case '\n':
        this.#startLine(this.#offset + 1)
        break
      case '"':
      case "'":
        this.#addNode('text', unquote(source, this.#offset))
        this.#passLines(source)
        break
      case '&':
      case '*':
        if (!/^.[\w-]+$/.test(source) || /[^\s?:,\]}%@`]/.test(this.text.charAt(this.#offset + source.length)))
          throw new DocumentError(`a value that starts with '${first}' must be quoted`, this.#offset)
        this.#addNode(first === '&' ? 'anchor' : 'alias', source.slice(1))
        break
      case '!':
        this.#addNode('tag', source)
        break
      case '|':
      case '>':
        this.#blockHeader = { source, token: this.#add('text') }
        break
      default:
        this.#indicator(source as Indicator)
    }
  }

  #indicator(kind: Indicator): void {
    if (kind === '[' || kind === '{') {
      this.#addNode(kind, '')
      this.#outerKeys.push(this.#possibleKey)
      this.#possibleKey = undefined
      return
    }
    const token = this.#add(kind)
    const key = kind === ':' ? this.#possibleKey : undefined
    this.#possibleKey = kind === ']' || kind === '}' ? this.#outerKeys.pop() : undefined
    const keyed = key !== undefined && key.offset >= this.#lineStart
    if (keyed) key.startsKey = true
    if (this.#outerKeys.length === 0 && (kind === ':' || kind === '-' || kind === '?'))
      this.#lexer.blockColumn = keyed ? key.column : token.column
  }

  #scalar(source: string): void {
    if (this.#blockHeader !== undefined) {
      const { source: header, token } = this.#blockHeader
      const value = readBlockScalar(header, source, this.#lexer.blockColumn, token.offset)
      this.#tokens[this.#tokens.length - 1] = { ...token, value }
      this.#blockHeader = undefined
      this.#startLine(this.#offset + source.length)
      return
    }
    const first = source.charAt(0)
    if (first === '%' || first === '@' || first === '`' || first === ',')
      throw new DocumentError(`a value that starts with '${first}' must be quoted`, this.#offset)
    const folded = source.includes('\n')
    this.#addNode('plain', folded ? resolve('scalar', source, this.#offset) : source)
    if (folded) this.#passLines(source)
  }

  #addNode(kind: TokenKind, value: string): void {
    const token = this.#add(kind, value)
    this.#possibleKey ??= token
  }

  #add(kind: TokenKind, value = ''): Token {
    const offset = this.#offset
    const startsLine = this.#atLineStart
    if (startsLine && kind !== 'end' && this.#outerKeys.length === 0) this.#refuseTabs()
    const token = { kind, value, offset, column: offset - this.#lineStart, startsLine, startsKey: false }
    this.#tokens.push(token)
    this.#atLineStart = false
    return token
  }

  #refuseTabs(): void {
    for (let at = this.#lineStart; at < this.#offset; at++)
      if (this.text[at] === '\t') throw new DocumentError('a tab cannot be used to indent', at)
  }

  #startLine(offset: number): void {
    this.#lineStart = offset
    this.#atLineStart = true
    this.#possibleKey = undefined
  }

  #passLines(source: string): void {
    const lastBreak = source.lastIndexOf('\n')
    if (lastBreak >= 0) this.#lineStart = this.#offset + lastBreak + 1
  }
}

function unquote(source: string, offset: number): string {
  if (/^(?:"[^"\\\n]*"|'[^'\n]*')$/.test(source)) return source.slice(1, -1)
  // At the end of the input, the package takes an escaped quote for the closing one.
  const unescaped = source.slice(1).replace(source[0] === '"' ? /\\./gs : /''/g, '')
  if (unescaped.at(-1) !== source[0]) throw new DocumentError('this quote is never closed', offset)
  if (source[0] === "'") return resolve('single-quoted-scalar', source, offset)
  return resolve('double-quoted-scalar', source.replace(ESCAPE, keepBlankLines), offset)
}

const ESCAPE = /\\(?:\n([ \t\n]*\n)|.)/gs

/** After an escaped line break each blank line is a line feed. The package would fold the first into a space. */
function keepBlankLines(written: string, blankLines: string | undefined): string {
  return blankLines === undefined ? written : `${blankLines.replace(/[ \t]*\n/g, '\\n')}\\\n`
}

/** The package's own messages quote the text, which may be secret. */
function resolve(type: Exclude<CST.FlowScalar['type'], 'alias'>, source: string, offset: number): string {
  return CST.resolveAsScalar({ type, source, offset, indent: 0 }, false, (at, code) => {
    if (code !== 'BAD_DQ_ESCAPE') throw new DocumentError('malformed text', offset)
    throw new DocumentError('unknown escape in double quotes; double the backslash, or use single quotes', at)
  }).value
}
