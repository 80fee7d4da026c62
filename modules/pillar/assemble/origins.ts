// Tells which parts gave a pillar key its value, from a compile whose pieces were traced.

import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { equals } from '../../../shared/data/values/compare.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Source } from './layer.ts'

/** One top-level key of a minion's pillar. */
export interface KeyTrace {
  /** An encoded dict with that key, or an empty one. */
  readonly merged: Uint8Array
  /** In the order of merging. */
  readonly sources: readonly Source[]
}

export type Origin = {
  /** One part, or for a list that was merged, all that added to it. */
  readonly set_by: string[]
  /** The other parts that have the key, in the order of merging. */
  readonly overrides?: string[]
}

/** For the key at `path`, or if that is a dict, for each key within it. It gives no values. */
export function originsOf(trace: KeyTrace, path: readonly string[], delimiter: string): Map<string, Origin> {
  const sources = trace.sources.map(({ part, under, bytes }) => ({
    part,
    data: under.reduceRight((inner, key) => new Dict([[key, inner]]), decodeDict(bytes)),
  }))
  const origins = new Map<string, Origin>()

  /** `given` is what each source has at the place of `value`. */
  function visit(keys: readonly string[], value: Value, given: readonly Given[]): void {
    if (!(value instanceof Dict) || value.size === 0) origins.set(keys.join(delimiter), originOf(value, given))
    else for (const [key, inner] of value) visit([...keys, str(key)], inner, descend(given, key))
  }

  let value: Value = decodeDict(trace.merged)
  let given: Given[] = sources
  let depth = 0
  // An item of a list came from wherever the list did.
  for (; depth < path.length && !Array.isArray(value); depth++) {
    const name = path[depth] ?? ''
    const key: Value = keyIn(value, name) ?? name
    const inner: Value | undefined = value instanceof Dict ? value.get(key) : undefined
    if (inner === undefined) throw missing(path.join(delimiter), path.slice(depth).reduce(descend, given))
    ;[value, given] = [inner, descend(given, key)]
  }
  visit(path.slice(0, depth), value, given)
  return origins
}

interface Given {
  readonly part: string
  readonly data: Value
}

/** A key such as 443 is asked for as text. */
function keyIn(value: Value, name: string): Value | undefined {
  return value instanceof Dict && !value.has(name) ? [...value.keys()].find((key) => str(key) === name) : undefined
}

function descend(given: readonly Given[], key: Value): Given[] {
  return given.flatMap(({ part, data }) => {
    const inner = data instanceof Dict ? data.get(key) : undefined
    return inner === undefined ? [] : [{ part, data: inner }]
  })
}

function originOf(value: Value, given: readonly Given[]): Origin {
  const winner = given.findLast(({ data }) => equals(data, value))
  const isInList = (item: Value): boolean => Array.isArray(value) && value.some((each) => equals(each, item))
  const adders = (): Given[] =>
    given.filter(({ data }) => Array.isArray(data) && data.length > 0 && data.every(isInList))
  const setBy = new Set((winner === undefined ? adders() : [winner]).map(({ part }) => part))
  const others = [...new Set(given.map(({ part }) => part))].filter((part) => !setBy.has(part))
  return { set_by: [...setBy], overrides: others.length > 0 ? others : undefined }
}

function missing(key: string, given: readonly Given[]): BrineError {
  const parts = [...new Set(given.map(({ part }) => part))].join('; ')
  const why = parts === '' ? '' : `. It is in ${parts}, but a later part replaces what holds it`
  return new BrineError('not_found', `the pillar has no key '${key}'${why}`)
}
