import { BrineError, type ErrorCode } from './brine-error.ts'
import { SourceError, type SourceLocation } from './source-error.ts'

/**
 * A fault at an offset of a YAML or JSON text. The text may be a template's output and hold secrets, so the message
 * quotes none of it: whoever knows where the text came from decides whether `subject` may be shown.
 */
export class DocumentError extends BrineError {
  override name = 'DocumentError'

  constructor(
    reason: string,
    readonly offset: number,
    /** The key, anchor or tag at fault. */
    readonly subject?: string,
    code: ErrorCode = 'invalid',
  ) {
    super(code, reason)
  }

  /** The same fault at `location`. The subject is named only if the excerpt shows it anyway. */
  at(location: SourceLocation, chain: readonly SourceLocation[] = []): SourceError {
    const shown = this.subject && location.excerpt?.includes(this.subject)
    return new SourceError(this.code, shown ? `${this.message}: '${this.subject}'` : this.message, location, chain)
  }
}

const MAX_EXCERPT = 200

export function locationOfOffset(file: string, text: string, offset: number): SourceLocation {
  const before = text.slice(0, offset)
  const start = before.lastIndexOf('\n') + 1
  const excerpt = /^[^\r\n]*/.exec(text.slice(start, start + MAX_EXCERPT))?.[0]
  const column = offset - start < MAX_EXCERPT ? offset - start + 1 : undefined
  return { file, line: before.split('\n').length, column, excerpt }
}

/** Runs `parse` on `text`, and gives any fault its line. A text with no file name is data, and is not quoted. */
export function parseLocated<T>(text: string, file: string | undefined, parse: () => T): T {
  try {
    return parse()
  } catch (error) {
    if (!(error instanceof DocumentError)) throw error
    const location = locationOfOffset(file ?? '<text>', text, error.offset)
    throw error.at(file === undefined ? { file: location.file, line: location.line } : location)
  }
}
