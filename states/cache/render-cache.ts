import { type Readings, Recorder } from '../../modules/pillar/compile/readings.ts'
import { type InputValues, type Memory, Variants } from '../../modules/pillar/compile/variants.ts'

/** One revision of the trees, as far as the cache needs to know it. */
export interface CachedRevision {
  readonly name: string
  /** Only revisions of one family share renders. */
  readonly family: string
  /** Whether a render that made these readings under another revision would find the same files under this one. */
  holds(readings: Readings): Promise<boolean>
}

export interface Render<T> {
  readonly result: T
  readonly readings: Readings
}

/**
 * Pure renders, each kept with what it read. One serves every minion whose values agree, under every revision that has
 * the same files. It suits a few revisions that do not change, and one render at a time.
 */
export class RenderCache<T> {
  readonly #variants: Variants<Render<T>>
  readonly #revisions = new Set<CachedRevision>()
  /** How many renders it has had to make. */
  rendered = 0

  constructor(
    memory: Memory,
    private readonly bytesOf: (result: T) => number,
  ) {
    this.#variants = new Variants(memory)
  }

  /** Only what has been used under this very revision, which needs no look at a file. */
  peek(key: string, values: InputValues, revision: CachedRevision): Render<T> | undefined {
    return this.#variants.find(`${revision.name} ${key}`, values).leaf
  }

  async get(
    key: string,
    values: InputValues,
    revision: CachedRevision,
    render: (recorder: Recorder) => Promise<T>,
  ): Promise<Render<T>> {
    const known = this.peek(key, values, revision)
    if (known !== undefined) return known
    const made = (await this.#fromAnother(key, values, revision)) ?? (await this.#render(render))
    this.#revisions.add(revision)
    this.#variants.add(`${revision.name} ${key}`, made.readings.inputs, values, made, this.bytesOf(made.result))
    return made
  }

  async #fromAnother(key: string, values: InputValues, revision: CachedRevision): Promise<Render<T> | undefined> {
    for (const { name, family } of this.#revisions) {
      if (name === revision.name || family !== revision.family) continue
      const { leaf } = this.#variants.find(`${name} ${key}`, values)
      if (leaf !== undefined && (await revision.holds(leaf.readings))) return leaf
    }
    return undefined
  }

  async #render(render: (recorder: Recorder) => Promise<T>): Promise<Render<T>> {
    const recorder = new Recorder()
    const result = await render(recorder)
    this.rendered++
    return { result, readings: recorder.readings() }
  }
}
