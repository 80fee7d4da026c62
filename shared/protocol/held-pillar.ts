// A minion tells the master which parts of pillar it holds, by their digests, and the master leaves those out of its answer.
import { hash } from 'node:crypto'
import { BrineError } from '../base/errors/brine-error.ts'
import type { CacheFile } from '../system/crypto/cache-file.ts'
import type { Answer } from './messages.ts'

export const MAX_HELD_PARTS = 1000
/** A smaller part costs less to send than to keep. */
const MIN_HELD_BYTES = 1024

export type HeldParts = Pick<CacheFile, 'keys' | 'get' | 'set'>

/** A part that many minions share is hashed once. */
const digests = new WeakMap<Uint8Array, string>()

function digestOf(part: Uint8Array): string {
  const digest = digests.get(part) ?? hash('sha256', part, 'base64')
  digests.set(part, digest)
  return digest
}

export function withoutHeld(answer: Answer<'pillar'>, held: readonly string[] = []): Answer<'pillar'> {
  if (held.length === 0) return answer
  const known = new Set(held)
  const omitted: [number, string][] = []
  const parts = answer.parts.map((part, index) => {
    if (part.length < MIN_HELD_BYTES || !known.has(digestOf(part))) return part
    omitted.push([index, digestOf(part)])
    return new Uint8Array()
  })
  return { ...answer, parts, omitted }
}

/** Every part of the pillar. Those that came are held from now on. */
export function withHeld({ parts, omitted = [] }: Answer<'pillar'>, held: HeldParts | undefined): Uint8Array[] {
  const large = parts.filter(({ length }) => length >= MIN_HELD_BYTES)
  const whole = [...parts]
  for (const [index, digest] of omitted) {
    const part = held?.get(digest)
    if (part === undefined)
      throw new BrineError('failed', 'the master left out a part of pillar that this minion lacks')
    whole[index] = part
  }
  for (const part of large.slice(0, Math.max(MAX_HELD_PARTS - omitted.length, 0)))
    held?.set(digestOf(part), Buffer.from(part))
  return whole
}
