import { andThen, type MaybePromise } from '../../async/maybe-promise.ts'
import { NativeFunction, native } from '../../jinja/native.ts'
import { textOf } from '../../python/expect.ts'
import { ScriptObject } from '../../python/script-object.ts'
import type { Dict } from '../../values/dict.ts'
import type { Value } from '../../values/value.ts'
import type { FunctionCaller } from '../scope.ts'

/** The `salt` variable: `salt['test.ping']`, `salt.test.ping` and `'test.ping' in salt`. */
export class SaltObject extends ScriptObject {
  readonly typeName = 'salt'

  constructor(private readonly functions: FunctionCaller) {
    super()
  }

  override item(key: Value): MaybePromise<Value | undefined> {
    const name = textOf(key)
    return name === undefined ? undefined : findFunction(this.functions, name)
  }

  override attribute(name: string): Value | undefined {
    if (name.includes('.')) return undefined
    if (name !== 'get') return new SaltModule(this.functions, name)
    const get = native(['key', 'default?'], (key, fallback = null) =>
      andThen(this.item(key), (found) => found ?? fallback),
    )
    return new NativeFunction('get', get)
  }

  override contains(key: Value): MaybePromise<boolean> {
    return andThen(this.item(key), (found) => found !== undefined)
  }
}

class SaltModule extends ScriptObject {
  readonly typeName: string

  constructor(
    private readonly functions: FunctionCaller,
    private readonly name: string,
  ) {
    super()
    this.typeName = `salt.${name}`
  }

  override attribute(name: string): MaybePromise<Value | undefined> {
    return findFunction(this.functions, `${this.name}.${name}`)
  }
}

class SaltFunction extends ScriptObject {
  readonly typeName = 'function'

  constructor(
    private readonly functions: FunctionCaller,
    private readonly name: string,
  ) {
    super()
  }

  override call(positional: readonly Value[], named: Dict): MaybePromise<Value> {
    return this.functions.call(this.name, positional, named)
  }
}

function findFunction(functions: FunctionCaller, name: string): MaybePromise<Value | undefined> {
  if (!name.includes('.')) return undefined
  return andThen(functions.has(name), (exists) => (exists ? new SaltFunction(functions, name) : undefined))
}
