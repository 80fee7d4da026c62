import { appendTo } from '../../shared/base/collections/append-to.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { argumentsOf, type Block, type Declaration, type High } from './high.ts'
import type { Reference } from './problems.ts'

/** One module's block in one declaration. */
export interface Place {
  readonly declaration: Declaration
  readonly module: string
  readonly block: Block
}

export function placesOf(declaration: Declaration): Place[] {
  return Array.from(declaration.blocks, ([module, block]) => ({ declaration, module, block }))
}

interface Tables {
  readonly byValue: Map<Value, (Place & { readonly key: string })[]>
  readonly bySls: Map<string | undefined, Place[]>
}

/** Finds the states that `extend`, `use` and the `_in` requisites name, without a scan for each. */
export class HighIndex {
  #tables: Tables | undefined

  constructor(private readonly high: High) {}

  /** By ID; failing that, every state of the module that has this value for an argument, with `name` preferred. */
  find({ module, name }: Reference): Place[] {
    const declaration = this.high.declarations.get(name)
    const block = declaration?.blocks.get(module)
    if (declaration !== undefined && block !== undefined) return [{ declaration, module, block }]
    const found = this.#indexed.byValue.get(name)?.filter((place) => place.module === module) ?? []
    const named = found.filter((place) => place.key === 'name')
    return named.length > 0 ? named : found
  }

  /** What a requisite with no module means: the first state of that ID, or else the first with that `name`. */
  findBare(name: string): Place | undefined {
    const declaration = this.high.declarations.get(name)
    if (declaration !== undefined) return placesOf(declaration)[0]
    return this.#indexed.byValue.get(name)?.find((place) => place.key === 'name')
  }

  inSls(sls: string): readonly Place[] {
    return this.#indexed.bySls.get(sls) ?? []
  }

  get #indexed(): Tables {
    if (this.#tables !== undefined) return this.#tables
    const tables: Tables = { byValue: new Map(), bySls: new Map() }
    for (const place of [...this.high.declarations.values()].flatMap(placesOf)) {
      appendTo(tables.bySls, place.declaration.sls, place)
      for (const { key, value } of argumentsOf(place.block))
        if (typeof value === 'string') appendTo(tables.byValue, value, { ...place, key })
    }
    this.#tables = tables
    return tables
  }
}
