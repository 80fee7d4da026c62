import type { MaybePromise } from '../../../base/async/maybe-promise.ts'
import { type Bound, bindArguments, type ParameterList } from '../../../data/python/arguments.ts'
import { wrongType } from '../../../data/python/errors.ts'
import { BoundMethod } from '../../../data/python/methods/method.ts'
import { ScriptObject } from '../../../data/python/script-object.ts'
import { Dict } from '../../../data/values/dict.ts'
import { typeName, type Value } from '../../../data/values/value.ts'
import type { Undefined } from './undefined.ts'

export type NativeKind = 'filter' | 'test'

/** What a filter, test or function may ask of the template that calls it. */
export interface CallContext {
  readonly autoescape: boolean
  readonly newlineSequence: string
  /** An undefined value of the environment's kind, which fails with `reason`. */
  undefined(reason: string): Undefined
  filter(name: string, positional: readonly Value[], named?: Dict): MaybePromise<Value>
  test(name: string, positional: readonly Value[], named?: Dict): MaybePromise<Value>
  has(kind: NativeKind, name: string): boolean
  /** The variables that templates have set and that are visible here. Globals are not among them. */
  variables(): Map<string, Value>
  noteImpure(cause: string): void
}

/** A filter, test or function written in TypeScript. A filter's or test's subject is its first positional argument. */
export type Native = (
  name: string,
  positional: readonly Value[],
  named: Dict | undefined,
  context: CallContext,
) => MaybePromise<Value>

/** `run` gets one argument for each parameter, bound as Python binds them, and then the context. */
export function native<const P extends ParameterList>(
  parameters: P,
  run: (...args: [...Bound<P>, CallContext]) => MaybePromise<Value>,
): Native {
  return (name, positional, named, context) => run(...bindArguments(name, parameters, positional, named), context)
}

/** A callable value that needs to know about its caller. */
export abstract class TemplateCallable extends ScriptObject {
  abstract invoke(positional: readonly Value[], named: Dict | undefined, context: CallContext): MaybePromise<Value>
}

export class NativeFunction extends TemplateCallable {
  readonly typeName = 'function'

  constructor(
    private readonly name: string,
    private readonly run: Native,
  ) {
    super()
  }

  invoke(positional: readonly Value[], named: Dict | undefined, context: CallContext): MaybePromise<Value> {
    return this.run(this.name, positional, named, context)
  }

  override repr(): string {
    return `<function ${this.name}>`
  }
}

export function callValue(
  callee: Value,
  positional: readonly Value[],
  named: Dict | undefined,
  context: CallContext,
): MaybePromise<Value> {
  if (callee instanceof BoundMethod) return callee.call(positional, named)
  if (callee instanceof TemplateCallable) return callee.invoke(positional, named, context)
  if (callee instanceof ScriptObject && callee.call !== undefined) return callee.call(positional, named ?? new Dict())
  throw wrongType(`'${typeName(callee)}' object is not callable`, callee)
}
