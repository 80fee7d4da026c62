import type { SourceLocation } from '../../base/errors/source-error.ts'
import type { Rendered } from '../scope.ts'

/** What one renderer hands to the next, with the way back to the line that its author wrote. */
export interface Stage extends Rendered {
  /** Where the character at `offset` came from, if `value` is text. */
  locateOffset(offset: number): SourceLocation
}
