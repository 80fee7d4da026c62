import type { Label } from './code-builder.ts'

/** Where a statement stands. */
export interface Place {
  /** Outside every block but `if`. */
  readonly isTopLevel: boolean
  /** Whether text written here is the template's own output, which `extends` turns off. */
  readonly writesPage: boolean
  /** How many enclosures the frame holds here. */
  readonly depth: number
  /** The innermost loop that `break` and `continue` can reach; `depth` includes its own enclosure. */
  readonly loop?: { readonly next: Label; readonly exit: Label; readonly depth: number }
}

export const TEMPLATE_START: Place = { isTopLevel: true, writesPage: true, depth: 0 }

/** The start of code that runs in a frame of its own. */
export const FRAME_START: Place = { isTopLevel: false, writesPage: false, depth: 0 }

export function enclosed(place: Place): Place {
  return { ...place, isTopLevel: false, depth: place.depth + 1 }
}
