import type { MaybePromise } from '../../base/async/maybe-promise.ts'
import { BrineError } from '../../base/errors/brine-error.ts'
import type { Dict } from '../values/dict.ts'
import { PyObject, type Value } from '../values/value.ts'

/**
 * An object that takes part in Python's protocols. These hooks are all that a template can reach of it: a missing hook
 * means that the object lacks the protocol, and an undefined result means that it has no such attribute or item.
 */
export abstract class ScriptObject extends PyObject {
  attribute?(name: string): MaybePromise<Value | undefined>
  item?(key: Value): MaybePromise<Value | undefined>
  contains?(value: Value): MaybePromise<boolean>
  call?(positional: readonly Value[], named: Dict): MaybePromise<Value>
  iterate?(): Iterable<Value>
  length?(): number
  /** Throws where the object cannot be used at all, so that its own complaint replaces one about its type. */
  assertUsable?(): void

  repr(): string {
    return `<${this.typeName}>`
  }

  toData(): Value {
    throw new BrineError('invalid', `a '${this.typeName}' object is not data`)
  }

  override isTruthy(): boolean {
    return this.length?.() !== 0
  }
}
