import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { BrineError, isSystemError } from '../../../base/errors/brine-error.ts'
import { SourceError, type SourceLocation } from '../../../base/errors/source-error.ts'
import { didYouMean } from '../../../base/errors/suggest.ts'
import { invalid } from '../../../data/python/errors.ts'
import type { Dict } from '../../../data/values/dict.ts'
import type { Value } from '../../../data/values/value.ts'
import { BUILTIN_FILTERS } from '../builtins/filters/index.ts'
import { BUILTIN_TESTS } from '../builtins/tests.ts'
import type { LoopState } from '../values/loop.ts'
import type { CallContext, Native, NativeKind } from '../values/native.ts'
import { Undefined } from '../values/undefined.ts'
import { Output } from './output.ts'
import type { Scope } from './scope.ts'
import type { Session, Template } from './session.ts'
import type { TemplateRun } from './template-run.ts'

/** One instruction of a stack machine. A value that it gives, at once or later, is pushed on the stack. */
// biome-ignore lint/suspicious/noConfusingVoidType: many steps are called for their effect alone
export type Step = (frame: Frame) => MaybePromise<Value | undefined | void>

export interface Code {
  readonly steps: readonly Step[]
  /** Where in the source each step comes from. */
  readonly offsets: readonly number[]
}

/** What code sees from the place where it is written. A macro keeps this from its definition. */
export interface Surroundings {
  readonly template: Template
  readonly run: TemplateRun
  readonly scope: Scope
  readonly autoescape: boolean
}

/** What a block puts back when it ends, or when `break` or `continue` leaves it. */
interface Enclosure {
  readonly scope: Scope
  readonly output: Output
  readonly autoescape: boolean
  readonly loop?: LoopState
}

/**
 * Runs one piece of code: a template, macro, block or loop condition. All of its state is in these fields, so it can
 * stop at any step that gives a promise and go on later; code that meets no promise makes none.
 */
export class Frame implements CallContext {
  readonly template: Template
  readonly run: TemplateRun
  scope: Scope
  autoescape: boolean
  nextStep = 0
  readonly enclosures: Enclosure[] = []

  constructor(
    readonly session: Session,
    private readonly code: Code,
    surroundings: Surroundings,
    public output: Output,
    readonly stack: Value[] = [],
  ) {
    this.template = surroundings.template
    this.run = surroundings.run
    this.scope = surroundings.scope
    this.autoescape = surroundings.autoescape
  }

  execute(): MaybePromise<void> {
    this.session.budget.enter()
    const pending = this.#runUntilPending()
    return pending && this.#finishLater(pending)
  }

  /** Runs other code in a frame of its own, and gives what it wrote. */
  capture(code: Code, surroundings: Surroundings, stack?: Value[]): MaybePromise<Output> {
    const output = new Output(surroundings.template.source)
    return andThen(new Frame(this.session, code, surroundings, output, stack).execute(), () => {
      this.session.noteCaptured(output)
      return output
    })
  }

  surroundings(): Surroundings {
    return { template: this.template, run: this.run, scope: this.scope, autoescape: this.autoescape }
  }

  pop(): Value {
    return this.stack.pop() ?? null
  }

  popMany(count: number): Value[] {
    // Several times faster than `splice` for the few values of a call.
    const values = new Array<Value>(count)
    for (let index = count - 1; index >= 0; index--) values[index] = this.pop()
    return values
  }

  enclose(loop?: LoopState): void {
    this.enclosures.push({ scope: this.scope, output: this.output, autoescape: this.autoescape, loop })
  }

  /** Goes back to how things were when `enclosure` began. */
  restore(enclosure: Enclosure | undefined): void {
    if (enclosure === undefined) throw new Error('a block ended that never began')
    this.scope = enclosure.scope
    this.output = enclosure.output
    this.autoescape = enclosure.autoescape
  }

  get newlineSequence(): string {
    return this.session.compiler.syntax.newlineSequence
  }

  undefined(reason: string): Undefined {
    return new Undefined(reason, !this.session.environment.lenient)
  }

  filter(name: string, positional: readonly Value[], named?: Dict): MaybePromise<Value> {
    this.session.budget.tick()
    return (this.#find('filter', name) ?? this.#findLate('filter', BUILTIN_FILTERS))(name, positional, named, this)
  }

  test(name: string, positional: readonly Value[], named?: Dict): MaybePromise<Value> {
    this.session.budget.tick()
    return (this.#find('test', name) ?? this.#findLate('test', BUILTIN_TESTS))(name, positional, named, this)
  }

  has(kind: NativeKind, name: string): boolean {
    return this.#find(kind, name) !== undefined
  }

  variables(): Map<string, Value> {
    return this.scope.snapshot().own
  }

  noteImpure(cause: string): void {
    this.session.environment.noteImpure?.(cause)
  }

  #find(kind: NativeKind, name: string): Native | undefined {
    const { filters, tests } = this.session.environment
    if (kind === 'filter') return filters?.get(name) ?? BUILTIN_FILTERS.get(name)
    return tests?.get(name) ?? BUILTIN_TESTS.get(name)
  }

  #findLate(kind: NativeKind, known: ReadonlyMap<string, Native>): Native {
    return (name, ...call) =>
      andThen(this.session.environment.findLate?.(kind, name), (found) =>
        (found ?? noSuch(kind, name, known))(name, ...call),
      )
  }

  #runUntilPending(): Promise<unknown> | undefined {
    const { steps } = this.code
    try {
      for (let step = steps[this.nextStep++]; step !== undefined; step = steps[this.nextStep++]) {
        const result = step(this)
        if (result instanceof Promise) return this.#pushLater(result)
        if (result !== undefined) this.stack.push(result)
      }
    } catch (error) {
      throw this.#located(error)
    }
    this.session.budget.leave()
    return undefined
  }

  async #pushLater(pending: ReturnType<Step>): Promise<void> {
    try {
      const result = await pending
      if (result !== undefined) this.stack.push(result)
    } catch (error) {
      throw this.#located(error)
    }
  }

  async #finishLater(first: Promise<unknown>): Promise<void> {
    for (let pending: Promise<unknown> | undefined = first; pending; pending = this.#runUntilPending()) {
      await pending
      this.session.budget.resumeAfterWait()
    }
  }

  #located(error: unknown): unknown {
    const here = this.template.source.locate(this.code.offsets[this.nextStep - 1] ?? 0)
    if (error instanceof SourceError)
      return isSameLine(error.chain.at(-1) ?? error.location, here) ? error : error.reachedFrom(here)
    if (error instanceof BrineError) return new SourceError(error.code, error.message, here)
    if (isSystemError(error)) return new SourceError('failed', error.message, here)
    // V8's own limits: the stack, and the sizes of strings and arrays.
    if (error instanceof RangeError) {
      const limit = error.message.includes('stack')
        ? 'nested past the limit of the stack'
        : 'past the limit of its size'
      return new SourceError('limit', `a value is ${limit}`, here)
    }
    return error
  }
}

function isSameLine(a: SourceLocation, b: SourceLocation): boolean {
  return a.file === b.file && a.line === b.line
}

function noSuch(kind: NativeKind, name: string, known: ReadonlyMap<string, Native>): never {
  throw invalid(`No ${kind} named '${name}'.${didYouMean(name, known.keys())}`)
}
