import type { MaybePromise } from '../../../base/async/maybe-promise.ts'
import { invalid } from '../../../data/python/errors.ts'
import { ScriptObject } from '../../../data/python/script-object.ts'
import type { Dict } from '../../../data/values/dict.ts'
import type { Value } from '../../../data/values/value.ts'

/**
 * What a missing name, attribute or item gives. It can be stored, passed and tested. A strict one fails on any other
 * use; a lenient one also prints as nothing, is false and is empty.
 */
export class Undefined extends ScriptObject {
  readonly typeName = 'Undefined'

  constructor(
    private readonly reason: string,
    readonly strict: boolean,
  ) {
    super()
  }

  fail(): never {
    throw invalid(this.reason)
  }

  override assertUsable(): never {
    this.fail()
  }

  override attribute(_name: string): MaybePromise<Value | undefined> {
    this.fail()
  }

  override item(): never {
    this.fail()
  }

  override call(_positional: readonly Value[], _named: Dict): MaybePromise<Value> {
    this.fail()
  }

  override repr(): string {
    return 'Undefined'
  }

  override str(): string {
    return this.#ifLenient('')
  }

  override toData(): Value {
    return this.#ifLenient(null)
  }

  override iterate(): Value[] {
    return this.#ifLenient([])
  }

  override length(): number {
    return this.#ifLenient(0)
  }

  override equals(other: Value): boolean {
    return this.#ifLenient(other instanceof Undefined)
  }

  #ifLenient<T>(result: T): T {
    return this.strict ? this.fail() : result
  }
}
