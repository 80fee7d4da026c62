import { appendTo } from '../../shared/base/collections/append-to.ts'
import { remember } from '../../shared/base/collections/remember.ts'
import { compileGlob, hasGlob } from '../../shared/data/python/glob.ts'
import type { LowState } from '../compile/compile.ts'
import type { Chunk } from '../compile/lower.ts'
import type { Reference } from '../compile/problems.ts'

/** The states that one reference matches, in order. All who use that reference share one group. */
export type Group = readonly Chunk[]

/** Finds the states that a requisite names, in a time that depends on how many match rather than how many there are. */
export class TargetIndex {
  readonly #byIdOrName = new GlobTable<number>()
  readonly #bySls = new GlobTable<number>()
  readonly #rendered = new GlobTable<string>()
  readonly #groups = new Map<string, Group | undefined>()

  constructor(private readonly state: LowState) {
    for (const [position, { id, name, sls }] of state.chunks.entries()) {
      this.#byIdOrName.add(id, position)
      if (name !== id) this.#byIdOrName.add(name, position)
      if (sls !== undefined) this.#bySls.add(sls, position)
    }
    for (const sls of state.rendered) this.#rendered.add(sls, sls)
  }

  /** Undefined if nothing matches. An SLS that declares no states gives an empty group. */
  find(reference: Reference): Group | undefined {
    return remember(this.#groups, `${reference.module}:${reference.name}`, () => this.#search(reference))
  }

  #search({ module, name }: Reference): Group | undefined {
    const positions = new Set((module === 'sls' ? this.#bySls : this.#byIdOrName).find(name))
    const group = [...positions]
      .sort((a, b) => a - b)
      .flatMap((position) => this.state.chunks[position] ?? [])
      .filter((chunk) => module === 'sls' || module === 'id' || chunk.module === module)
    return group.length > 0 || (module === 'sls' && this.#rendered.find(name).length > 0) ? group : undefined
  }
}

class GlobTable<T> {
  readonly #items = new Map<string, T[]>()
  #sortedKeys: string[] | undefined

  add(key: string, item: T): void {
    appendTo(this.#items, key, item)
  }

  /** A pattern also matches its own text, so that a name with brackets in it can be required. */
  find(pattern: string): T[] {
    const keys = hasGlob(pattern) ? this.#withPrefix(pattern.replace(/[*?[].*/s, '')).filter(compileGlob(pattern)) : []
    return [pattern, ...keys].flatMap((key) => this.#items.get(key) ?? [])
  }

  #withPrefix(prefix: string): string[] {
    this.#sortedKeys ??= [...this.#items.keys()].sort()
    const keys = this.#sortedKeys
    let start = 0
    for (let end = keys.length; start < end; ) {
      const middle = (start + end) >>> 1
      if ((keys[middle] ?? '') < prefix) start = middle + 1
      else end = middle
    }
    let end = start
    while (keys[end]?.startsWith(prefix)) end++
    return keys.slice(start, end)
  }
}
