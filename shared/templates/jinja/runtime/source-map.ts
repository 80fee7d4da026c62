import type { SourceLocation } from '../../../base/errors/source-error.ts'
import { lastAtOrBefore, SourceText } from '../syntax/source-text.ts'

/** A stretch of output from `start`. It was copied from the source at `at`, or else made by what stands there. */
export type Stretch = readonly [start: number, source: number, at: number, isCopied: boolean]

/** Where each part of a template's output came from, through loops, includes and macros. It is plain data. */
export interface SourceMap {
  readonly sources: readonly (readonly [file: string, text: string])[]
  readonly stretches: readonly Stretch[]
  /** A line that was taken out of this file before Jinja read it. */
  readonly header?: { readonly file: string; readonly line: number }
}

export interface RenderedText {
  readonly text: string
  sourceMap(): SourceMap
}

/** Gives a way to find the line of a template that produced the character at an offset. */
export function locatorOf(output: RenderedText): (offset: number) => SourceLocation {
  let map: SourceMap | undefined
  const texts: SourceText[] = []
  return (offset) => {
    map ??= output.sourceMap()
    const { sources, stretches, header } = map
    const stretch = stretches[lastAtOrBefore(offset, stretches.length, (index) => stretches[index]?.[0])]
    const [start, source, at, isCopied] = stretch ?? [0, 0, 0, false]
    texts[source] ??= new SourceText(...(sources[source] ?? ['', '']))
    // With a newline_sequence of CRLF the output is longer than the source, which holds no CR.
    const copied = isCopied ? output.text.slice(start, offset).replaceAll('\r\n', '\n') : ''
    return withHeader(texts[source].locate(at + copied.length), header)
  }
}

/** The place in the file as it was written. */
export function withHeader(location: SourceLocation, header: SourceMap['header']): SourceLocation {
  const isAfter = header !== undefined && location.file === header.file && location.line >= header.line
  return isAfter ? { ...location, line: location.line + 1 } : location
}
