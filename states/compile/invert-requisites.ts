import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { typeName, type Value } from '../../shared/data/values/value.ts'
import { extendDeclaration, findExtended } from './extend.ts'
import { type Argument, argument, argumentsOf, type Block, type Declaration, excluded, type High } from './high.ts'
import { HighIndex, type Place, placesOf } from './high-index.ts'
import { INVERSE_REQUISITES } from './keywords.ts'
import { type Locate, matchesNothing, type Problems, type Reference } from './problems.ts'
import { dottedTypeComplaint } from './verify.ts'

/**
 * For each item of an `_in` list, Salt visits all the earlier items again, and the repeats show in its low state. They
 * mean nothing and grow with the square of the length, so they are reproduced only for lists up to this long.
 */
const MAX_LIST_WITH_REPEATS = 100

const NOT_INHERITED = new Set([
  ...INVERSE_REQUISITES.keys(),
  ...INVERSE_REQUISITES.values(),
  ...['use', 'use_in', 'onfail_stop', 'name', 'names'],
])

interface Target extends Reference {
  readonly locate: Locate
}

/** Adds to each state the requisites that others declared for it with `_in` and `prereq`, and what it gets by `use`. */
export function invertRequisites(high: High, problems: Problems): void {
  const inverter = new Inverter(high, problems)
  const excludedSls = new Set<string | undefined>(excluded(high, 'sls'))
  for (const declaration of high.declarations.values()) {
    if (excludedSls.has(declaration.sls)) continue
    for (const place of placesOf(declaration)) for (const item of argumentsOf(place.block)) inverter.visit(place, item)
  }
  inverter.apply()
}

class Inverter {
  readonly #index: HighIndex
  /** What is to be added, by the ID or name that it is for. */
  readonly #additions = new Map<string, Declaration>()
  /** The lists among those additions, each with where its items were written. */
  readonly #lists = new Map<string, { readonly items: Value[]; readonly origins: Locate[] }>()

  constructor(
    private readonly high: High,
    private readonly problems: Problems,
  ) {
    this.#index = new HighIndex(high)
  }

  visit(place: Place, item: Argument): void {
    const { key } = item
    const forward = INVERSE_REQUISITES.get(key)
    if (forward === undefined && key !== 'prereq' && key !== 'use' && key !== 'use_in') return
    const self = referenceTo(place)
    for (const target of this.#targets(item)) {
      if (key === 'prereq_in') this.#addRequisite(place, { ...self, locate: target.locate }, 'prerequired', target)
      if (forward !== undefined) {
        this.#addRequisite(place, target, forward, self)
        continue
      }
      const found = this.#index.find(target)
      if (found.length === 0 && key !== 'prereq') this.#ignore(key, target)
      for (const other of found) {
        if (key === 'use') this.#inherit(place, other)
        else if (key === 'use_in') this.#inherit(other, place)
        else this.#addRequisite(place, { ...referenceTo(other), locate: target.locate }, 'prerequired', self)
      }
    }
  }

  apply(): void {
    for (const addition of this.#additions.values()) {
      const target = findExtended(addition, this.#index, this.problems)
      if (target === undefined) continue
      for (const [module, block] of addition.blocks)
        if (!target.blocks.has(module))
          this.problems.warning(`ID '${target.id}' has no ${module} state, so this has no effect`, block.locate())
      extendDeclaration(target, addition.blocks)
    }
  }

  #targets({ key, value, locate }: Argument): Target[] {
    if (value instanceof Dict)
      return [...value].flatMap(([module, name]) => this.#resolve(key, new Dict([[module, name]]), () => locate(key)))
    if (!Array.isArray(value)) {
      if (value !== null)
        this.problems.warning(`'${key}' must be a list; this ${typeName(value)} is ignored`, locate(key))
      return []
    }
    let visited: Target[] = []
    return value.flatMap((item, index) => {
      const targets = this.#resolve(key, item, () => locate(key, index))
      const restarts = value.length > MAX_LIST_WITH_REPEATS || (item instanceof Dict && item.keys()[0] === 'sls')
      if (targets.length === 0 && !restarts) return []
      visited = restarts ? targets : [...visited, ...targets]
      return visited
    })
  }

  #resolve(key: string, item: Value, locate: Locate): Target[] {
    const [type, value] = item instanceof Dict ? ([...item][0] ?? []) : ['id', item]
    if (type === undefined || value === undefined) return []
    const target = { module: str(type), name: str(value), locate }
    if (target.module.includes('.')) {
      this.problems.error(dottedTypeComplaint(target.module), locate())
      return []
    }
    if (type !== 'sls' && type !== 'id') return [target]
    const places = type === 'sls' ? this.#index.inSls(target.name) : [this.#index.findBare(target.name) ?? []].flat()
    const known = places.length > 0 || (type === 'sls' && this.high.rendered.has(target.name))
    if (!known && key !== 'prereq') this.#ignore(key, target)
    return places.map((place) => ({ ...referenceTo(place), locate }))
  }

  #ignore(key: string, target: Target): void {
    this.problems.warning(`${matchesNothing(key, target)} It has no effect.`, target.locate(), target)
  }

  #addRequisite(author: Place, owner: Target, key: string, target: Reference): void {
    const slot = JSON.stringify([owner.name, owner.module, key])
    const list = this.#lists.get(slot) ?? { items: [], origins: [] }
    if (list.items.length === 0) {
      this.#lists.set(slot, list)
      const locate: Locate = (_key, index) => list.origins[typeof index === 'number' ? index : 0]?.()
      this.#additionsFor(author, owner).items.push(argument(key, list.items, locate))
    }
    list.items.push(new Dict([[target.module, target.name]]))
    list.origins.push(owner.locate)
  }

  #inherit(heir: Place, source: Place): void {
    const own = new Set(argumentsOf(heir.block).map(({ key }) => key))
    const { items } = this.#additionsFor(heir, { ...referenceTo(heir), locate: heir.block.locate })
    for (const item of argumentsOf(source.block))
      if (item.pairs.size === 1 && !own.has(item.key) && !NOT_INHERITED.has(item.key)) items.push(item)
  }

  #additionsFor(author: Place, { name, module, locate }: Target): Block {
    const addition = this.#additions.get(name) ?? { ...author.declaration, id: name, blocks: new Map(), locate }
    const block = addition.blocks.get(module) ?? { items: [], locate }
    this.#additions.set(name, addition)
    addition.blocks.set(module, block)
    return block
  }
}

function referenceTo({ module, declaration }: Place): Reference {
  return { module, name: declaration.id }
}
