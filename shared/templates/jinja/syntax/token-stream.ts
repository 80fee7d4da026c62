import type { Token, TokenType } from './lexer.ts'
import type { SourceText } from './source-text.ts'

const MAX_PARSE_DEPTH = 150

const DESCRIPTIONS: Readonly<Record<TokenType, string>> = {
  data: 'template data / text',
  variableStart: 'begin of print statement',
  variableEnd: 'end of print statement',
  blockStart: 'begin of statement block',
  blockEnd: 'end of statement block',
  name: 'name',
  string: 'string',
  integer: 'integer',
  float: 'float',
  operator: 'operator',
  end: 'end of template',
}

export class TokenStream {
  current: Token
  readonly #end: Token
  #index = 0
  #depth = 0

  constructor(
    readonly source: SourceText,
    private readonly tokens: readonly Token[],
  ) {
    this.#end = { type: 'end', text: '', at: tokens.at(-1)?.at ?? 0 }
    this.current = tokens[0] ?? this.#end
  }

  next(): Token {
    const token = this.current
    this.current = this.tokens[++this.#index] ?? this.#end
    return token
  }

  isType(type: TokenType): boolean {
    return this.current.type === type
  }

  /** Whether the token is this keyword or operator. */
  is(word: string, token = this.current): boolean {
    return token.text === word && (token.type === 'name' || token.type === 'operator')
  }

  isFollowedBy(word: string): boolean {
    return this.is(word, this.tokens[this.#index + 1] ?? this.#end)
  }

  skip(word: string): boolean {
    if (!this.is(word)) return false
    this.next()
    return true
  }

  /** Takes the token if it is one of these keywords or operators. */
  takeOneOf<Word extends string>(words: readonly Word[]): Word | undefined {
    const { type, text } = this.current
    const word = type === 'name' || type === 'operator' ? words[words.indexOf(text as Word)] : undefined
    if (word !== undefined) this.next()
    return word
  }

  expect(word: string): Token {
    return this.is(word) ? this.next() : this.#failExpecting(word)
  }

  expectType(type: TokenType): Token {
    return this.isType(type) ? this.next() : this.#failExpecting(DESCRIPTIONS[type])
  }

  /** Bounds the parser's recursion, which follows the template's nesting. */
  nested<T>(parse: () => T): T {
    if (++this.#depth > MAX_PARSE_DEPTH) {
      const reason = `the template nests deeper than the limit of ${MAX_PARSE_DEPTH} levels`
      throw this.source.errorAt(this.current.at, reason, 'limit')
    }
    const result = parse()
    this.#depth--
    return result
  }

  describeCurrent(): string {
    const { type, text } = this.current
    return type === 'name' || type === 'operator' ? text : DESCRIPTIONS[type]
  }

  fail(reason: string, at = this.current.at): never {
    throw this.source.errorAt(at, reason)
  }

  #failExpecting(expected: string): never {
    if (this.isType('end')) this.fail(`unexpected end of template, expected '${expected}'.`)
    return this.fail(`expected token '${expected}', got '${this.describeCurrent()}'`)
  }
}
