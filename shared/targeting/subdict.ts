import { BrineError } from '../base/errors/brine-error.ts'
import { compileGlob } from '../data/python/glob.ts'
import { compileRegex, RegexFlag } from '../data/python/regex.ts'
import { traverse } from '../data/traverse.ts'
import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import { asItems, type Value } from '../data/values/value.ts'

export type Comparison = 'glob' | 'regex' | 'exact'

const MAX_PARTS = 32

/**
 * Matches `a:b:pattern` against nested data. Keys and patterns may both hold the delimiter, so every place to split
 * is tried. Values are compared as text, in any case; keys on the way must be exact.
 */
export function compileSubdictMatch(expression: string, delimiter: string, how: Comparison): (data: Dict) => boolean {
  if (delimiter === '') throw new BrineError('invalid', 'the delimiter of a target cannot be empty')
  const parts = expression.split(delimiter)
  if (parts.length < 2) throw new BrineError('invalid', `a grain or pillar target has the form key${delimiter}value`)
  if (parts.length > MAX_PARTS)
    throw new BrineError('limit', `a grain or pillar target has at most ${MAX_PARTS} parts between delimiters`)
  const tail = new Tail(parts, delimiter, how)
  tail.requireValidPattern()
  return (data) => tail.matchesWithin(data)
}

/** What is left of an expression once some keys have been followed. */
class Tail {
  readonly #pattern: string
  readonly #test: ((text: string) => boolean) | BrineError
  readonly #wildcard: boolean
  /** Each way to read the start as a path, with what is then left; the shortest path comes first. */
  readonly #splits: { readonly path: string; readonly rest: Tail }[]

  constructor(
    [first = '', ...others]: readonly string[],
    private readonly delimiter: string,
    how: Comparison,
  ) {
    this.#pattern = [first, ...others].join(delimiter)
    this.#test = compileTest(this.#pattern, how)
    this.#wildcard = first === '*' && others.length > 0
    const next = others.length > 0 ? new Tail(others, delimiter, how) : undefined
    this.#splits = next
      ? [
          { path: first, rest: next },
          ...next.#splits.map(({ path, rest }) => ({ path: first + delimiter + path, rest })),
        ]
      : []
  }

  /** A split may cut a regular expression in two, so only one of them has to be valid. */
  requireValidPattern(): void {
    const tests = this.#splits.map(({ rest }) => rest.#test)
    if (tests.every((test) => test instanceof BrineError)) throw tests[0]
  }

  matchesWithin(data: Dict): boolean {
    return this.#splits.some(({ path, rest }) => {
      if (path === '*') return data.size > 0 && this.#matchesDict(data)
      const found = traverse(data, path, this.delimiter)
      return found !== undefined && rest.#matchesValue(found)
    })
  }

  #matchesValue(value: Value): boolean {
    if (value instanceof Dict) return value.size > 0 && this.#matchesDict(value)
    const members = asItems(value)
    return members.some((member) => (member instanceof Dict && this.#matchesDict(member)) || this.#matchesText(member))
  }

  /** A dict matches by its keys. After `*:`, its values count too, but not what is inside the items of a list. */
  #matchesDict(dict: Dict): boolean {
    const tail = (this.#wildcard && this.#splits[0]?.rest) || this
    if (tail.#pattern === '*' || dict.has(tail.#pattern)) return true
    if (dict.keys().some((key) => tail.#matchesText(key)) || tail.matchesWithin(dict)) return true
    if (!this.#wildcard) return false
    return dict
      .values()
      .some((value) =>
        Array.isArray(value) ? value.some((item) => tail.#matchesText(item)) : tail.#matchesValue(value),
      )
  }

  #matchesText(value: Value): boolean {
    return !(this.#test instanceof BrineError) && this.#test(str(value).toLowerCase())
  }
}

function compileTest(pattern: string, how: Comparison): ((text: string) => boolean) | BrineError {
  const lower = pattern.toLowerCase()
  if (how === 'exact') return (text) => text === lower
  if (how === 'glob') return compileGlob(lower)
  try {
    const regex = compileRegex(pattern, RegexFlag.IGNORECASE)
    return (text) => regex.match(text) !== undefined
  } catch (error) {
    if (error instanceof BrineError) return error
    throw error
  }
}
