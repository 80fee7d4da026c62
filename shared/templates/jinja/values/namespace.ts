import { ScriptObject } from '../../../data/python/script-object.ts'
import type { Dict } from '../../../data/values/dict.ts'
import { repr } from '../../../data/values/repr.ts'
import type { Value } from '../../../data/values/value.ts'

/** The one kind of object whose attributes `set` may assign, which is how a value gets out of a loop. */
export class Namespace extends ScriptObject {
  readonly typeName = 'Namespace'

  constructor(readonly fields: Dict) {
    super()
  }

  override attribute(name: string): Value | undefined {
    return this.fields.get(name)
  }

  override repr(): string {
    return `<Namespace ${repr(this.fields)}>`
  }
}
