import { randomBytes } from 'node:crypto'

const POOL_BYTES = 4096

let pool = Buffer.alloc(0)
let used = 0

/** Random bytes that are never given out twice. They are drawn in bulk, since each call to OpenSSL takes microseconds. */
export function randomNonce(length: number): Uint8Array {
  if (used + length > pool.length) {
    pool = randomBytes(Math.max(length, POOL_BYTES))
    used = 0
  }
  used += length
  return pool.subarray(used - length, used)
}
