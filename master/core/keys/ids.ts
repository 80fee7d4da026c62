import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { fnmatch } from '../../../shared/data/python/glob.ts'
import { isMinionId, MINION_ID_RULE } from '../../../shared/protocol/names.ts'

/** `patterns` is an id, or wildcards between commas. */
export function matches(id: string, patterns: string): boolean {
  return patterns.split(',').some((pattern) => fnmatch(id, pattern))
}

export function checkedId(id: string): string {
  if (isMinionId(id)) return id
  throw new BrineError('invalid', `${JSON.stringify(id)} cannot be a minion id: ${MINION_ID_RULE}`)
}
