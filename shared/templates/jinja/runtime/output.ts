import { remember } from '../../../base/collections/remember.ts'
import { Markup } from '../../../data/python/markup.ts'
import { checkTextLength } from '../../../data/python/size-limits.ts'
import type { SourceText } from '../syntax/source-text.ts'
import type { SourceMap, Stretch } from './source-map.ts'

/** A stretch of output. It was copied from the source at `at`, chosen there among constants, computed there, or rendered as an output of its own. */
interface Piece {
  readonly start: number
  readonly source: SourceText
  readonly at: number
  readonly origin: 'copied' | 'constant' | 'computed' | Output
}

/** Rendered text that remembers where each part of it came from. */
export class Output {
  text = ''
  readonly #pieces: Piece[] = []

  /** `source` is what an empty output is blamed on. */
  constructor(private readonly source: SourceText) {}

  write(text: string, source: SourceText, at: number, origin: Piece['origin']): void {
    if (text === '') return
    const start = this.text.length
    checkTextLength(start + text.length)
    this.#pieces.push({ start, source, at, origin })
    this.text += text
  }

  /** A copy in which `replace` has had each stretch that was computed. */
  withComputed(replace: (text: string) => string): Output {
    const copy = new Output(this.source)
    for (const [index, { start, source, at, origin }] of this.#pieces.entries()) {
      if (origin instanceof Output) {
        const inner = origin.withComputed(replace)
        copy.write(inner.text, source, at, inner)
        continue
      }
      const text = this.text.slice(start, this.#pieces[index + 1]?.start)
      copy.write(origin === 'computed' ? replace(text) : text, source, at, origin)
    }
    return copy
  }

  toValue(autoescape: boolean): string | Markup {
    return autoescape ? new Markup(this.text) : this.text
  }

  sourceMap(): SourceMap {
    const numbers = new Map([[this.source, 0]])
    const stretches: Stretch[] = []
    const add = (output: Output, from: number, to: number): void => {
      const pieces = output.#pieces
      for (const [index, { start, source, at, origin }] of pieces.entries()) {
        // An output may have grown since it was written into another.
        if (from + start >= to) break
        const end = Math.min(to, from + (pieces[index + 1]?.start ?? output.text.length))
        if (origin instanceof Output) add(origin, from + start, end)
        else stretches.push([from + start, remember(numbers, source, () => numbers.size), at, origin === 'copied'])
      }
    }
    add(this, 0, this.text.length)
    return { sources: Array.from(numbers.keys(), ({ file, text }) => [file, text]), stretches }
  }
}
