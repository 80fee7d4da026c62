import { DocumentError, parseLocated } from '../../base/errors/document-error.ts'
import { Dict } from '../values/dict.ts'
import { float, int, type Value } from '../values/value.ts'
import { MAX_NESTING } from '../values/walk.ts'

const SPACE = /[ \t\n\r]*/y
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/y
const WORD = /null|true|false|NaN|-?Infinity/y
const QUOTE_OR_ESCAPE = /"|\\./gs

const WORDS = new Map<string, Value>([
  ['null', null],
  ['true', true],
  ['false', false],
])

/**
 * Python's `json.loads`. `JSON.parse` will not do: it reorders numeric keys, rounds large integers and loses `1.0`.
 * A fault is a `SourceError`, which quotes the line only if `file` is given.
 */
export function loadJson(text: string, file?: string): Value {
  return parseLocated(text, file, () => parseJson(text))
}

/** As `loadJson`, for a caller that places faults itself: they are `DocumentError`s. */
export function parseJson(text: string): Value {
  return new JsonReader(text).document()
}

class JsonReader {
  #offset: number

  constructor(private readonly text: string) {
    this.#offset = text.startsWith('\ufeff') ? 1 : 0
  }

  document(): Value {
    const value = this.#value(0)
    if (this.#peek() !== '') throw this.#fault('unexpected text after the JSON value')
    return value
  }

  #value(depth: number): Value {
    const first = this.#peek()
    if (first === '"') return this.#string()
    if (first === '[' || first === '{') {
      if (depth >= MAX_NESTING)
        throw new DocumentError(`data is nested more than ${MAX_NESTING} levels deep`, this.#offset, '', 'limit')
      return first === '[' ? this.#list(depth + 1) : this.#dict(depth + 1)
    }
    const number = this.#match(NUMBER)
    if (number !== undefined) return /[.eE]/.test(number) ? float(Number(number)) : int(BigInt(number))
    const word = this.#match(WORD)
    if (word === undefined) throw this.#fault('expected a JSON value')
    const value = WORDS.get(word)
    return value === undefined ? Number(word) : value
  }

  #list(depth: number): Value[] {
    const list: Value[] = []
    this.#eachEntry(']', () => list.push(this.#value(depth)))
    return list
  }

  #dict(depth: number): Dict {
    const dict = new Dict()
    this.#eachEntry('}', () => {
      if (this.#peek() !== '"') throw this.#fault('expected a key in double quotes')
      const key = this.#string()
      if (!this.#accept(':')) throw this.#fault("expected ':'")
      dict.set(key, this.#value(depth))
    })
    return dict
  }

  #eachEntry(closer: string, readEntry: () => void): void {
    this.#offset++
    if (this.#accept(closer)) return
    do readEntry()
    while (this.#accept(','))
    if (!this.#accept(closer)) throw this.#fault(`expected ',' or '${closer}'`)
  }

  #string(): string {
    QUOTE_OR_ESCAPE.lastIndex = this.#offset + 1
    let found = QUOTE_OR_ESCAPE.exec(this.text)
    while (found !== null && found[0] !== '"') found = QUOTE_OR_ESCAPE.exec(this.text)
    if (found === null) throw this.#fault('this quote is never closed')
    try {
      const value: string = JSON.parse(this.text.slice(this.#offset, found.index + 1))
      this.#offset = found.index + 1
      return value
    } catch {
      throw this.#fault('this string holds a control character or an unknown escape')
    }
  }

  #peek(): string {
    if (this.text.charAt(this.#offset) <= ' ') this.#match(SPACE)
    return this.text.charAt(this.#offset)
  }

  #accept(char: string): boolean {
    if (this.#peek() !== char) return false
    this.#offset++
    return true
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#offset
    const found = pattern.exec(this.text)?.[0]
    this.#offset += found?.length ?? 0
    return found
  }

  #fault(reason: string): DocumentError {
    return new DocumentError(reason, this.#offset)
  }
}
