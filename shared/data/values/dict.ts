import { BrineError } from '../../base/errors/brine-error.ts'
import { isNumeric, magnitude, PyObject, Tuple, typeName, type Value } from './value.ts'
import { Walk } from './walk.ts'

type Slot = string | number | bigint | null

/** Starts the slot of a tuple or bytes key. Text never holds a lone surrogate followed by NUL. */
const COMPOSITE = '\udfff\0'

/**
 * Python's dict: keys keep their type and order, and 1, 1.0 and True are one key.
 * Every read goes through `get`, `has`, `size` or `entries`, so a subclass can watch them.
 */
export class Dict implements Iterable<[Value, Value]> {
  /** True for what Salt holds as an OrderedDict (pillar, SLS data), whose keys the `yaml` filter does not sort. */
  ordered = false

  readonly #values = new Map<Slot, Value>()
  /** Only the keys that differ from their slot. */
  #keys: Map<Slot, Value> | undefined
  #writes = 0

  constructor(entries?: Iterable<readonly [Value, Value]>) {
    if (entries !== undefined) for (const entry of entries) this.#store(entry[0], entry[1])
  }

  /** A dict from an object literal, leaving out undefined fields. For fixed keys only: objects reorder numeric ones. */
  static of(fields: Readonly<Record<string, Value | undefined>>): Dict {
    const dict = new Dict()
    for (const key of Object.keys(fields)) {
      const value = fields[key]
      if (value !== undefined) dict.set(key, value)
    }
    return dict
  }

  /** Rises with each write, so that a cache can tell cheaply that there has been none. */
  get writes(): number {
    return this.#writes
  }

  get size(): number {
    return this.#values.size
  }

  get(key: Value): Value | undefined {
    return this.#values.get(typeof key === 'string' ? key : slotOf(key))
  }

  has(key: Value): boolean {
    return this.#values.has(slotOf(key))
  }

  set(key: Value, value: Value): this {
    this.#writes++
    if (typeof key === 'string') this.#values.set(key, value)
    else this.#store(key, value)
    return this
  }

  delete(key: Value): boolean {
    const slot = slotOf(key)
    this.#writes++
    this.#keys?.delete(slot)
    return this.#values.delete(slot)
  }

  /** Removes an entry, and gives its value. */
  take(key: Value): Value | undefined {
    const value = this.get(key)
    this.delete(key)
    return value
  }

  clear(): void {
    this.#writes++
    this.#keys = undefined
    this.#values.clear()
  }

  update(entries: Iterable<readonly [Value, Value]>): this {
    if (entries instanceof Dict) {
      entries.forEach((value, key) => {
        this.set(key, value)
      })
    } else for (const entry of entries) this.set(entry[0], entry[1])
    return this
  }

  entries(): IterableIterator<[Value, Value]> {
    return this.#keys === undefined ? this.#values.entries() : this.#entriesWithKeys(this.#keys)
  }

  /** For walks over whole trees: in code that V8 has not optimised, as in a short job, `for…of` costs four times as much. */
  forEach(visit: (value: Value, key: Value) => void): void {
    if (this.#isPlain()) this.#values.forEach(visit)
    else for (const [key, value] of this) visit(value, key)
  }

  keys(): Value[] {
    return this.#isPlain() ? [...this.#values.keys()] : Array.from(this.entries(), ([key]) => key)
  }

  values(): Value[] {
    return this.#isPlain() ? [...this.#values.values()] : Array.from(this.entries(), ([, value]) => value)
  }

  /** A shallow copy. */
  copy(): Dict {
    const copy = new Dict()
    copy.ordered = this.ordered
    this.forEach((value, key) => {
      copy.set(key, value)
    })
    return copy
  }

  [Symbol.iterator](): IterableIterator<[Value, Value]> {
    return this.entries()
  }

  /** Whether the map alone gives the entries, and nobody watches them being read. */
  #isPlain(): boolean {
    return this.#keys === undefined && this.constructor === Dict
  }

  #store(key: Value, value: Value): void {
    const slot = slotOf(key)
    if (slot !== key && !this.#values.has(slot)) {
      this.#keys ??= new Map()
      this.#keys.set(slot, key)
    }
    this.#values.set(slot, value)
  }

  *#entriesWithKeys(keys: ReadonlyMap<Slot, Value>): IterableIterator<[Value, Value]> {
    for (const [slot, value] of this.#values) yield [keys.get(slot) ?? slot, value]
  }
}

function slotOf(key: Value, walk?: Walk): Slot {
  if (typeof key === 'string' || key === null) return key
  if (isNumeric(key)) return magnitude(key)
  if (key instanceof Tuple) return tupleSlot(key, walk)
  if (key instanceof Uint8Array) return `${COMPOSITE}b${key.join()}`
  if (key instanceof PyObject) return slotOf(key.toData(), walk)
  throw new BrineError('invalid', `unhashable type: '${typeName(key)}'`)
}

/** Each item follows its length, so nothing needs escaping, which would double the slot at every level of nesting. */
function tupleSlot({ items }: Tuple, walk = new Walk()): string {
  return walk.within(items.length, () => {
    let joined = `${COMPOSITE}t`
    for (const item of items) {
      const slot = slotOf(item, walk)
      const text = String(slot)
      joined += `${(typeof slot)[0]}${text.length}:${text}`
    }
    return joined
  })
}
