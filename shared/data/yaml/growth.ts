import { BrineError } from '../../base/errors/brine-error.ts'
import { Dict } from '../values/dict.ts'
import { sequenceItems, type Value } from '../values/value.ts'

/**
 * Throws if `value`, written out, has more than about `most` characters. The YAML loader bounds what aliases add to one
 * document, but each argument of a call is a document, and a few kilobytes of them could fill the memory.
 */
export function refuseGrowth(value: Value, most: number): void {
  let length = 0
  function measure(item: Value): void {
    const own = typeof item === 'bigint' ? String(item) : item
    length += 1 + (typeof own === 'string' || own instanceof Uint8Array ? own.length : 0)
    if (length > most) throw new BrineError('limit', 'YAML aliases make the data too large; write it out')
    for (const inner of item instanceof Dict ? [...item].flat() : (sequenceItems(item) ?? [])) measure(inner)
  }
  measure(value)
}
