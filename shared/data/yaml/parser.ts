import { DocumentError } from '../../base/errors/document-error.ts'
import { Dict } from '../values/dict.ts'
import type { Value } from '../values/value.ts'
import { MAX_NESTING } from '../values/walk.ts'
import { MappingBuilder } from './mapping.ts'
import { resolvePlainScalar } from './scalar.ts'
import { applyTag } from './tags.ts'
import { type Token, type TokenKind, tokenize } from './tokens.ts'

/** How many characters a document may grow by if every alias were written out. */
const MAX_ALIAS_EXPANSION = 10_000_000

/** For each list and dict, the offset of every entry by its index or key. */
export type EntryOffsets = Map<Value, Dict>

interface Anchored {
  readonly value: Value
  /** Its length in characters and its levels of nesting, with the aliases inside it written out. */
  readonly length: number
  readonly height: number
}

/** Where a node stands, which decides what it may be. */
interface Place {
  /** The column of the enclosing block collection; a line must be further in to belong to the node. */
  readonly column: number
  /** What it follows: `key:`, `-`, or the `?` or `:` of an explicit entry. `inline` is a simple key or is in brackets. */
  readonly role: 'value' | 'item' | 'explicit' | 'inline'
}

const INLINE: Place = { column: -1, role: 'inline' }

/** Builds the value of one document straight from its tokens, by libyaml's grammar. */
export class Parser {
  readonly #tokens: Iterator<Token, undefined>
  #token: Token
  readonly #anchors = new Map<string, Anchored | undefined>()
  #expansion = 0
  #depth = 0
  #deepest = 0

  constructor(
    text: string,
    private readonly offsets?: EntryOffsets,
  ) {
    this.#tokens = tokenize(text).values()
    this.#token = this.#tokens.next().value as Token
  }

  get usedAliases(): boolean {
    return this.#expansion > 0
  }

  document(): Value {
    const marked = this.#accept('---')
    const value = this.#node({ column: -1, role: marked ? 'value' : 'item' })
    let ended = false
    while (this.#accept('...')) ended = true
    if (this.#at('end')) return value
    throw ended || this.#at('---')
      ? this.#fault('a second document starts here; only one is allowed')
      : this.#unexpected()
  }

  #node(place: Place, tag?: Token): Value {
    const token = this.#token
    if (this.#leaves(place)) return this.#empty(tag)
    const opensBlock = place.role !== 'inline' && (token.startsKey || token.kind === '-' || token.kind === '?')
    if (opensBlock) {
      if (place.role === 'value' && !token.startsLine) throw this.#blockAfterKey()
      return this.#collection(token, tag)
    }
    switch (token.kind) {
      case 'plain':
      case 'text':
        this.#advance()
        if (tag !== undefined) return applyTag(tag, token.value)
        return token.kind === 'plain' ? resolvePlainScalar(token.value) : token.value
      case '[':
      case '{':
        return this.#collection(undefined, tag)
      case 'tag':
        if (tag !== undefined) throw this.#fault('a value can have only one tag')
        this.#advance()
        return this.#node(place, token)
      case 'anchor':
        return this.#anchored(place, tag)
      case 'alias':
        return this.#alias()
      default:
        return this.#empty(tag)
    }
  }

  /** Whether the next token is outside `place`. A list may stand level with the key that it belongs to. */
  #leaves(place: Place): boolean {
    const { startsLine, column, kind, startsKey } = this.#token
    if (!startsLine || column > place.column) return false
    if (column < place.column) return true
    return !(kind === '-' && place.role !== 'item') && !(kind === 'text' && !startsKey)
  }

  #empty(tag: Token | undefined): Value {
    return tag === undefined ? null : applyTag(tag, '')
  }

