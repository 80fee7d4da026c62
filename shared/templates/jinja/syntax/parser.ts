import { didYouMean } from '../../../base/errors/suggest.ts'
import type { Application, Body, Expression, Parameter, Statement, Target } from './nodes.ts'
import { CONSTANTS, ExpressionParser } from './parse-expression.ts'
import type { TokenStream } from './token-stream.ts'

interface OpenTag {
  readonly name: string
  readonly at: number
}

type TagParser = (parser: Parser, tag: OpenTag) => Statement

export function parseTemplate(tokens: TokenStream, dataFormats: readonly string[]): Body {
  return new Parser(tokens, dataFormats).statements(undefined, [])
}

class Parser extends ExpressionParser {
  constructor(
    tokens: TokenStream,
    private readonly dataFormats: readonly string[],
  ) {
    super(tokens)
  }

  /** Statements up to one of the tags `ends`, whose name is left as the current token. */
  statements(open: OpenTag | undefined, ends: readonly string[]): Body {
    const { tokens } = this
    const body: Statement[] = []
    const expectation = (): string =>
      open === undefined
        ? ''
        : ` Jinja was looking for the following tags: ${ends.map((end) => `'${end}'`).join(' or ')}.` +
          ` The innermost block that needs to be closed is '${open.name}'.`
    while (!tokens.isType('end')) {
      const { type, text, at } = tokens.next()
      if (type === 'data') body.push({ kind: 'data', at, text })
      else if (type === 'variableStart') {
        body.push({ kind: 'print', at, value: this.tuple() })
        tokens.expectType('variableEnd')
      } else if (tokens.isType('name') && ends.includes(tokens.current.text)) return body
      else body.push(this.#tag(expectation))
    }
    if (open !== undefined) tokens.fail(`Unexpected end of template.${expectation()}`, open.at)
    return body
  }

  #tag(expectation: () => string): Statement {
    const { tokens } = this
    if (!tokens.isType('name')) tokens.fail('tag name expected')
    const { text: name, at } = tokens.next()
    const parse = TAGS.get(name) ?? this.#dataTag(name)
    if (parse === undefined) {
      const hint = /^(?:end|els|elif)/.test(name) ? expectation() : didYouMean(name, TAGS.keys())
      return tokens.fail(`Encountered unknown tag '${name}'.${hint}`, at)
    }
    const statement = tokens.nested(() => parse(this, { name, at }))
    tokens.expectType('blockEnd')
    return statement
  }

