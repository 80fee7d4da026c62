import { remember } from '../base/collections/remember.ts'
import { MIN_SECRET_LENGTH as HEAD } from './forms.ts'

export type Span = [start: number, end: number]

const FILTER_BITS = 20
const FILTER_MASK = 2 ** FILTER_BITS - 1
const MULTIPLIER = 0x01000193
const SAMPLE = 4
/** Samples this far apart cannot all miss a head: one of them lies wholly inside it. */
const STRIDE = HEAD - SAMPLE + 1

const WORD_BEFORE = /[\p{L}\d]_?$/u
const WORD_AFTER = /^_?[\p{L}\d]/u
/** These end in a letter or a digit, yet begin no word: a flag such as `-p`, an escape, and a terminal's colour. */
const NO_WORD_BEFORE = /(?:(?<![\w-])-[A-Za-z]|\\[nrt]|%[\dA-F]{2}|\\u[\da-f]{4}|\[[\d;]*m)$/

export function isInsideWord(text: string, start: number, end: number): boolean {
  const before = text.slice(Math.max(0, start - 12), start)
  return WORD_AFTER.test(text.slice(end, end + 2)) || (WORD_BEFORE.test(before) && !NO_WORD_BEFORE.test(before))
}

/** Sorts them, and makes one of those that overlap. */
export function joinSpans(spans: Span[]): Span[] {
  const joined: Span[] = []
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    const last = joined.at(-1)
    if (last !== undefined && start < last[1]) last[1] = Math.max(last[1], end)
    else joined.push([start, end])
  }
  return joined
}

/**
 * Finds any of many strings in one pass over a text, however many there are. A filter holds the hash of each string's
 * head, and of each sample that could be taken from it. Only where the text passes both are the strings looked up.
 */
export class Finder {
  readonly #filter = new Uint8Array(FILTER_MASK + 1)
  readonly #needles = new Set<string>()
  readonly #words = new Set<string>()
  readonly #lengthsByHead = new Map<string, number[]>()
  #sorted: string[] | undefined
  #longest = 0

  /** It must have at least `MIN_SECRET_LENGTH` characters. A `word` is not found inside a longer one. */
  add(needle: string, kind: 'word' | 'text' = 'text'): void {
    if (this.#needles.has(needle)) return
    if (kind === 'word') this.#words.add(needle)
    this.#needles.add(needle)
    this.#sorted = undefined
    this.#longest = Math.max(this.#longest, needle.length)
    const lengths = remember(this.#lengthsByHead, needle.slice(0, HEAD), () => [])
    if (!lengths.includes(needle.length)) lengths.push(needle.length)
    this.#filter[slotOf(needle, 0, HEAD)] = 1
    for (let at = 0; at < STRIDE; at++) this.#filter[slotOf(needle, at, SAMPLE)] = 1
  }

  /** In order. Matches that overlap make one span. */
  spans(text: string): Span[] {
    const spans: Span[] = []
    for (let at = 0; at + SAMPLE <= text.length; at += STRIDE) {
      if (this.#filter[slotOf(text, at, SAMPLE)] === 0) continue
      for (let start = Math.max(0, at - STRIDE + 1); start <= at && start + HEAD <= text.length; start++) {
        if (this.#filter[slotOf(text, start, HEAD)] === 0) continue
        const end = this.#endOfMatch(text, start)
        if (end === start) continue
        const last = spans.at(-1)
        if (last !== undefined && start < last[1]) last[1] = Math.max(last[1], end)
        else spans.push([start, end])
      }
    }
    return spans
  }

  /** How much of a text cannot be the beginning of a string whose rest has yet to come. */
  settledLength(text: string): number {
    let cut = Math.max(0, text.length - this.#longest + 1)
    while (cut < text.length && !this.#beginsLonger(text, cut)) cut++
    return Math.min(cut, text.length)
  }

  #endOfMatch(text: string, start: number): number {
    let longest = 0
    for (const length of this.#lengthsByHead.get(text.slice(start, start + HEAD)) ?? []) {
      if (length <= longest || start + length > text.length) continue
      const candidate = text.slice(start, start + length)
      if (!this.#needles.has(candidate)) continue
      if (!this.#words.has(candidate) || !isInsideWord(text, start, start + length)) longest = length
    }
    return start + longest
  }

  /** Whether the text from `start` to its end is the beginning of a needle, and not all of it. */
  #beginsLonger(text: string, start: number): boolean {
    if (text.length - start >= HEAD && !this.#lengthsByHead.has(text.slice(start, start + HEAD))) return false
    const tail = text.slice(start)
    this.#sorted ??= [...this.#needles].sort()
    let [low, high] = [0, this.#sorted.length]
    while (low < high) {
      const middle = (low + high) >>> 1
      if ((this.#sorted[middle] ?? '') <= tail) low = middle + 1
      else high = middle
    }
    return this.#sorted[low]?.startsWith(tail) ?? false
  }
}

function slotOf(text: string, start: number, length: number): number {
  let hash = 0
  for (let at = start; at < start + length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), MULTIPLIER)
  return hash & FILTER_MASK
}
