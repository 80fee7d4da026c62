import { encodeValue } from '../../../shared/data/values/codec.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { digest } from '../assemble/layer.ts'
import type { Input } from './readings.ts'

/** The longest text that stands for itself. Grains come from minions, so a longer one must not become a cache key. */
const MAX_LITERAL_LENGTH = 64

/** The values that one request gives to a render. */
export interface InputValues {
  /** Text that is equal for two requests only if a template could not tell their values apart. */
  fingerprint(input: Input): string
}

/** A cache that may drop any entry to stay within its size. */
interface Cache<T> {
  get(key: string): T | undefined
  set(key: string, value: T, bytes: number): void
}

export interface Memory {
  newCache<T extends object>(): Cache<T>
}

/** Asks for one input. The key of each child is this branch's id and a value. */
interface Branch {
  readonly id: number
  readonly input: Input
}

export interface Place<Leaf> {
  /** Requests that reach one key are alike in all that is known to matter. */
  readonly key: string
  readonly leaf?: Leaf
  /** The last input that was asked for on the way. */
  readonly after?: Input
}

/**
 * The renders of each part, as a decision tree. A pure template reads the same input first for everyone, and what it
 * reads next follows from the values so far. So finding a minion's render takes one step for each input that it read,
 * however many renders there are.
 */
export class Variants<Leaf> {
  readonly #nodes: Cache<Branch | { readonly leaf: Leaf }>
  #lastBranch = 0

  constructor(memory: Memory) {
    this.#nodes = memory.newCache()
  }

  find(part: string, values: InputValues): Place<Leaf> {
    let key = part
    let after: Input | undefined
    for (;;) {
      const node = this.#nodes.get(key)
      if (node === undefined || 'leaf' in node) return { key, leaf: node?.leaf, after }
      after = node.input
      key = childKey(node, values)
    }
  }

  /** A branch that an edit has outdated is cut off, and ages out. */
  add(part: string, inputs: readonly Input[], values: InputValues, leaf: Leaf, bytes: number): void {
    let key = part
    for (const input of inputs) {
      const node = this.#nodes.get(key)
      const fits =
        node !== undefined && 'input' in node && node.input.source === input.source && node.input.key === input.key
      const branch = fits ? node : { id: ++this.#lastBranch, input }
      if (!fits) this.#nodes.set(key, branch, 0)
      key = childKey(branch, values)
    }
    this.#nodes.set(key, { leaf }, bytes)
  }
}

function childKey({ id, input }: Branch, values: InputValues): string {
  return `${id} ${values.fingerprint(input)}`
}

export function fingerprintOf(value: Value | undefined): string {
  if (value === undefined) return ''
  return typeof value === 'string' && value.length <= MAX_LITERAL_LENGTH ? `'${value}` : digest(encodeValue(value))
}
