import type { BinaryOperator } from '../../../data/python/arithmetic.ts'
import type { ComparisonOperator } from '../../../data/python/methods/operators.ts'
import { float, int, type Value } from '../../../data/values/value.ts'
import type { Application, Arguments, Comparison, Expression } from './nodes.ts'
import type { TokenStream } from './token-stream.ts'

export const CONSTANTS: ReadonlyMap<string, Value> = new Map(
  Object.entries({ true: true, True: true, false: false, False: false, none: null, None: null }),
)

const NO_ARGUMENTS: Arguments = { positional: [], named: [] }
const COMPARISONS = ['==', '!=', '<', '<=', '>', '>=', 'in'] as const
const SIGNS = ['+', '-'] as const
const MAX_INTEGER_DIGITS = 4300

/** How tightly each operator binds. All associate to the left, even `**`, and `~` binds tighter than `+`. */
const PRECEDENCE = new Map(Object.entries({ '+': 1, '-': 1, '~': 2, '*': 3, '/': 3, '//': 3, '%': 3, '**': 4 }))

export class ExpressionParser {
  constructor(readonly tokens: TokenStream) {}

  expression(): Expression {
    return this.tokens.nested(() => this.#conditional())
  }

  /** An expression, or several with commas. Without `withConditional` a following `if` is left for the caller. */
  tuple(withConditional = true): Expression {
    const { tokens } = this
    const { at } = tokens.current
    const atEnd = (): boolean => tokens.isType('blockEnd') || tokens.isType('variableEnd') || tokens.is(')')
    if (atEnd()) tokens.fail(`Expected an expression, got '${tokens.describeCurrent()}'`)
    const first = withConditional ? this.expression() : this.#or()
    if (!tokens.is(',')) return first
    const items = [first]
    while (tokens.skip(',') && !atEnd()) items.push(withConditional ? this.expression() : this.#or())
    return { kind: 'tuple', at, items }
  }

  /** A filter's name and arguments, after its `|`. */
  filter(): Application {
    const { at } = this.tokens.current
    const name = this.#dottedName()
    return { at, name, args: this.tokens.is('(') ? this.#arguments() : NO_ARGUMENTS }
  }

  #conditional(): Expression {
    let node = this.#or()
    while (this.tokens.is('if')) {
      const { at } = this.tokens.next()
      const condition = this.#or()
      const alternative = this.tokens.skip('else') ? this.expression() : undefined
      node = { kind: 'conditional', at, condition, consequent: node, alternative }
    }
    return node
  }

  #or(): Expression {
    let left = this.#and()
    while (this.tokens.skip('or')) left = { kind: 'or', at: left.at, left, right: this.#and() }
    return left
  }

  #and(): Expression {
    let left = this.#not()
    while (this.tokens.skip('and')) left = { kind: 'and', at: left.at, left, right: this.#not() }
    return left
  }

  #not(): Expression {
    const { at } = this.tokens.current
    if (!this.tokens.skip('not')) return this.#comparison()
    return { kind: 'not', at, operand: this.tokens.nested(() => this.#not()) }
  }

  #comparison(): Expression {
    const first = this.#arithmetic(0)
    const rest: Comparison[] = []
    for (;;) {
      const { at } = this.tokens.current
      const operator = this.#comparisonOperator()
      if (operator === undefined) return rest.length === 0 ? first : { kind: 'compare', at: first.at, first, rest }
      rest.push({ at, operator, operand: this.#arithmetic(0) })
    }
  }

  #comparisonOperator(): ComparisonOperator | undefined {
    const { tokens } = this
    if (!tokens.is('not') || !tokens.isFollowedBy('in')) return tokens.takeOneOf(COMPARISONS)
    tokens.next()
    tokens.next()
    return 'not in'
  }

  #arithmetic(tighterThan: number): Expression {
    let left = this.#filters(this.#unary())
    for (;;) {
      const { type, text, at } = this.tokens.current
      const precedence = type === 'operator' ? (PRECEDENCE.get(text) ?? 0) : 0
      if (precedence <= tighterThan) return left
      if (text === '~') {
        const items = [left]
        while (this.tokens.skip('~')) items.push(this.#arithmetic(precedence))
        left = { kind: 'concat', at, items }
      } else {
        this.tokens.next()
        left = { kind: 'binary', at, operator: text as BinaryOperator, left, right: this.#arithmetic(precedence) }
      }
    }
  }

  #unary(): Expression {
    const { at } = this.tokens.current
    const operator = this.tokens.takeOneOf(SIGNS)
    if (operator === undefined) return this.#postfix(this.#primary())
    return { kind: 'unary', at, operator, operand: this.tokens.nested(() => this.#unary()) }
  }

  #primary(): Expression {
    const { tokens } = this
    const { type, text, at } = tokens.current
    if (type === 'name') {
      const value = CONSTANTS.get(tokens.next().text)
      return value === undefined ? { kind: 'name', at, name: text } : { kind: 'literal', at, value }
    }
    if (type === 'string') {
      let value = ''
      while (tokens.isType('string')) value += tokens.next().text
      return { kind: 'literal', at, value }
    }
    if (type === 'integer' || type === 'float') return this.#number()
    if (tokens.skip('[')) return { kind: 'list', at, items: this.#separated(']', () => this.expression()) }
    if (tokens.skip('{')) return { kind: 'dict', at, entries: this.#separated('}', () => this.#entry()) }
    if (!tokens.skip('(')) tokens.fail(`unexpected '${tokens.describeCurrent()}'`)
    const inner: Expression = tokens.is(')') ? { kind: 'tuple', at, items: [] } : this.tuple()
    tokens.expect(')')
    return inner
  }

  #number(): Expression {
    const { type, text, at } = this.tokens.next()
    const digits = text.replaceAll('_', '')
    if (digits.length > MAX_INTEGER_DIGITS)
      throw this.tokens.source.errorAt(at, `a number is past the limit of ${MAX_INTEGER_DIGITS} digits`, 'limit')
    return { kind: 'literal', at, value: type === 'float' ? float(Number(digits)) : int(BigInt(digits)) }
  }

  #entry(): [Expression, Expression] {
    const key = this.expression()
    this.tokens.expect(':')
    return [key, this.expression()]
  }

  /** Items up to and past `closer`, with an optional final comma. */
  #separated<T>(closer: string, parseItem: () => T): T[] {
    const items: T[] = []
    while (!this.tokens.skip(closer)) {
      if (items.length > 0) {
        this.tokens.expect(',')
        if (this.tokens.skip(closer)) break
      }
      items.push(parseItem())
    }
    return items
  }

  #postfix(start: Expression): Expression {
    const { tokens } = this
    let node = start
    while (tokens.isType('operator')) {
      if (tokens.skip('.')) node = this.#attribute(node)
      else if (tokens.is('[')) node = this.#subscript(node)
      else if (tokens.is('(')) node = { kind: 'call', at: node.at, callee: node, args: this.#arguments() }
      else break
    }
    return node
  }

  #attribute(object: Expression): Expression {
    const { type, text, at } = this.tokens.current
    if (type === 'integer') return { kind: 'item', at, object, key: this.#number(), keySource: text }
    if (type !== 'name') this.tokens.fail('expected name or number')
    return { kind: 'attribute', at, object, name: this.tokens.next().text }
  }

  #subscript(object: Expression): Expression {
    const { tokens } = this
    const { at } = tokens.next()
    const bound = (): Expression =>
      tokens.is(':') || tokens.is(']') ? { kind: 'literal', at, value: null } : this.expression()
    if (tokens.is(']')) tokens.fail("Expected an expression, got ']'")
    const first = bound()
    const items = [first]
    if (tokens.is(':')) {
      while (items.length < 3 && tokens.skip(':')) items.push(bound())
      tokens.expect(']')
      return { kind: 'slice', at, object, bounds: items }
    }
    while (tokens.skip(',')) items.push(this.expression())
    const keySource = tokens.source.text.slice(at + 1, tokens.expect(']').at)
    return { kind: 'item', at, object, key: items.length === 1 ? first : { kind: 'tuple', at, items }, keySource }
  }

  #filters(start: Expression): Expression {
    const { tokens } = this
    for (let node = start; ; ) {
      if (tokens.skip('|')) node = { kind: 'filter', operand: node, ...this.filter() }
      else if (tokens.skip('is')) node = this.#test(node)
      else if (tokens.is('(')) node = { kind: 'call', at: node.at, callee: node, args: this.#arguments() }
      else return node
    }
  }

  #test(operand: Expression): Expression {
    const negated = this.tokens.skip('not')
    const { at } = this.tokens.current
    const test: Expression = { kind: 'test', at, operand, name: this.#dottedName(), args: this.#testArguments() }
    return negated ? { kind: 'not', at, operand: test } : test
  }

  /** A test may take one argument without parentheses: `x is divisibleby 3`. */
  #testArguments(): Arguments {
    const { tokens } = this
    if (tokens.is('(')) return this.#arguments()
    if (tokens.is('is')) tokens.fail('You cannot chain multiple tests with is')
    const { type, text } = tokens.current
    const startsValue =
      type === 'name'
        ? text !== 'else' && text !== 'or' && text !== 'and'
        : type === 'string' || type === 'integer' || type === 'float' || tokens.is('[') || tokens.is('{')
    return startsValue ? { positional: [this.#postfix(this.#primary())], named: [] } : NO_ARGUMENTS
  }

  #dottedName(): string {
    let name = this.tokens.expectType('name').text
    while (this.tokens.skip('.')) name += `.${this.tokens.expectType('name').text}`
    return name
  }

  #arguments(): Arguments {
    const { tokens } = this
    const positional: Expression[] = []
    const named: [string, Expression][] = []
    let rest: Expression | undefined
    let keywords: Expression | undefined
    tokens.expect('(')
    this.#separated(')', () => {
      const { type, text, at } = tokens.current
      const isNamed = type === 'name' && tokens.isFollowedBy('=')
      const isMisplaced = !isNamed && !tokens.is('**') && (rest !== undefined || (named.length > 0 && !tokens.is('*')))
      if (keywords !== undefined || isMisplaced) tokens.fail('invalid syntax for function call expression')
      if (tokens.skip('*')) rest = this.expression()
      else if (tokens.skip('**')) keywords = this.expression()
      else if (!isNamed) positional.push(this.expression())
      else {
        if (named.some(([name]) => name === text)) tokens.fail(`keyword argument repeated: ${text}`, at)
        tokens.next()
        tokens.next()
        named.push([text, this.expression()])
      }
    })
    return { positional, named, rest, keywords }
  }
}
