import { deflateRawSync, inflateRawSync } from 'node:zlib'
import { BrineError, messageOf } from '../errors/brine-error.ts'
import { decodeValue, encodeValue } from '../values/codec.ts'
import type { Value } from '../values/value.ts'
import { MAX_PAYLOAD_BYTES, MAX_RESULT_BYTES } from './limits.ts'

/** A payload's first byte. */
const Format = { plain: 1, deflated: 2 } as const
const DEFLATE_FROM_BYTES = 512

/** A result as the master keeps it. The master never opens one, so a report costs it little and cannot hurt it. */
export function toPayload(value: Value): Uint8Array {
  const encoded = encodeValue(value)
  const deflate = encoded.length >= DEFLATE_FROM_BYTES && encoded.length <= MAX_RESULT_BYTES
  const body = deflate ? deflateRawSync(encoded, { level: 3 }) : encoded
  if (body.length >= MAX_PAYLOAD_BYTES) {
    throw new BrineError(
      'limit',
      `the result takes ${body.length} bytes compressed, and the limit is ${MAX_PAYLOAD_BYTES}`,
    )
  }
  return Buffer.concat([Uint8Array.of(deflate ? Format.deflated : Format.plain), body])
}

/** A payload comes from a minion, so one that cannot be read becomes a message and spoils nobody else's result. */
export function fromPayload(payload: Uint8Array): Value {
  try {
    const body = payload.subarray(1)
    if (payload[0] === Format.plain) return decodeValue(body)
    if (payload[0] === Format.deflated) return decodeValue(inflateRawSync(body, { maxOutputLength: MAX_RESULT_BYTES }))
    throw new Error('unknown format')
  } catch (error) {
    return `ERROR: the minion's result cannot be read: ${messageOf(error)}`
  }
}
