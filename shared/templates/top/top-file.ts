import { SourceError, type SourceLocation } from '../../base/errors/source-error.ts'
import { integer } from '../../data/params/types.ts'
import { isTruthy } from '../../data/values/compare.ts'
import { Dict } from '../../data/values/dict.ts'
import { str } from '../../data/values/repr.ts'
import { isNumeric, type Value } from '../../data/values/value.ts'
import type { Rendered } from '../scope.ts'

export interface TopItem {
  /** A dotted name, or a glob of such. */
  readonly sls: string
  /** Set for `- dev: web`, which takes the SLS from another environment. */
  readonly saltenv?: string
  locate(): SourceLocation
}

/** One target of a top file, with what it assigns. */
export interface TopEntry {
  readonly target: string
  /** The value of `match:`. A target without one is compound. */
  readonly matcher?: string
  /** An entry among the items is a `subfilter`, which applies where both targets match. */
  readonly items: readonly (TopItem | TopEntry)[]
  /** Only pillar heeds `order` and `ignore_missing`. */
  readonly order: number
  readonly ignoreMissing: boolean
  locate(): SourceLocation
}

/** Entries by environment, then by a key for each target. */
export type Top = Map<string, Map<string, TopEntry>>

export interface TopFile {
  /** The dotted names of other top files. */
  readonly includes: readonly TopItem[]
  readonly environments: Top
}

export function parseTop(rendered: Rendered): TopFile {
  const environments: Top = new Map()
  let includes: TopItem[] = []
  for (const [key, body] of dictAt(rendered, [], rendered.value, 'a top file must be a dict of environments')) {
    if (key === 'include') includes = parseIncludes(rendered, body)
    else environments.set(str(key), new Map(parseTargets(rendered, [key], body).map((entry) => [entry.target, entry])))
  }
  return { includes, environments }
}

/**
 * A top file, followed by those that it includes. `open` renders the files that an include names. As in Salt, only the
 * first file's includes count.
 */
export async function withIncludedTops(
  first: Rendered,
  open: (include: TopItem) => Promise<readonly Rendered[]>,
): Promise<TopFile[]> {
  const top = parseTop(first)
  const files = [top]
  for (const include of new Map(top.includes.map((item) => [item.sls, item])).values())
    files.push(...(await open(include)).map(parseTop))
  return files
}

function parseIncludes(rendered: Rendered, body: Value): TopItem[] {
  if (body === null) return []
  if (!Array.isArray(body)) throw invalid(rendered, ['include'], "'include' must be a list of top files")
  return body.map((name, index) => ({ sls: str(name), locate: () => rendered.locate(['include', index]) }))
}

function parseTargets(rendered: Rendered, keys: Value[], body: Value): TopEntry[] {
  const targets = dictAt(rendered, keys, body, 'expected a dict of targets, each with a list of SLS names')
  return Array.from(targets, ([target, items]) => parseEntry(rendered, [...keys, target], str(target), items))
}

function parseEntry(rendered: Rendered, keys: Value[], target: string, body: Value): TopEntry {
  const list = typeof body === 'string' ? [body] : (body ?? [])
  if (!Array.isArray(list)) throw invalid(rendered, keys, 'a target must have a list of SLS names')
  const items: (TopItem | TopEntry)[] = []
  const settings = new Dict()
  for (const [index, item] of list.entries()) {
    const at = [...keys, index]
    const locate = () => rendered.locate(at)
    if (isName(item)) items.push({ sls: str(item), locate })
    else if (!(item instanceof Dict)) throw invalid(rendered, at, 'expected an SLS name')
    else
      for (const [key, value] of item) {
        if (key === 'match' || key === 'order' || key === 'ignore_missing') settings.set(key, value)
        else if (key === 'subfilter') items.push(...parseTargets(rendered, [...at, key], value))
        else if (isName(value)) items.push({ sls: str(value), saltenv: str(key), locate })
        else throw invalid(rendered, at, 'expected an SLS name, with no colon after it')
      }
  }
  const matcher = settings.get('match')
  return {
    target,
    matcher: matcher === undefined ? undefined : str(matcher),
    items,
    order: integer.read(settings.get('order') ?? 0) ?? 0,
    ignoreMissing: isTruthy(settings.get('ignore_missing')),
    locate: () => rendered.locate(keys),
  }
}

function isName(value: Value): boolean {
  return (typeof value === 'string' && value !== '') || isNumeric(value)
}

/** A section that a template left empty counts as an empty dict. */
function dictAt(rendered: Rendered, keys: Value[], value: Value, complaint: string): Dict {
  if (value instanceof Dict) return value
  if (value === null) return new Dict()
  throw invalid(rendered, keys, complaint)
}

function invalid(rendered: Rendered, keys: Value[], reason: string): SourceError {
  return new SourceError('invalid', reason, rendered.locate(keys))
}
