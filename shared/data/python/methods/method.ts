import type { MaybePromise } from '../../../base/async/maybe-promise.ts'
import type { Dict } from '../../values/dict.ts'
import type { Value } from '../../values/value.ts'
import { type Bound, bindArguments, type ParameterList } from '../arguments.ts'
import { ScriptObject } from '../script-object.ts'

export type Method<Self> = (self: Self, name: string, positional: readonly Value[], named: Dict | undefined) => Value
export type Methods<Self> = ReadonlyMap<string, Method<Self>>

/** Gives the function that declares the methods of one type. */
export function methodsOn<Self>() {
  return <const P extends ParameterList>(parameters: P, run: (self: Self, ...args: Bound<P>) => Value): Method<Self> =>
    (self, name, positional, named) =>
      run(self, ...bindArguments(name, parameters, positional, named))
}

/** The same for methods that change their object and give None. */
export function mutatorsOn<Self>() {
  return <const P extends ParameterList>(
    parameters: P,
    run: (self: Self, ...args: Bound<P>) => unknown,
  ): Method<Self> =>
    (self, name, positional, named) => {
      run(self, ...bindArguments(name, parameters, positional, named))
      return null
    }
}

export function methodTable<Self>(methods: Readonly<Record<string, Method<Self>>>): Methods<Self> {
  return new Map(Object.entries(methods))
}

export class BoundMethod<Self> extends ScriptObject {
  readonly typeName = 'builtin_function_or_method'

  constructor(
    private readonly self: Self,
    private readonly name: string,
    private readonly method: Method<Self>,
  ) {
    super()
  }

  override call(positional: readonly Value[], named?: Dict): MaybePromise<Value> {
    return this.method(this.self, this.name, positional, named)
  }

  override repr(): string {
    return `<built-in method ${this.name}>`
  }
}

export function bindMethod<Self>(methods: Methods<Self>, self: Self, name: string): Value | undefined {
  const method = methods.get(name)
  return method && new BoundMethod(self, name, method)
}
