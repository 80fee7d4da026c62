import { oneOrMore, text } from '../../shared/data/params/types.ts'
import { fnmatch } from '../../shared/data/python/glob.ts'
import { compileRegex } from '../../shared/data/python/regex.ts'
import { orNothing } from '../api/argument-types.ts'

/** Globs, or regular expressions after `E@`. */
export const patternList = orNothing(oneOrMore(text), [])

export function matchesAny(path: string, patterns: readonly string[] = []): boolean {
  return patterns.some((pattern) =>
    pattern.startsWith('E@') ? compileRegex(pattern.slice(2)).test(path) : fnmatch(path, pattern),
  )
}

export function isSelected(path: string, included: readonly string[] = [], excluded?: readonly string[]): boolean {
  return (included.length === 0 || matchesAny(path, included)) && !matchesAny(path, excluded)
}
