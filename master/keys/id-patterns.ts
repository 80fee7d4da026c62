import { fnmatch } from '../../shared/python/glob.ts'

/** `patterns` is an id, or wildcards between commas. */
export function matches(id: string, patterns: string): boolean {
  return id === patterns || patterns.split(',').some((pattern) => fnmatch(id, pattern))
}
