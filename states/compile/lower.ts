import { deepCopy } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { repr, str } from '../../shared/data/values/repr.ts'
import { float, isFloat, isNumeric, magnitude, sequenceItems, type Value } from '../../shared/data/values/value.ts'
import { argumentsOf, type High } from './high.ts'
import { type Place, placesOf } from './high-index.ts'
import { REQUISITES } from './keywords.ts'
import type { Locate, Problems } from './problems.ts'

/** One call of one state function. */
export interface Chunk {
  /** Salt's low data: the arguments, with `state`, `fun`, `name`, `__id__` and the rest. */
  readonly low: Dict
  readonly module: string
  readonly fun: string
  readonly id: string
  readonly name: string
  readonly sls?: string
  /** With no keys, where the function is named; with an argument's name, where that was given. */
  readonly locate: Locate
}

export function chunkOf(low: Dict, locate: Locate): Chunk {
  const field = (key: string) => str(low.get(key) ?? null)
  const sls = low.has('__sls__') ? field('__sls__') : undefined
  return { low, module: field('state'), fun: field('fun'), id: field('__id__'), name: field('name'), sls, locate }
}

/** Such as `file.managed`. */
export function functionOf({ module, fun }: Chunk): string {
  return `${module}.${fun}`
}

/** The key of a state's result. */
export function tagOf({ module, id, name, fun }: Chunk): string {
  return `${module}_|-${id}_|-${name}_|-${fun}`
}

/** One chunk for each function and name, sorted by `order`. */
export function lower(high: High, problems: Problems): Chunk[] {
  const places = [...high.declarations.values()].flatMap(placesOf)
  return sortByOrder(places.flatMap((place) => lowerBlock(place, problems)))
}

function lowerBlock({ declaration, module, block }: Place, problems: Problems): Chunk[] {
  const fun = block.items.find((item) => typeof item === 'string')
  if (fun === undefined) return []
  const { id, sls, saltenv } = declaration
  const shared = Dict.of({ state: module, name: id, __sls__: sls, __env__: saltenv, __id__: id })
  const origins = new Map<Value, Locate>()
  const names = new Map<string, NameEntry>()
  for (const { pairs, locate } of argumentsOf(block)) {
    for (const [key, value] of pairs) {
      if (key === 'names') addNames(names, value, locate, problems)
      else if (key !== 'state') shared.set(key, key === 'name' && typeof value !== 'string' ? id : value)
      if (key === 'name' && typeof value !== 'string')
        problems.warning("'name' is not a string, so the ID is used in its place; put it in quotes", locate(key))
      if (origins.has(key) && REQUISITES.has(str(key)))
        problems.warning(`this '${str(key)}' replaces the one before it; put their items in one list`, locate(key))
      origins.set(key, locate)
    }
  }
  const finish = (own: Dict, ownOrigins?: ReadonlyMap<Value, Locate>) =>
    chunkOf(deepCopy(shared).update(deepCopy(own)).set('fun', fun), (...keys) => {
      const [key = null] = keys
      const locate = ownOrigins?.get(key) ?? origins.get(key)
      return locate === undefined ? block.locate() : locate(...keys)
    })
  if (names.size === 0) return [finish(new Dict())]
  return Array.from(names.values(), (entry, index) => finish(entry.low.set('name_order', index + 1), entry.origins))
}

interface NameEntry {
  readonly low: Dict
  readonly origins: Map<Value, Locate>
}

function addNames(names: Map<string, NameEntry>, list: Value, locate: Locate, problems: Problems): void {
  for (const [index, item] of sequenceItems(list)?.entries() ?? []) {
    const [name, own] = (item instanceof Dict && [...item][0]) || [item, null]
    const entry: NameEntry = { low: Dict.of({ name }), origins: new Map() }
    for (const [at, pairs] of (sequenceItems(own ?? []) ?? [null]).entries()) {
      if (!(pairs instanceof Dict)) {
        problems.error('the arguments of one of the names must be a list of `name: value`', locate('names', index))
        continue
      }
      entry.low.update(pairs)
      for (const key of pairs.keys()) entry.origins.set(key, (...keys) => locate('names', index, name, at, ...keys))
    }
    if (!names.has(repr(item))) names.set(repr(item), entry)
  }
}

const LAST = 1_000_000

function sortByOrder(chunks: Chunk[]): Chunk[] {
  let cap = 1
  for (const { low } of chunks) {
    const order = low.get('order')
    if (isNumeric(order) && !isFloat(order) && magnitude(order) >= cap) cap = Number(order) + 100
  }
  return chunks
    .map((chunk) => ({ chunk, order: settleOrder(chunk.low, cap), tie: chunk.module + chunk.name + chunk.fun }))
    .sort((a, b) => a.order - b.order || (a.tie < b.tie ? -1 : Number(a.tie > b.tie)))
    .map(({ chunk }) => chunk)
}

/** Turns `order` into the number that Salt would give it. `cap` is past every number that the states give. */
function settleOrder(low: Dict, cap: number): number {
  const given = low.get('order')
  if (given === undefined) {
    low.set('order', cap)
    return cap
  }
  const position = low.take('name_order')
  let order = isNumeric(given) ? Number(magnitude(given)) : given === 'last' ? cap + LAST : given === 'first' ? 0 : cap
  if (typeof position === 'number') order += position / 10_000
  if (order < 0) order += cap + LAST
  low.set('order', position !== undefined || isFloat(given) ? float(order) : order)
  return order
}
