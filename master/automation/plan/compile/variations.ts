// One SLS that holds a host's name would cost every minion a compile of all its states. But the compiler only copies
// most arguments. So minions whose renders have the same shape share the compile of the first, the model, and each keeps
// the arguments in which it varies.
import { digest } from '../../../../modules/pillar/assemble/layer.ts'
import { compileGlob, hasGlob } from '../../../../shared/data/python/glob.ts'
import { encodeValue } from '../../../../shared/data/values/codec.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { repr, str } from '../../../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../../../shared/data/values/value.ts'
import { argumentsOf, type High } from '../../../../states/compile/high.ts'
import { GLOBAL_ARGUMENTS, INVERSE_REQUISITES, REQUISITES } from '../../../../states/compile/keywords.ts'
import type { Chunk } from '../../../../states/compile/lower.ts'

/** An argument that the compiler only copies. */
interface Slot {
  readonly id: string
  readonly module: string
  readonly argument: string
  readonly value: Value
  readonly text: string
}

export interface Shape {
  /** Of all but the slots' values. */
  readonly digest: string
  readonly slots: readonly Slot[]
}

export interface Variation extends Slot {
  readonly model: Slot
}

const CONDITIONS = new Set(['onlyif', 'unless', 'creates', 'check_cmd', 'runas'])
/** The compiler or the comparison acts on these. */
const STRUCTURAL = new Set(['state', 'fun', 'source', 'template', 'filename', 'name_order'])
const REFERRING = new Set([...REQUISITES, ...INVERSE_REQUISITES.keys(), 'listen_in', 'filename'])

/** `namesMayVary` is false where names can decide the order of states. */
export function shapeOf(data: Value, namesMayVary: boolean): Shape {
  const slots: Slot[] = []
  function blockShape(id: string, module: string, items: Value): Value {
    if (!Array.isArray(items)) return items
    const keys = items.flatMap((item) => (item instanceof Dict ? item.keys() : []))
    if (keys.includes('names') || new Set(keys).size < keys.length) return items
    return items.map((item) => {
      const [argument, value] = (item instanceof Dict && item.size === 1 && [...item][0]) || []
      if (typeof argument !== 'string' || value === undefined || !isCopied(argument)) return item
      const text = repr(value)
      if (typeof value === 'boolean' || text.includes('salt://')) return item
      if (argument === 'name' && (!namesMayVary || typeof value !== 'string' || keys.includes('order'))) return item
      slots.push({ id, module, argument, value, text })
      return [argument]
    })
  }
  const shape = Array.from(data instanceof Dict ? data : [[null, data] as const], ([key, body]): Value => {
    if (!(body instanceof Dict) || typeof key !== 'string' || /^(extend|include|exclude|__.*)$/.test(key))
      return [key, body]
    return [key, Array.from(body, ([state, items]) => [state, blockShape(key, str(state).replace(/\..*/s, ''), items)])]
  })
  return { digest: digest(encodeValue([slots.length, shape])), slots }
}

function isCopied(argument: string): boolean {
  if (GLOBAL_ARGUMENTS.has(argument)) return CONDITIONS.has(argument)
  return !STRUCTURAL.has(argument) && !argument.startsWith('__')
}

/** The two have one digest. */
export function variationsOf(own: Shape, model: Shape): Variation[] {
  return own.slots.flatMap((slot, index) => {
    const other = model.slots[index]
    return other === undefined || other.text === slot.text ? [] : { ...slot, model: other }
  })
}

/** All that the states of one highstate say about each other. */
export class References {
  readonly #names = new Set<string>()
  readonly #globs: ((name: string) => boolean)[] = []
  /** The IDs whose arguments another SLS may replace. */
  readonly #extended = new Set<string>()
  #hasUse = false

  /** `high` is as it was gathered. */
  constructor({ declarations, extensions }: High) {
    const extended = new Set(extensions.map(({ id }) => id))
    for (const { id, blocks } of [...declarations.values(), ...extensions]) {
      this.#names.add(id)
      if (extended.has(id)) this.#extended.add(id)
      for (const [key, value] of [...blocks.values()].flatMap(argumentsOf).flatMap(({ pairs }) => [...pairs])) {
        this.#hasUse ||= key === 'use' || key === 'use_in'
        if (key === 'name' && extended.has(str(value))) this.#extended.add(id)
        if (key === 'names' || REFERRING.has(str(key))) this.#note(value)
      }
    }
  }

  /** Whether the compile would have come out the same with this variation, but for that one argument. */
  allow({ id, argument, value, model }: Variation): boolean {
    if (this.#hasUse || this.#extended.has(id)) return false
    const isNamed = (name: string): boolean => this.#names.has(name) || this.#globs.some((matches) => matches(name))
    return argument !== 'name' || !(isNamed(str(value)) || isNamed(str(model.value)))
  }

  #note(value: Value): void {
    const items = value instanceof Dict ? [...value].flat() : sequenceItems(value)
    if (items !== undefined) {
      for (const item of items) this.#note(item)
      return
    }
    const name = str(value)
    if (hasGlob(name) && !this.#names.has(name)) this.#globs.push(compileGlob(name))
    this.#names.add(name)
  }
}

/** The chunk itself if none of the variations is for it. */
export function varied(chunk: Chunk, variations: readonly Variation[]): Chunk {
  const own = variations.filter(({ id, module }) => id === chunk.id && module === chunk.module)
  if (own.length === 0) return chunk
  const low = chunk.low.copy().update(own.map(({ argument, value }) => [argument, value] as const))
  return { ...chunk, low, name: str(low.get('name') ?? chunk.name) }
}
