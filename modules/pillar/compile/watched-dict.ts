import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'

/**
 * A render's private copy of grains, opts or pillar, filled on first use. It tells `onRead` of each key that is looked
 * up, present or not, and calls it with no key when the answer depends on all of them.
 */
export class WatchedDict extends Dict {
  #load: (() => Dict) | undefined

  constructor(
    load: () => Dict,
    private readonly onRead: (key?: string) => void,
  ) {
    super()
    this.#load = load
  }

  override get size(): number {
    this.#read()
    return super.size
  }

  override get(key: Value): Value | undefined {
    this.#read(key)
    return super.get(key)
  }

  override has(key: Value): boolean {
    this.#read(key)
    return super.has(key)
  }

  override entries(): IterableIterator<[Value, Value]> {
    this.#read()
    return super.entries()
  }

  override delete(key: Value): boolean {
    this.#read(key)
    return super.delete(key)
  }

  override set(key: Value, value: Value): this {
    this.#fill()
    return super.set(key, value)
  }

  override clear(): void {
    this.#load = undefined
    super.clear()
  }

  #read(key?: Value): void {
    this.#fill()
    this.onRead(typeof key === 'string' ? key : undefined)
  }

  #fill(): void {
    const entries = this.#load?.() ?? []
    this.#load = undefined
    for (const [key, value] of entries) super.set(key, value)
  }
}