  #dataTag(name: string): TagParser | undefined {
    const [, verb, format = ''] = /^(load|import)_(.+)/.exec(name) ?? []
    if (!this.dataFormats.includes(format)) return undefined
    const filter = `load_${format}`
    if (verb === 'import') return (parser, { at }) => ({ kind: 'importData', at, filter, ...parser.importClause() })
    return (parser, tag) => {
      parser.tokens.expect('as')
      return { kind: 'loadData', at: tag.at, filter, target: parser.target(), body: parser.body(tag, 'endload') }
    }
  }

  /** The end of the opening tag, and the statements up to one of `ends`. */
  section(open: OpenTag, ends: readonly string[]): Body {
    this.tokens.skip(':')
    this.tokens.expectType('blockEnd')
    return this.statements(open, ends)
  }

  /** The same, up to and past the closing tag's name. */
  body(open: OpenTag, end = `end${open.name}`): Body {
    const body = this.section(open, [end])
    this.tokens.next()
    return body
  }

  /** What is left of an `if` or `for` once its last section has stopped at `else` or the closing tag. */
  otherwise(open: OpenTag): Body {
    return this.tokens.next().text === 'else' ? this.body(open) : []
  }

  /** The comma-separated items that fill the rest of a tag. */
  listToTagEnd<T>(parseItem: () => T): T[] {
    const items: T[] = []
    while (!this.tokens.isType('blockEnd')) {
      if (items.length > 0) this.tokens.expect(',')
      items.push(parseItem())
    }
    return items
  }

  variableName(): string {
    const { text, at } = this.tokens.expectType('name')
    return CONSTANTS.has(text) ? this.tokens.fail(`can't assign to '${text}'`, at) : text
  }

  target(withFields = false): Target {
    const { tokens } = this
    const first = this.#singleTarget(withFields)
    if (!tokens.is(',')) return first
    const items = [first]
    while (tokens.skip(',') && !tokens.is(')') && !tokens.isType('blockEnd')) items.push(this.#singleTarget(withFields))
    return { kind: 'tuple', at: first.at, items }
  }

  #singleTarget(withFields: boolean): Target {
    const { tokens } = this
    const { at } = tokens.current
    if (tokens.skip('(')) {
      const inner = tokens.nested(() => this.target())
      tokens.expect(')')
      return inner
    }
    const name = this.variableName()
    if (!withFields || !tokens.skip('.')) return { kind: 'name', at, name }
    return { kind: 'field', at, namespace: name, name: tokens.expectType('name').text }
  }

  parameters(): Parameter[] {
    const { tokens } = this
    const parameters: Parameter[] = []
    tokens.expect('(')
    while (!tokens.skip(')')) {
      if (parameters.length > 0) tokens.expect(',')
      const { at } = tokens.current
      const name = this.variableName()
      const fallback = tokens.skip('=') ? this.expression() : undefined
      if (parameters.some((other) => other.name === name)) tokens.fail(`duplicate argument '${name}'`, at)
      if (fallback === undefined && parameters.at(-1)?.fallback !== undefined)
        tokens.fail('non-default argument follows default argument', at)
      parameters.push({ name, fallback })
    }
    return parameters
  }

  filterChain(): Application[] {
    const filters: Application[] = []
    while (this.tokens.skip('|')) filters.push(this.filter())
    return filters
  }

  /** True for `with context`, false for `without context`. */
  contextClause(): boolean | undefined {
    const { tokens } = this
    const word = tokens.isFollowedBy('context') ? tokens.takeOneOf(['with', 'without']) : undefined
    if (word === undefined) return undefined
    tokens.next()
    return word === 'with'
  }

  importClause(): { template: Expression; name: string; withContext: boolean } {
    const template = this.expression()
    this.tokens.expect('as')
    return { template, name: this.variableName(), withContext: this.contextClause() ?? false }
  }
}

function parseIf(parser: Parser, tag: OpenTag): Statement {
  const branches = []
  do branches.push({ condition: parser.tuple(false), body: parser.section(tag, ['elif', 'else', 'endif']) })
  while (parser.tokens.skip('elif'))
  return { kind: 'if', at: tag.at, branches, otherwise: parser.otherwise(tag) }
}

function parseFor(parser: Parser, tag: OpenTag): Statement {
  const target = parser.target()
  parser.tokens.expect('in')
  const iterable = parser.tuple(false)
  const condition = parser.tokens.skip('if') ? parser.expression() : undefined
  const recursive = parser.tokens.skip('recursive')
  const body = parser.section(tag, ['endfor', 'else'])
  return { kind: 'for', at: tag.at, target, iterable, condition, recursive, body, otherwise: parser.otherwise(tag) }
}

function parseSet(parser: Parser, tag: OpenTag): Statement {
  const target = parser.target(true)
  if (parser.tokens.skip('=')) return { kind: 'set', at: tag.at, target, value: parser.tuple() }
  if (parser.tokens.is('[')) parser.tokens.fail('set cannot assign to an item; use {% do x.update({key: value}) %}')
  return { kind: 'setBlock', at: tag.at, target, filters: parser.filterChain(), body: parser.body(tag) }
}

