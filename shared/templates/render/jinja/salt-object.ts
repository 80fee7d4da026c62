import { andThen, type MaybePromise } from '../../../base/async/maybe-promise.ts'
import { textOf } from '../../../data/python/expect.ts'
import { ScriptObject } from '../../../data/python/script-object.ts'
import type { Dict } from '../../../data/values/dict.ts'
import type { Value } from '../../../data/values/value.ts'
import { NativeFunction, native } from '../../jinja/values/native.ts'
import { Undefined } from '../../jinja/values/undefined.ts'
import type { FunctionCaller } from '../../scope.ts'

type Call = (positional: readonly Value[], named: Dict) => MaybePromise<Value>

/** The `salt` variable: `salt['test.ping']`, `salt.test.ping` and `'test.ping' in salt`. */
export class SaltObject extends ScriptObject {
  readonly typeName = 'salt'

  constructor(
    private readonly functions: FunctionCaller,
    private readonly strict: boolean,
  ) {
    super()
  }

  override item(key: Value): MaybePromise<Value | undefined> {
    const name = textOf(key)
    if (!name?.includes('.')) return undefined
    const call: Call = (positional, named) => this.functions.call(name, positional, named)
    return andThen(this.functions.has(name), (exists) =>
      exists ? new SaltFunction(call) : new MissingFunction(call, name, this.strict),
    )
  }

  override attribute(name: string): MaybePromise<Value> {
    // Functions are loaded by name and cannot be listed, so the keys serve only for `in`.
    if (name === 'keys')
      return new NativeFunction(
        'keys',
        native([], () => this),
      )
    if (name !== 'get')
      return andThen(this.functions.has(name), (exists) =>
        exists ? new SaltModule(this, name) : new MissingModule(this, name, this.strict),
      )
    const get = native(['key', 'default?'], (key, fallback = null) =>
      andThen(this.item(key), (found) => (found instanceof SaltFunction ? found : fallback)),
    )
    return new NativeFunction('get', get)
  }

  override contains(key: Value): MaybePromise<boolean> {
    return andThen(this.item(key), (found) => found instanceof SaltFunction)
  }
}

class SaltModule extends ScriptObject {
  readonly typeName = 'module'

  constructor(
    private readonly salt: SaltObject,
    private readonly name: string,
  ) {
    super()
  }

  override attribute(name: string): MaybePromise<Value | undefined> {
    return this.salt.item(`${this.name}.${name}`)
  }
}

/** It tests as undefined, but still gives functions, whose refusal says why the module is not there. */
class MissingModule extends Undefined {
  constructor(
    private readonly salt: SaltObject,
    private readonly name: string,
    strict: boolean,
  ) {
    super(`the module '${name}' is not available`, strict)
  }

  override attribute(name: string): MaybePromise<Value | undefined> {
    return this.salt.item(`${this.name}.${name}`)
  }
}

class SaltFunction extends ScriptObject {
  readonly typeName = 'function'

  constructor(override readonly call: Call) {
    super()
  }
}

/** It tests as undefined, but a call still goes through, because the refusal says why the function is not there. */
class MissingFunction extends Undefined {
  constructor(
    override readonly call: Call,
    name: string,
    strict: boolean,
  ) {
    super(`'${name}' is not available`, strict)
  }
}
