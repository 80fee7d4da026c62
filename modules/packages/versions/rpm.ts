import { compareDigits, splitVersion } from './parts.ts'

/** Orders two `[epoch:]version[-release]` as rpm does: -1, 0 or 1. Releases count only if both sides have one. */
export function compareRpmVersions(a: string, b: string): number {
  const [left, right] = [splitVersion(a), splitVersion(b)]
  return (
    compareDigits(left.epoch, right.epoch) ||
    comparePart(left.upstream, right.upstream) ||
    (left.revision && right.revision ? comparePart(left.revision, right.revision) : 0)
  )
}

function comparePart(a: string, b: string): number {
  const segments = (part: string): string[] => part.match(/\d+|[A-Za-z]+|[~^]/g) ?? []
  const [left, right] = [segments(a), segments(b)]
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const order = compareSegments(left[index] ?? '', right[index] ?? '')
    if (order !== 0) return order
  }
  return 0
}

/** From lowest to highest: a tilde, the end, a caret, letters, digits. */
const KINDS = [/~/, /^$/, /\^/, /[A-Za-z]/, /\d/]

function compareSegments(a: string, b: string): number {
  const kind = (segment: string) => KINDS.findIndex((pattern) => pattern.test(segment))
  if (kind(a) !== kind(b)) return Math.sign(kind(a) - kind(b))
  if (/\d/.test(a)) return compareDigits(a, b)
  return a < b ? -1 : Number(a > b)
}
