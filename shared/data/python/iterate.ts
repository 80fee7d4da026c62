import { Dict } from '../values/dict.ts'
import { sequenceItems, Tuple, typeName, type Value } from '../values/value.ts'
import { invalid, wrongType } from './errors.ts'
import { ScriptObject } from './script-object.ts'
import { checkItemCount } from './size-limits.ts'
import { characters } from './text.ts'

/** A one-shot iterator. It is true even when empty. */
export class Generator extends ScriptObject {
  readonly typeName = 'generator'
  readonly #iterator: Iterator<Value>

  constructor(items: Iterable<Value>) {
    super()
    this.#iterator = items[Symbol.iterator]()
  }

  /** The iterator has no `return`, so a consumer that stops early leaves the rest for the next one. */
  override iterate(): Iterable<Value> {
    return { [Symbol.iterator]: () => ({ next: () => this.#iterator.next() }) }
  }

  override toData(): Value[] {
    return listOf(this)
  }
}

export function iterate(value: Value): Iterable<Value> {
  const items = iterableOf(value)
  if (items === undefined) throw wrongType(`'${typeName(value)}' object is not iterable`, value)
  return items
}

export function isIterable(value: Value): boolean {
  return iterableOf(value) !== undefined
}

function iterableOf(value: Value): Iterable<Value> | undefined {
  if (typeof value === 'string' || value instanceof Uint8Array) return value
  if (value instanceof Dict) return iterateDict(value, (key) => key)
  return value instanceof ScriptObject ? value.iterate?.() : sequenceItems(value)
}

export function* iterateDict(dict: Dict, pick: (key: Value, value: Value) => Value): Iterable<Value> {
  const size = dict.size
  // The keys are fixed first: a Map would go on for ever if each step removed one key and added another.
  for (const key of dict.keys()) {
    const value = dict.get(key)
    if (value === undefined) throw invalid('dictionary keys changed during iteration')
    yield pick(key, value)
    if (dict.size !== size) throw invalid('dictionary changed size during iteration')
  }
}

/** Python's `list()`: always a new array. */
export function listOf(value: Value): Value[] {
  if (typeof value === 'string') checkItemCount(value.length)
  return value instanceof Dict ? value.keys() : Array.from(iterate(value))
}

export function sizeOf(value: Value): number | undefined {
  if (typeof value === 'string') return characters(value).length
  if (value instanceof Uint8Array) return value.length
  if (value instanceof Dict) return value.size
  return value instanceof ScriptObject ? value.length?.() : sequenceItems(value)?.length
}

export function lengthOf(value: Value): number {
  const size = sizeOf(value)
  if (size === undefined) throw wrongType(`object of type '${typeName(value)}' has no len()`, value)
  return size
}

/** The items of `a, b = value`. */
export function unpack(value: Value, count: number): readonly Value[] {
  if (!isIterable(value)) throw wrongType(`cannot unpack non-iterable ${typeName(value)} object`, value)
  const items = sequenceItems(value) ?? listOf(value)
  if (items.length > count) throw invalid(`too many values to unpack (expected ${count})`)
  if (items.length < count) throw invalid(`not enough values to unpack (expected ${count}, got ${items.length})`)
  return items
}

/** What `dict()` and `dict.update()` take: a mapping, or pairs. */
export function entriesOf(value: Value): [Value, Value][] {
  if (value instanceof Dict) return [...value]
  return listOf(value).map((item, index) => {
    if (!isIterable(item))
      throw wrongType(`cannot convert dictionary update sequence element #${index} to a sequence`, item)
    const items = listOf(item)
    if (items.length !== 2)
      throw invalid(`dictionary update sequence element #${index} has length ${items.length}; 2 is required`)
    return [items[0] ?? null, items[1] ?? null]
  })
}

export function pair(first: Value, second: Value): Tuple {
  return new Tuple([first, second])
}
