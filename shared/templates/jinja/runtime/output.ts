import type { SourceLocation } from '../../../base/errors/source-error.ts'
import { Markup } from '../../../data/python/markup.ts'
import { checkTextLength } from '../../../data/python/size-limits.ts'
import { lastAtOrBefore, type SourceText } from '../syntax/source-text.ts'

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

  /** The line of the template that produced the character at `offset`. */
  locate(offset: number): SourceLocation {
    const pieces = this.#pieces
    const piece = pieces[lastAtOrBefore(offset, pieces.length, (index) => pieces[index]?.start)]
    if (piece === undefined) return this.source.locate(0)
    const { start, source, at, origin } = piece
    if (origin instanceof Output) return origin.locate(offset - start)
    if (origin !== 'copied') return source.locate(at)
    // With a newline_sequence of CRLF the output is longer than the source, which holds no CR.
    const copied = this.text.slice(start, offset).replaceAll('\r\n', '\n')
    return source.locate(at + copied.length)
  }
}
