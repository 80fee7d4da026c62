import { appendTo } from '../../shared/base/collections/append-to.ts'
import { remember } from '../../shared/base/collections/remember.ts'
import { nearest } from '../../shared/base/errors/suggest.ts'
import { isBlank } from '../../shared/data/params/blanks.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems } from '../../shared/data/values/value.ts'
import type { LowState } from '../compile/compile.ts'
import { GLOBAL_ARGUMENTS, ORDERING_REQUISITES, type OrderingRequisite } from '../compile/keywords.ts'
import { type Chunk, tagOf } from '../compile/lower.ts'
import type { Locate, Reference } from '../compile/problems.ts'
import { type Group, TargetIndex } from './target-index.ts'

export interface Requisite {
  readonly kind: OrderingRequisite
  readonly group: Group
  /** Whether it goes by what its states would do, rather than by what they did. */
  readonly predicted: boolean
  readonly locate: Locate
}

/** One item of a requisite, as written. */
export interface Mention extends Reference {
  readonly kind: OrderingRequisite | (typeof GUARDS)[number] | 'listen' | 'listen_in'
  readonly chunk: Chunk
  readonly locate: Locate
}

/** The requisites that hold a state back only if another fails. */
const GUARDS = ['require', 'require_in', 'watch', 'watch_in'] as const

/** Salt ignores such a word, and trees that have one work by the order of their states. So it orders nothing here either. */
interface MisspeltRequisite {
  readonly word: string
  readonly meant: string
  readonly group: Group
  readonly locate: Locate
}

interface Listen {
  readonly listener: Chunk
  readonly group: Group
}

/** The requisites of a run, resolved. */
export class Graph {
  /** Where `names` repeats a name, Salt runs only the first. */
  readonly chunks: readonly Chunk[]
  readonly listens: Listen[] = []
  /** The `listen` and `listen_in` items that match nothing. */
  readonly unmatchedListens: Mention[] = []
  readonly #index: TargetIndex
  readonly #requisites = new Map<Chunk, Requisite[]>()
  readonly #missing = new Map<Chunk, Mention[]>()
  /** For each state, those that have a `prereq` on it. */
  readonly #precededBy = new Map<Chunk, Set<Chunk>>()

  /** For each state, those that a misspelt `require` or `watch` was meant to make it wait for. */
  readonly #misspelt = new Map<Chunk, MisspeltRequisite[]>()

  constructor(state: LowState) {
    const byTag = new Map<string, Chunk>()
    for (const chunk of state.chunks) if (!byTag.has(tagOf(chunk))) byTag.set(tagOf(chunk), chunk)
    this.chunks = [...byTag.values()]
    this.#index = new TargetIndex({ ...state, chunks: this.chunks })
    for (const chunk of this.chunks) {
      for (const kind of ORDERING_REQUISITES) this.#link(chunk, kind)
      this.#linkListens(chunk)
      this.#noteMisspelt(chunk)
    }
    for (const chunk of this.chunks) this.#completePrereqs(chunk)
  }

  /** A state with a requisite that matches nothing fails at once, and waits for none of the others. */
  requisitesOf(chunk: Chunk): readonly Requisite[] {
    if (this.#missing.has(chunk)) return []
    return this.#requisites.get(chunk) ?? []
  }

  missingOf(chunk: Chunk): readonly Mention[] {
    return this.#missing.get(chunk) ?? []
  }

  misspeltOf(chunk: Chunk): readonly MisspeltRequisite[] {
    return this.#misspelt.get(chunk) ?? []
  }

  #noteMisspelt(chunk: Chunk): void {
    for (const word of chunk.low.keys().map(str)) {
      const meant = requisiteMeantBy(word)
      if (meant === undefined) continue
      for (const mention of mentionsIn(chunk, meant, word)) {
        const group = this.#index.find(mention) ?? []
        const written = { word, meant, locate: mention.locate }
        if (!meant.endsWith('_in')) appendTo(this.#misspelt, chunk, { ...written, group })
        else for (const other of group) appendTo(this.#misspelt, other, { ...written, group: [chunk] })
      }
    }
  }

  #link(chunk: Chunk, kind: OrderingRequisite): void {
    for (const mention of mentionsIn(chunk, kind)) {
      const group = this.#index.find(mention)
      if (group === undefined) appendTo(this.#missing, chunk, mention)
      else this.#add(chunk, { kind, group, predicted: kind === 'prereq', locate: mention.locate })
    }
  }

  #add(chunk: Chunk, requisite: Requisite): void {
    appendTo(this.#requisites, chunk, requisite)
    if (requisite.kind !== 'prerequired') return
    const preceding = remember(this.#precededBy, chunk, () => new Set<Chunk>())
    for (const other of requisite.group) preceding.add(other)
  }

  #linkListens(chunk: Chunk): void {
    for (const mention of [...mentionsIn(chunk, 'listen'), ...mentionsIn(chunk, 'listen_in')]) {
      const group = this.#index.find(mention)
      if (group === undefined) this.unmatchedListens.push(mention)
      else if (mention.kind === 'listen') this.listens.push({ listener: chunk, group })
      else for (const listener of group) this.listens.push({ listener, group: [chunk] })
    }
  }

  /** The compiler writes `prerequired` only for exact names. This adds it for the targets of a glob. */
  #completePrereqs(chunk: Chunk): void {
    for (const { kind, group, locate } of this.#requisites.get(chunk) ?? [])
      if (kind === 'prereq')
        for (const target of group)
          if (!this.#precededBy.get(target)?.has(chunk))
            this.#add(target, { kind: 'prerequired', group: [chunk], predicted: false, locate })
  }
}

function requisiteMeantBy(word: string): (typeof GUARDS)[number] | undefined {
  if (!/^[rw]/i.test(word) || GLOBAL_ARGUMENTS.has(word)) return undefined
  const meant = nearest(word.replace(/^watches/, 'watch'), GUARDS)
  return GUARDS.find((guard) => guard === meant)
}

function mentionsIn(chunk: Chunk, kind: Mention['kind'], word: string = kind): Mention[] {
  const written = chunk.low.get(word)
  if (written === undefined || written === null || isBlank(written)) return []
  return asItems(written).flatMap((item, index) => {
    const [type, name] = item instanceof Dict ? ([...item][0] ?? []) : ['id', item]
    if (type === undefined || name === undefined || name === null) return []
    const [module = ''] = str(type).split('.')
    return { kind, chunk, module, name: str(name), locate: () => chunk.locate(word, index) }
  })
}
