import { BrineError } from '../../base/errors/brine-error.ts'

/** The deepest that lists and dicts may nest. It also stops a value that contains itself. */
export const MAX_NESTING = 200

const MAX_ITEMS_VISITED = 5_000_000
/** Lower, because the copy of even an empty dict takes hundreds of bytes. */
const MAX_CONTAINERS_VISITED = 1_000_000

/** The depth one level further in; throws past `MAX_NESTING`. */
export function deeper(depth: number): number {
  if (depth >= MAX_NESTING)
    throw new BrineError('limit', `data is nested more than ${MAX_NESTING} levels deep, or contains itself`)
  return depth + 1
}

/**
 * Bounds one pass over nested data. Depth alone would not: `x = [x, x]` sixty times over is shallow and small in
 * memory, yet has more items than could ever be visited.
 */
export class Walk {
  #depth = 0
  #items = 0
  #containers = 0

  /** Runs `visit` on a container of `size` items. */
  within<T>(size: number, visit: () => T): T {
    this.#items += size
    if (this.#items > MAX_ITEMS_VISITED) throw tooMany(`${MAX_ITEMS_VISITED} items`)
    if (++this.#containers > MAX_CONTAINERS_VISITED) throw tooMany(`${MAX_CONTAINERS_VISITED} lists and dicts`)
    this.#depth = deeper(this.#depth)
    const result = visit()
    this.#depth--
    return result
  }
}

function tooMany(limit: string): BrineError {
  return new BrineError('limit', `data holds more than the limit of ${limit}`)
}
