import { LRUCache } from 'lru-cache'
import { BrineError } from '../../base/errors/brine-error.ts'
import { literal } from './regex-syntax.ts'

export type GlobMatcher = (name: string) => boolean

/** A longer one may take minutes to translate, only to be too large for the engine. */
const MAX_GLOB_LENGTH = 8192

const matchers = new LRUCache<string, GlobMatcher>({ max: 1000 })

/** A star, a question mark, a closed `[...]` (where a leading `]` is a member), or any other character. */
const GLOB_PART = /\[(?:!\]|!(?!\])|\]|(?![!\]]))[^\]]*\]|./gsu

export function hasGlob(pattern: string): boolean {
  return /[*?[]/.test(pattern)
}

/** Python's `fnmatch.fnmatchcase`: `*` also matches slashes and leading dots, and a backslash escapes nothing. */
export function fnmatch(name: string, pattern: string): boolean {
  return compileGlob(pattern)(name)
}

export function compileGlob(pattern: string): GlobMatcher {
  if (!hasGlob(pattern)) return (name) => name === pattern
  if (pattern.length > MAX_GLOB_LENGTH)
    throw new BrineError('limit', `a wildcard may have up to ${MAX_GLOB_LENGTH} characters`)
  let matcher = matchers.get(pattern)
  if (matcher === undefined) {
    const regExp = new RegExp(translate(pattern), 'su')
    matcher = (name) => regExp.test(name)
    matchers.set(pattern, matcher)
  }
  return matcher
}

function translate(pattern: string): string {
  const betweenStars = ['']
  for (const [part] of pattern.matchAll(GLOB_PART)) {
    if (part === '*') betweenStars.push('')
    else betweenStars[betweenStars.length - 1] += translatePart(part)
  }
  const first = betweenStars.shift()
  const last = betweenStars.pop()
  // The first place where an inner piece fits is as good as any, so it is matched atomically: no pattern backtracks far.
  const inner = betweenStars.filter(Boolean).map((piece, index) => `(?=(.*?${piece}))(?:\\${index + 1})`)
  return `^${first}${inner.join('')}${last === undefined ? '' : `.*${last}`}$`
}

function translatePart(part: string): string {
  if (part === '?') return '.'
  if (part === '[' || !part.startsWith('[')) return literal(part)
  const negated = part[1] === '!'
  const members = part.slice(negated ? 2 : 1, -1).replace(/(.)(?:-(.))?/gsu, (_all, low: string, high?: string) => {
    if (high === undefined) return literal(low)
    return (low.codePointAt(0) ?? 0) > (high.codePointAt(0) ?? 0) ? '' : `${literal(low)}-${literal(high)}`
  })
  return `[${negated ? '^' : ''}${members}]`
}
