import { digest, type Layer, layerId, slotOf } from '../../modules/pillar/assemble/layer.ts'
import type { Input, Recorder } from '../../modules/pillar/compile/readings.ts'
import { fingerprintOf, type InputValues } from '../../modules/pillar/compile/variants.ts'
import { WatchedDict } from '../../modules/pillar/compile/watched-dict.ts'
import { deepCopy } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { Tuple, type Value } from '../../shared/data/values/value.ts'

/** As in Salt, SLS files share a `pillar` variable that is apart from what functions and managed files read. */
const VIEWS = ['grains', 'opts', 'pillar', 'slsPillar'] as const
type View = (typeof VIEWS)[number]

/** What a template did to one top-level key, which those after it see. With no value, it removed the key. */
export type Edit = [view: View, key: Value, value?: Value]

export interface Given {
  readonly grains: Dict
  /** The same for every run that shares a cache, but for `id`. */
  readonly opts: Dict
  readonly id: string
  readonly pillar: Layer
  /** The pillar as data. It is called only if a template renders, and what it gives is never written to. */
  pillarData(): Dict
}

/** What the templates of one run see of grains, options and pillar. */
export class RunValues implements InputValues {
  /** Empty until a template edits any of them. From then on, a render is shared only with runs that had the same edits. */
  history = ''
  readonly #edits: Edit[] = []
  readonly #views = new Map<View, Dict>()

  constructor(readonly given: Given) {}

  /** Of the value as it was given, before any edit. */
  fingerprint({ source, key }: Input): string {
    const { grains, id, pillar } = this.given
    if (source === 'opts') return id
    if (source === 'grains') return fingerprintOf(key === undefined ? grains : grains.get(key))
    return key === undefined ? layerId(pillar) : (pillar.get(slotOf(key))?.id ?? '')
  }

  /** It must not be written to. */
  view(view: View): Dict {
    let values = this.#views.get(view)
    if (values === undefined) {
      const { grains, opts, id, pillarData } = this.given
      values = view === 'grains' ? grains : view === 'opts' ? opts.copy().set('id', id) : pillarData()
      const edits = this.#edits.filter(([edited]) => edited === view)
      if (edits.length > 0) values = values.copy()
      for (const [, key, value] of edits) value === undefined ? values.delete(key) : values.set(key, value)
      this.#views.set(view, values)
    }
    return values
  }

  /** Copies for one render, and a function that tells afterwards what it did to them. */
  lend(recorder: Recorder): Record<View, Dict> & { edits(): Edit[] } {
    const lend = (view: View): LentDict =>
      new LentDict(
        () => this.view(view),
        (key) => {
          if (view !== 'opts') recorder.input(view === 'grains' ? view : 'pillar', key)
          else if (key === undefined || key === 'id') recorder.input('opts', 'id')
        },
      )
    const lent = { grains: lend('grains'), opts: lend('opts'), pillar: lend('pillar'), slsPillar: lend('slsPillar') }
    lent.pillar.ordered = true
    lent.slsPillar.ordered = true
    return { ...lent, edits: () => VIEWS.flatMap((view) => lent[view].edits().map((edit): Edit => [view, ...edit])) }
  }

  apply(edits: readonly Edit[], editsDigest: string): void {
    if (edits.length === 0) return
    this.#edits.push(...edits)
    this.#views.clear()
    this.history = digest(this.history + editsDigest)
  }
}

/** Copies that a render has left as they were, by their originals. To check one costs much less than to make another. */
const spareCopies = new WeakMap<object, Value>()

/** Copies each value as it is first used, so that a render costs what it reads and not what there is. */
class LentDict extends WatchedDict {
  readonly #used = new Set<Value>()
  readonly #copies = new Map<Value, Value>()
  #isAllUsed = false

  constructor(
    private readonly original: () => Dict,
    onUse: (key?: string) => void,
  ) {
    super(original, (key) => {
      onUse(key)
      if (this.#isAllUsed) return
      this.#isAllUsed = key === undefined
      for (const each of key === undefined ? original().keys() : [key]) this.#copy(each)
    })
  }

  /** A write counts as a read, since whether it changes anything depends on what was there. */
  override set(key: Value, value: Value): this {
    this.has(key)
    return super.set(key, value)
  }

  override clear(): void {
    this.entries()
    super.clear()
  }

  /** It must not be used afterwards, since its copies go on to other renders. */
  edits(): [key: Value, value?: Value][] {
    const keys = this.#isAllUsed ? new Set([...this.#used, ...this.keys()]) : this.#used
    return [...keys].flatMap((key): [Value, Value?][] => {
      const [before, after] = [this.original().get(key), this.get(key)]
      if (before === after) return []
      if (after === undefined) return [[key]]
      if (before === undefined || !isIdentical(before, after)) return [[key, deepCopy(after)]]
      if (this.#copies.get(key) === after && typeof before === 'object' && before !== null)
        spareCopies.set(before, after)
      return []
    })
  }

  #copy(key: Value): void {
    if (this.#used.has(key)) return
    this.#used.add(key)
    const value = this.original().get(key)
    if (typeof value !== 'object' || value === null) return
    const copy = spareCopies.get(value) ?? deepCopy(value)
    spareCopies.delete(value)
    this.#copies.set(key, copy)
    Dict.prototype.set.call(this, key, copy)
  }
}

/** In types and in the order of keys too. `original` has no cycle, which bounds the search. */
function isIdentical(original: Value | undefined, copy: Value | undefined): boolean {
  if (original === copy) return true
  if (original instanceof Dict)
    return (
      copy instanceof Dict && isIdentical(original.keys(), copy.keys()) && isIdentical(original.values(), copy.values())
    )
  if (original instanceof Tuple) return copy instanceof Tuple && isIdentical([...original.items], [...copy.items])
  if (!Array.isArray(original) || !Array.isArray(copy)) return false
  return original.length === copy.length && original.every((item, index) => isIdentical(item, copy[index]))
}
