import { rmSync, statfsSync } from 'node:fs'

export interface CacheEntry {
  /** A file or a folder. */
  readonly path: string
  readonly bytes: number
}

const MAX_CACHE_BYTES = 2 ** 30
/** A cache takes at most this share of the space that would be free without it. */
const SHARE_OF_FREE_SPACE = 1 / 4

/**
 * Removes entries from a cache in `folder` until `incoming` more bytes fit, and gives those that are left. `spare` go
 * in their order. `inUse` go only if the disk cannot otherwise take both the new entry and a copy of it.
 */
export function makeRoom<Entry extends CacheEntry>(
  folder: string,
  incoming: number,
  spare: readonly Entry[],
  inUse: readonly Entry[] = [],
): Entry[] {
  const entries = [...spare, ...inUse]
  let held = entries.reduce((total, { bytes }) => total + bytes, 0)
  const space = freeBytes(folder) + held
  let removed = 0
  for (const { path, bytes } of entries) {
    const fits = removed < spare.length ? held + incoming <= allowance(space) : held + 2 * incoming <= space
    if (fits) break
    rmSync(path, { recursive: true, force: true })
    held -= bytes
    removed++
  }
  return entries.slice(removed)
}

/** Whether a cache of this size is sure to be within its bounds. */
export function hasRoom(folder: string, bytes: number): boolean {
  return bytes <= allowance(freeBytes(folder))
}

/** Whether a cache that was within its bounds may no longer be, because something else has filled the disk. */
export function isDiskShort(folder: string): boolean {
  return !hasRoom(folder, MAX_CACHE_BYTES)
}

function allowance(space: number): number {
  return Math.min(MAX_CACHE_BYTES, space * SHARE_OF_FREE_SPACE)
}

function freeBytes(folder: string): number {
  const { bavail, bsize, blocks } = statfsSync(folder)
  // Some file systems in memory or on a network report no size at all.
  return blocks === 0 ? Number.POSITIVE_INFINITY : bavail * bsize
}
