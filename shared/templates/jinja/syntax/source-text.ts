import type { ErrorCode } from '../../../base/errors/brine-error.ts'
import { SourceError, type SourceLocation } from '../../../base/errors/source-error.ts'
import { normalizeText } from '../../../base/text/lines.ts'

const MAX_EXCERPT_LENGTH = 200

/** A template's text as the lexer sees it. Every position in tokens, nodes and code is an offset into `text`. */
export class SourceText {
  #lineStarts: number[] | undefined

  constructor(
    readonly file: string,
    readonly text: string,
  ) {}

  locate(offset: number): SourceLocation {
    this.#lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1)]
    const starts = this.#lineStarts
    const index = lastAtOrBefore(offset, starts.length, (line) => starts[line])
    const start = starts[index] ?? 0
    const line = this.text.slice(start, (starts[index + 1] ?? this.text.length + 1) - 1).replaceAll('\t', ' ')
    const column = offset - start + 1
    const excerpt = line.length > MAX_EXCERPT_LENGTH ? `${line.slice(0, MAX_EXCERPT_LENGTH)}...` : line
    return { file: this.file, line: index + 1, excerpt, column: column > MAX_EXCERPT_LENGTH ? undefined : column }
  }

  errorAt(offset: number, reason: string, code: ErrorCode = 'invalid'): SourceError {
    return new SourceError(code, reason, this.locate(offset))
  }
}

/** Drops a byte-order mark, makes every line end in LF, and drops the last line's end as Jinja does. */
export function normalizeSource(text: string, keepTrailingNewline: boolean): string {
  const clean = normalizeText(text)
  return !keepTrailingNewline && clean.endsWith('\n') ? clean.slice(0, -1) : clean
}

/** Which of `count` consecutive stretches holds `offset`. */
export function lastAtOrBefore(offset: number, count: number, startOf: (index: number) => number | undefined): number {
  let low = 0
  for (let high = count; high - low > 1; ) {
    const middle = (low + high) >>> 1
    if ((startOf(middle) ?? 0) <= offset) low = middle
    else high = middle
  }
  return low
}
