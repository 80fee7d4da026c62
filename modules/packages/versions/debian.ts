import { compareDigits, splitVersion } from './parts.ts'

/** Orders two Debian versions as dpkg does: -1, 0 or 1. */
export function compareDebianVersions(a: string, b: string): number {
  const [left, right] = [splitVersion(a), splitVersion(b)]
  return Math.sign(
    compareDigits(left.epoch, right.epoch) ||
      comparePart(left.upstream, right.upstream) ||
      comparePart(left.revision, right.revision),
  )
}

function comparePart(a: string, b: string): number {
  const runs = (part: string) => [...part.matchAll(/(\D*)(\d*)/g)]
  const [left, right] = [runs(a), runs(b)]
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const [, leftText = '', leftDigits = ''] = left[index] ?? []
    const [, rightText = '', rightDigits = ''] = right[index] ?? []
    const order = compareText(leftText, rightText) || compareDigits(leftDigits, rightDigits)
    if (order !== 0) return order
  }
  return 0
}

function compareText(a: string, b: string): number {
  for (let index = 0; index < Math.max(a.length, b.length); index++) {
    const order = weight(a[index]) - weight(b[index])
    if (order !== 0) return order
  }
  return 0
}

/** A tilde comes before the end of the text, then letters, then everything else. */
function weight(character: string | undefined): number {
  if (character === undefined) return 0
  if (character === '~') return -1
  return character.charCodeAt(0) + (/[A-Za-z]/.test(character) ? 0 : 256)
}
