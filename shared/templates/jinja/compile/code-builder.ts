import { isTruthy } from '../../../data/values/compare.ts'
import type { Code, Step } from '../runtime/frame.ts'
import type { SourceText } from '../syntax/source-text.ts'
import { Names } from './names.ts'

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
