import { BrineError } from '../base/errors/brine-error.ts'
import { allOf, anyOf, not, type Target } from './target.ts'
import { mistakeIn } from './words.ts'

export const OPERATORS: ReadonlySet<string> = new Set(['and', 'or', 'not', '(', ')'])

const MAX_DEPTH = 100

/** `not` binds tightest, then `and`, then `or`. `a not b` means `a and not b`. */
export function parseCompound(words: readonly string[], parseWord: (word: string) => Target): Target {
  let position = 0
  let negations = 0

  function take(word: string): boolean {
    if (words[position] !== word) return false
    position++
    return true
  }

  function fail(expected: string): never {
    const place = position < words.length ? `at word ${position + 1}` : 'at its end'
    throw new BrineError('invalid', `the compound target needs ${expected} ${place}`)
  }

  function alternatives(depth: number): Target {
    const parts = [conjunction(depth)]
    while (take('or')) parts.push(conjunction(depth))
    return anyOf(parts)
  }

  function conjunction(depth: number): Target {
    const parts = [operand(depth)]
    while (take('and') || words[position] === 'not') parts.push(operand(depth))
    return allOf(parts)
  }

  function operand(depth: number): Target {
    if (depth > MAX_DEPTH) throw new BrineError('limit', `the compound target nests more than ${MAX_DEPTH} levels deep`)
    if (take('not')) {
      negations++
      const inner = operand(depth + 1)
      negations--
      return not(inner)
    }
    if (take('(')) {
      const inner = alternatives(depth + 1)
      return take(')') ? inner : fail("')'")
    }
    const word = words[position]
    if (word === undefined || OPERATORS.has(word)) return fail('something to match')
    position++
    const mistake = mistakeIn(word, negations > 0)
    if (mistake !== undefined)
      throw new BrineError('invalid', `word ${position} of the compound target cannot be read: ${mistake}`)
    return parseWord(word)
  }

  const target = alternatives(0)
  return position < words.length ? fail("'and' or 'or'") : target
}
