import { isTruthy } from '../../../data/values/compare.ts'
import type { Code, Step } from '../runtime/frame.ts'
import type { SourceText } from '../syntax/source-text.ts'
import { Names } from './names.ts'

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

/** Far more than the parser's limit, because a chain such as `a + b + c` nests in the tree but not in the text. */
const MAX_TREE_DEPTH = 1000

/** A place in the code. Steps may refer to it before it is placed. */
export class Label {
  step = -1
}

/** What the pieces of code of one template share while they are compiled. */
export class Compilation {
  readonly names = new Names()
  readonly blocks = new Map<string, Code>()
  /** Whether an `extends` has been seen. From there on, the template's own output may have to be skipped. */
  mayExtend = false
  #depth = 0

  constructor(readonly source: SourceText) {}

  descend(at: number): void {
    if (++this.#depth > MAX_TREE_DEPTH)
      throw this.source.errorAt(at, `an expression chains more than the limit of ${MAX_TREE_DEPTH} operations`, 'limit')
  }

  ascend(): void {
    this.#depth--
  }
}

export class CodeBuilder implements Code {
  readonly steps: Step[] = []
  readonly offsets: number[] = []

  constructor(readonly compilation: Compilation) {}

  emit(at: number, step: Step): void {
    this.steps.push(step)
    this.offsets.push(at)
  }

  place(label = new Label()): Label {
    label.step = this.steps.length
    return label
  }

  jump(at: number, label: Label): void {
    this.emit(at, (frame) => {
      frame.nextStep = label.step
    })
  }

  /** Pops a value, and jumps if its truth is `truth`. */
  jumpIf(truth: boolean, at: number, label: Label): void {
    this.emit(at, (frame) => {
      if (isTruthy(frame.pop()) === truth) frame.nextStep = label.step
    })
  }

  fail(at: number, reason: string): never {
    throw this.compilation.source.errorAt(at, reason)
  }
}

export function enclosed(place: Place): Place {
  return { ...place, isTopLevel: false, depth: place.depth + 1 }
}