function parseWith(parser: Parser, tag: OpenTag): Statement {
  const bindings = parser.listToTagEnd(() => {
    const target = parser.target()
    parser.tokens.expect('=')
    return [target, parser.expression()] as const
  })
  return { kind: 'with', at: tag.at, bindings, body: parser.body(tag) }
}

function parseCallBlock(parser: Parser, tag: OpenTag): Statement {
  const parameters = parser.tokens.is('(') ? parser.parameters() : []
  const call = parser.expression()
  if (call.kind !== 'call') return parser.tokens.fail('expected call', call.at)
  return { kind: 'callBlock', at: call.at, callee: call.callee, args: call.args, parameters, body: parser.body(tag) }
}

function parseBlock(parser: Parser, tag: OpenTag): Statement {
  const { tokens } = parser
  const name = tokens.expectType('name').text
  const scoped = tokens.skip('scoped')
  const required = tokens.skip('required')
  if (tokens.is('-')) tokens.fail('Block names may not contain hyphens, use an underscore instead.')
  const body = parser.body(tag)
  if (required && body.some((statement) => statement.kind !== 'data' || statement.text.trim() !== ''))
    tokens.fail('Required blocks can only contain comments or whitespace', tag.at)
  tokens.skip(name)
  return { kind: 'block', at: tag.at, name, scoped, required, body }
}

function parseInclude(parser: Parser, { at }: OpenTag): Statement {
  const template = parser.expression()
  const ignoreMissing = parser.tokens.skip('ignore')
  if (ignoreMissing) parser.tokens.expect('missing')
  return { kind: 'include', at, template, ignoreMissing, withContext: parser.contextClause() ?? true }
}

function parseFromImport(parser: Parser, { at }: OpenTag): Statement {
  const { tokens } = parser
  const template = parser.expression()
  tokens.expect('import')
  const names: [string, string][] = []
  let withContext = parser.contextClause()
  while (withContext === undefined) {
    if (tokens.current.text.startsWith('_')) tokens.fail('names starting with an underline can not be imported')
    const name = parser.variableName()
    names.push([name, tokens.skip('as') ? parser.variableName() : name])
    const hasComma = tokens.skip(',')
    withContext = parser.contextClause() ?? (hasComma ? undefined : false)
  }
  return { kind: 'fromImport', at, template, names, withContext }
}

const TAGS: ReadonlyMap<string, TagParser> = new Map(
  Object.entries<TagParser>({
    if: parseIf,
    for: parseFor,
    set: parseSet,
    with: parseWith,
    call: parseCallBlock,
    block: parseBlock,
    include: parseInclude,
    from: parseFromImport,
    import: (parser, { at }) => ({ kind: 'import', at, ...parser.importClause() }),
    extends: (parser, { at }) => ({ kind: 'extends', at, template: parser.expression() }),
    do: (parser, { at }) => ({ kind: 'do', at, value: parser.tuple() }),
    break: (_parser, { at }) => ({ kind: 'break', at }),
    continue: (_parser, { at }) => ({ kind: 'continue', at }),
    macro: (parser, tag) => {
      const name = parser.variableName()
      return { kind: 'macro', at: tag.at, name, parameters: parser.parameters(), body: parser.body(tag) }
    },
    filter: (parser, tag) => {
      const filters = [parser.filter(), ...parser.filterChain()]
      return { kind: 'filterBlock', at: tag.at, filters, body: parser.body(tag) }
    },
    autoescape: (parser, tag) => {
      const enabled = parser.expression()
      return { kind: 'autoescape', at: tag.at, enabled, body: parser.body(tag) }
    },
    print: (parser, { at }) => {
      const body = parser.listToTagEnd((): Statement => ({ kind: 'print', at, value: parser.expression() }))
      return { kind: 'group', at, body }
    },
    // Salt logs how long the body took. Here it only runs.
    profile: (parser, tag) => {
      parser.tokens.expect('as')
      parser.expression()
      return { kind: 'group', at: tag.at, body: parser.body(tag) }
    },
  }),
)