  #collection(blockStart: Token | undefined, tag: Token | undefined): Value {
    this.#reach(++this.#depth)
    let value: Value
    if (blockStart === undefined) value = this.#at('[') ? this.#flowList() : this.#flowMapping()
    else value = blockStart.kind === '-' ? this.#blockList(blockStart.column) : this.#blockMapping(blockStart.column)
    this.#depth--
    return tag === undefined ? value : applyTag(tag, value)
  }

  #blockList(column: number): Value[] {
    const list: Value[] = []
    const offsets = this.offsets && new Dict()
    const place: Place = { column, role: 'item' }
    do {
      offsets?.set(list.length, this.#token.offset)
      this.#advance()
      list.push(this.#node(place))
    } while (this.#continuesAt(column) && this.#at('-'))
    return this.#record(list, offsets)
  }

  #blockMapping(column: number): Dict {
    const mapping = new MappingBuilder()
    const offsets = this.offsets && new Dict()
    const place: Place = { column, role: 'value' }
    do {
      const start = this.#token
      const [key, value] = this.#at('?') ? this.#explicitEntry(column) : this.#simpleEntry(place)
      mapping.add(key, value, start)
      offsets?.set(key, start.offset)
    } while (this.#continuesAt(column))
    return this.#record(mapping.finish(), offsets)
  }

  #simpleEntry(place: Place): [Value, Value] {
    if (!this.#token.startsKey)
      throw this.#fault(this.#at('-') ? 'a list item cannot stand among keys' : "expected a key followed by ': '")
    const key = this.#node(INLINE)
    if (!this.#accept(':')) throw this.#unexpected()
    return [key, this.#node(place)]
  }

  #explicitEntry(column: number): [Value, Value] {
    this.#advance()
    const place: Place = { column, role: 'explicit' }
    const key = this.#node(place)
    if (!this.#continuesAt(column) || !this.#accept(':')) return [key, null]
    return [key, this.#node(place)]
  }

  /** After an entry: whether another follows in the same column. Anything further in belongs to nothing. */
  #continuesAt(column: number): boolean {
    const token = this.#token
    if (token.kind === 'end' || token.kind === '---' || token.kind === '...') return false
    if (!token.startsLine || token.column > column) throw this.#unexpected()
    return token.column === column
  }

  #flowList(): Value[] {
    const list: Value[] = []
    const offsets = this.offsets && new Dict()
    this.#eachFlowEntry(']', (start) => {
      offsets?.set(list.length, start.offset)
      if (!start.startsKey && start.kind !== '?') {
        list.push(this.#node(INLINE))
        return
      }
      const pair = new MappingBuilder()
      this.#reach(++this.#depth)
      this.#flowPair(pair, start)
      this.#depth--
      list.push(pair.finish())
    })
    return this.#record(list, offsets)
  }

  #flowMapping(): Dict {
    const mapping = new MappingBuilder()
    const offsets = this.offsets && new Dict()
    this.#eachFlowEntry('}', (start) => {
      const key = this.#flowPair(mapping, start)
      offsets?.set(key, start.offset)
    })
    return this.#record(mapping.finish(), offsets)
  }

  #flowPair(mapping: MappingBuilder, start: Token): Value {
    this.#accept('?')
    const key = this.#node(INLINE)
    mapping.add(key, this.#accept(':') ? this.#node(INLINE) : null, start)
    return key
  }

  #eachFlowEntry(closer: ']' | '}', readEntry: (start: Token) => void): void {
    const opener = this.#token
    this.#advance()
    while (!this.#accept(closer)) {
      const start = this.#token
      if (start.kind !== ',' && start.kind !== ':') readEntry(start)
      if (this.#at(closer) || (this.#token !== start && this.#accept(','))) continue
      const line = this.#token.startsLine || this.#at(':') ? opener : this.#token
      throw new DocumentError(`expected ',' or '${closer}' to go on with or close this '${opener.kind}'`, line.offset)
    }
  }

  #anchored(place: Place, tag: Token | undefined): Value {
    const { value: name, offset } = this.#token
    if (this.#anchors.has(name)) throw new DocumentError('duplicate anchor', offset, name)
    this.#anchors.set(name, undefined)
    this.#advance()
    if (this.#at('anchor') && !this.#token.startsKey) throw this.#fault('a value can have only one anchor')
    const [expansion, deepest] = [this.#expansion, this.#deepest]
    this.#deepest = this.#depth
    const value = this.#node(place, tag)
    const length = this.#token.offset - offset + this.#expansion - expansion
    this.#anchors.set(name, { value, length, height: this.#deepest - this.#depth })
    this.#deepest = Math.max(deepest, this.#deepest)
    return value
  }

  #alias(): Value {
    const { value: name, offset } = this.#token
    const anchored = this.#anchors.get(name)
    if (anchored === undefined) {
      const reason = this.#anchors.has(name) ? 'an alias cannot be used inside its own anchor' : 'unknown alias'
      throw new DocumentError(reason, offset, name)
    }
    this.#expansion += anchored.length
    if (this.#expansion > MAX_ALIAS_EXPANSION)
      throw new DocumentError(`aliases expand to more than ${MAX_ALIAS_EXPANSION} characters`, offset, '', 'limit')
    this.#reach(this.#depth + anchored.height)
    this.#advance()
    return anchored.value
  }

  #reach(depth: number): void {
    if (depth > MAX_NESTING)
      throw new DocumentError(`data is nested more than ${MAX_NESTING} levels deep`, this.#token.offset, '', 'limit')
    if (depth > this.#deepest) this.#deepest = depth
  }

  #record<T extends Value>(collection: T, offsets: Dict | undefined): T {
    if (offsets !== undefined) this.offsets?.set(collection, offsets)
    return collection
  }

  #at(kind: TokenKind): boolean {
    return this.#token.kind === kind
  }

  #accept(kind: TokenKind): boolean {
    if (this.#token.kind !== kind) return false
    this.#advance()
    return true
  }

  #advance(): void {
    this.#token = this.#tokens.next().value ?? this.#token
  }

  #blockAfterKey(): DocumentError {
    if (this.#token.startsKey) return this.#fault("a value that contains ': ' or ends with ':' must be quoted")
    return this.#fault(
      `'${this.#token.kind}' cannot follow a key on the same line; start a new line, or quote the value`,
    )
  }

  #unexpected(): DocumentError {
    if (this.#at(':')) return this.#fault("a key cannot start here; check this line's indentation and the line above")
    if (this.#token.startsLine) return this.#fault('this line does not line up with the lines above it')
    return this.#fault('unexpected text after a value; quote the whole value')
  }

  #fault(reason: string): DocumentError {
    return new DocumentError(reason, this.#token.offset)
  }
}
