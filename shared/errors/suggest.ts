import { distance } from 'fastest-levenshtein'

/** " Did you mean 'x'?" for the candidate nearest to a mistyped word, or nothing when none is near. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  let best: string | undefined
  let bestDistance = Math.min(word.length, Math.max(3, Math.floor(word.length / 4) + 1))
  for (const candidate of candidates) {
    const edits = distance(word, candidate)
    if (edits < bestDistance) [best, bestDistance] = [candidate, edits]
  }
  return best === undefined ? '' : ` Did you mean '${best}'?`
}
