import { includes } from '../values/compare.ts'
import type { Dict } from '../values/dict.ts'
import type { Value } from '../values/value.ts'
import { iterateDict, pair } from './iterate.ts'
import { ScriptObject } from './script-object.ts'
import { PySet } from './set.ts'
import { boundedStr } from './size-limits.ts'

const PICKERS = { keys: (key: Value) => key, values: (_key: Value, value: Value) => value, items: pair }

/** The live result of `keys()`, `values()` or `items()`. */
export class DictView extends ScriptObject {
  readonly typeName: string

  constructor(
    private readonly dict: Dict,
    readonly kind: keyof typeof PICKERS,
  ) {
    super()
    this.typeName = `${dict.ordered ? 'odict' : 'dict'}_${kind}`
  }

  override iterate(): Iterable<Value> {
    return iterateDict(this.dict, PICKERS[this.kind])
  }

  override length(): number {
    return this.dict.size
  }

  override contains(value: Value): boolean {
    return this.kind === 'keys' ? this.dict.has(value) : includes(this.toData(), value)
  }

  override toData(): Value[] {
    return Array.from(this.iterate())
  }

  override equals(other: Value): boolean {
    if (!isSetLike(this) || !isSetLike(other)) return this === other
    return this.length() === other.length() && this.toData().every((item) => other.contains(item))
  }

  override repr(): string {
    return `${this.typeName}(${boundedStr(this.toData())})`
  }
}

export function isSetLike(value: Value): value is PySet | DictView {
  return value instanceof PySet || (value instanceof DictView && value.kind !== 'values')
}
