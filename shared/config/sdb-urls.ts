import { Dict } from '../data/values/dict.ts'
import { str } from '../data/values/repr.ts'
import type { Value } from '../data/values/value.ts'

/** An `sdb://` URL within some data. */
export interface SdbUrl {
  readonly url: string
  /** The top-level key that it is under. */
  readonly option: string
  /** The keys and indexes that lead to it. */
  readonly place: Value[]
  replace(value: Value): void
}

export function isSdbProfile(value: Value | undefined): value is Dict {
  return value instanceof Dict && value.has('driver')
}

export function sdbUrlsIn(data: Value, above: readonly Value[] = []): SdbUrl[] {
  const within = (key: Value, item: Value, replace: SdbUrl['replace']): SdbUrl[] => {
    if (typeof item !== 'string') return sdbUrlsIn(item, [...above, key])
    return item.startsWith('sdb://')
      ? [{ url: item, option: str(above[0] ?? key), place: [...above, key], replace }]
      : []
  }
  if (data instanceof Dict)
    return [...data].flatMap(([key, item]) => within(key, item, (value) => data.set(key, value)))
  if (!Array.isArray(data)) return []
  return data.flatMap((item, index) => within(index, item, (value) => data.splice(index, 1, value)))
}
