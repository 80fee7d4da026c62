import { distance } from 'fastest-levenshtein'

/** A word of this length may hold two slips. In a shorter one, two make another word, as `peer` and `user`. */
const LONG_WORD = 8

/** " Did you mean 'x'?" for the candidate nearest to a mistyped word, or nothing when none is near. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  const best = nearest(word, candidates)
  return best === undefined ? '' : ` Did you mean '${best}'?`
}

/** The candidate that `word` is most likely a slip of the keyboard for, if any. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined
  let fewest = Number.POSITIVE_INFINITY
  for (const candidate of candidates) {
    const slips = slipsBetween(word, candidate)
    if (slips < fewest) [best, fewest] = [candidate, slips]
  }
  return best
}

/** Infinite if the two are different words. Case and separators cost nothing. */
function slipsBetween(word: string, candidate: string): number {
  const [written, meant] = [partsOf(word), partsOf(candidate)]
  if (written.join('') === meant.join('')) return 0
  if (word.length < 3 || distance(written.join(''), meant.join('')) > 4) return Number.POSITIVE_INFINITY
  // What two names share says nothing: `pillar_opts` is no nearer to `pillar_roots` than `opts` is to `roots`.
  while (written[0] === meant[0]) for (const parts of [written, meant]) parts.shift()
  while (written.at(-1) === meant.at(-1)) for (const parts of [written, meant]) parts.pop()
  const [a, b] = [written.join(''), meant.join('')]
  // A short word with another first letter is another word, as `node` and `mode`.
  if (a.length > 1 && a.length <= 5 && a.slice(1) === b.slice(1)) return Number.POSITIVE_INFINITY
  const slips = Math.min(distance(a, b), ...withOneSwap(a).map((swapped) => 1 + distance(swapped, b)))
  return slips <= (Math.min(a.length, b.length) >= LONG_WORD ? 2 : 1) ? slips : Number.POSITIVE_INFINITY
}

function partsOf(name: string): string[] {
  return name.toLowerCase().split(/[._/ -]/)
}

function withOneSwap(word: string): string[] {
  return Array.from(
    word.slice(1),
    (_, at) => word.slice(0, at) + word.charAt(at + 1) + word.charAt(at) + word.slice(at + 2),
  )
}
