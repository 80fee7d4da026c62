import { Finder, isInsideWord, type Span } from './finder.ts'
import { formsOf, isLongEnough, isPlainWord, phrasesOf, type Secret } from './forms.ts'

/** What YAML, Python and a diff put where they fold a long text at a space. */
const FOLD = /(?:\\n|[\s\\'"+-])+/g
const LINE_END = /\n|\\n/

/** Finds given secrets in text, in any of their forms. */
export class KnownSecrets {
  readonly #all = new Set<Secret>()
  /** Their forms are worked out only when there is something to search. */
  readonly #unindexed: Secret[] = []
  #long: Finder | undefined
  /** Those that have spaces, with all that a fold could add or change taken out. */
  #unfolded: Finder | undefined
  readonly #short = new Set<string>()
  #anyShort: RegExp | undefined

  get isEmpty(): boolean {
    return this.#all.size === 0
  }

  add(secret: Secret): void {
    if (!this.#all.has(secret)) this.#unindexed.push(secret)
    this.#all.add(secret)
  }

  /** In no order, and they may overlap. */
  spans(text: string): Span[] {
    this.#index()
    const spans = this.#long?.spans(text) ?? []
    if (this.#anyShort !== undefined) {
      for (const { index, 0: found } of text.matchAll(this.#anyShort))
        if (!isInsideWord(text, index, index + found.length)) spans.push([index, index + found.length])
    }
    return this.#unfolded !== undefined && LINE_END.test(text) ? spans.concat(foldedSpans(text, this.#unfolded)) : spans
  }

  settledLength(text: string): number {
    this.#index()
    return this.#long?.settledLength(text) ?? text.length
  }

  #index(): void {
    if (this.#unindexed.length === 0) return
    const shortBefore = this.#short.size
    for (const secret of this.#unindexed.splice(0))
      for (const form of [...formsOf(secret), ...phrasesOf(secret)]) this.#addForm(form)
    if (this.#short.size === shortBefore) return
    const longestFirst = [...this.#short].sort((a, b) => b.length - a.length)
    this.#anyShort = new RegExp(longestFirst.map((form) => form.replace(/\W/g, '\\$&')).join('|'), 'g')
  }

  #addForm(form: string): void {
    if (!isLongEnough(form)) {
      this.#short.add(form)
      return
    }
    this.#long ??= new Finder()
    this.#long.add(form, isPlainWord(form) ? 'word' : 'text')
    if (!form.includes(' ')) return
    const unfolded = form.replace(FOLD, '')
    if (!isLongEnough(unfolded)) return
    this.#unfolded ??= new Finder()
    this.#unfolded.add(unfolded)
  }
}

function foldedSpans(text: string, finder: Finder): Span[] {
  const found = finder.spans(text.replace(FOLD, ''))
  if (found.length === 0) return []
  const gaps = text.matchAll(FOLD)
  let gap = gaps.next().value
  let removed = 0
  /** Where a character of the shortened text was. The spans are in order, so one pass over the gaps serves all. */
  const placeOf = (at: number): number => {
    for (; gap !== undefined && gap.index <= at + removed; gap = gaps.next().value) removed += gap[0].length
    return at + removed
  }
  return found.map(([start, end]) => [placeOf(start), placeOf(end - 1) + 1])
}
