import { Dict } from '../../shared/data/values/dict.ts'
import { Tuple, type Value, WholeFloat } from '../../shared/data/values/value.ts'
import { MAX_NESTING } from '../../shared/data/values/walk.ts'

/** What JSON lacks is written as an array that starts with one of these tags. */
const Tag = { list: 0, tuple: 1, dict: 2, orderedDict: 3, number: 4, wholeFloat: 5, bigInt: 6, bytes: 7, alias: 8 }

type Tagged = null | boolean | number | string | Tagged[]

/**
 * A value at one moment. Unlike `encodeValue` it keeps all that a template could notice, such as one list standing in two
 * places, and it tells at little cost whether the value has been written to since.
 */
export class Snapshot {
  /** Undefined for a value that is not plain data, such as a macro, or that is nested too deeply. */
  readonly text: string | undefined
  /** Each list, tuple and dict, with its number in the order of the walk. */
  readonly containers = new Map<object, number>()
  readonly #dicts: Dict[] = []
  readonly #writes: number[] = []
  readonly #lists: Value[][] = []
  /** The length of each list, followed by its items. */
  readonly #items: Value[] = []
  #isData = true

  constructor(value: Value) {
    const tagged = this.#take(value, 0)
    this.text = this.#isData ? JSON.stringify(tagged) : undefined
  }

  /** It may be false without a write, as it is for a list that holds NaN. */
  isCurrent(): boolean {
    // Plain loops, since a short job runs this often, and before V8 has optimised it.
    const dicts = this.#dicts
    const writes = this.#writes
    for (let at = 0; at < dicts.length; at++) if (dicts[at]?.writes !== writes[at]) return false
    const lists = this.#lists
    const items = this.#items
    for (let index = 0, next = 0; index < lists.length; index++) {
      const list = lists[index]
      if (list === undefined || list.length !== items[next++]) return false
      for (let at = 0; at < list.length; at++) if (list[at] !== items[next++]) return false
    }
    return true
  }

  #take(value: Value, depth: number): Tagged {
    if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value
    if (typeof value === 'number')
      return Number.isFinite(value) && !Object.is(value, -0) ? value : [Tag.number, numberText(value)]
    if (typeof value === 'bigint') return [Tag.bigInt, String(value)]
    const earlier = this.containers.get(value)
    if (earlier !== undefined) return [Tag.alias, earlier]
    // A subclass of Dict stands for another, whose writes it does not count.
    if (depth < MAX_NESTING && value instanceof Dict && value.constructor === Dict) return this.#takeDict(value, depth)
    if (depth < MAX_NESTING && (Array.isArray(value) || value instanceof Tuple)) return this.#takeItems(value, depth)
    if (value instanceof WholeFloat) return [Tag.wholeFloat, numberText(value.value)]
    if (value instanceof Uint8Array) return [Tag.bytes, Buffer.from(value).toString('base64')]
    this.#isData = false
    return null
  }

  #takeDict(dict: Dict, depth: number): Tagged {
    this.containers.set(dict, this.containers.size)
    this.#dicts.push(dict)
    this.#writes.push(dict.writes)
    const tagged: Tagged[] = [dict.ordered ? Tag.orderedDict : Tag.dict]
    dict.forEach((item, key) => {
      tagged.push(typeof key === 'string' ? key : this.#take(key, depth + 1), this.#take(item, depth + 1))
    })
    return tagged
  }

  #takeItems(sequence: Value[] | Tuple, depth: number): Tagged {
    this.containers.set(sequence, this.containers.size)
    const isList = Array.isArray(sequence)
    if (isList) {
      this.#lists.push(sequence)
      this.#items.push(sequence.length)
      for (let at = 0; at < sequence.length; at++) this.#items.push(sequence[at] ?? null)
    }
    const items = (isList ? sequence : sequence.items).map((item) => this.#take(item, depth + 1))
    items.unshift(isList ? Tag.list : Tag.tuple)
    return items
  }
}

/** Makes a value again from the `text` of its snapshot. */
export function restore(text: string): Value {
  const containers: Value[] = []
  function build(tagged: Tagged | undefined): Value {
    if (typeof tagged !== 'object' || tagged === null) return tagged ?? null
    const tag = tagged[0]
    if (tag === Tag.dict || tag === Tag.orderedDict) {
      const dict = new Dict()
      dict.ordered = tag === Tag.orderedDict
      containers.push(dict)
      for (let at = 1; at < tagged.length; at += 2) dict.set(build(tagged[at]), build(tagged[at + 1]))
      return dict
    }
    if (tag === Tag.list || tag === Tag.tuple) {
      const items: Value[] = []
      const sequence = tag === Tag.list ? items : new Tuple(items)
      containers.push(sequence)
      for (let at = 1; at < tagged.length; at++) items.push(build(tagged[at]))
      return sequence
    }
    const written = String(tagged[1])
    if (tag === Tag.alias) return containers[Number(written)] ?? null
    if (tag === Tag.bytes) return new Uint8Array(Buffer.from(written, 'base64'))
    if (tag === Tag.bigInt) return BigInt(written)
    return tag === Tag.wholeFloat ? new WholeFloat(Number(written)) : Number(written)
  }
  return build(JSON.parse(text))
}

function numberText(value: number): string {
  return Object.is(value, -0) ? '-0' : String(value)
}
