import { deflateRawSync, inflateRawSync } from 'node:zlib'
import { BrineError, messageOf } from '../base/errors/brine-error.ts'
import { listOf, text } from '../data/params/types.ts'
import { decodeValue, encodeValue } from '../data/values/codec.ts'
import type { Value } from '../data/values/value.ts'
import type { Commit } from '../system/files/git-pins.ts'
import { isSecret, type RealValue, type Result } from './job.ts'
import { MAX_PAYLOAD_BYTES, MAX_RESULT_BYTES } from './limits.ts'

/**
 * A payload's first byte. `masked` is followed by the length of a payload, by that payload, which holds the result as it
 * is shown, and by another that holds the real one with its secrets. Without that last part, the real one is withheld.
 * `warned` stands before a payload that holds the shown result, the job's warnings, and perhaps its commits.
 */
const Format = { plain: 1, deflated: 2, masked: 3, warned: 4 } as const
const MASKED_HEADER_BYTES = 5
const DEFLATE_FROM_BYTES = 512
/** Room for a result of one word, with its job's warnings and commits. */
const MAX_WARNED_WORD_BYTES = 8192

/** A result as the master keeps it. The master never opens one, so a report costs it little and cannot hurt it. */
export function toPayload(value: Value): Uint8Array {
  const payload = compress(value)
  if (payload.length + MASKED_HEADER_BYTES > MAX_PAYLOAD_BYTES) {
    throw new BrineError(
      'limit',
      `the result takes ${payload.length} bytes compressed, and the limit is ${MAX_PAYLOAD_BYTES}`,
    )
  }
  return payload
}

/** A result that had something masked keeps its real value too, unless the two together are too large. */
export function resultPayload({
  value,
  real,
  warnings = [],
  commits = [],
}: Pick<Result, 'value' | 'real' | 'warnings' | 'commits'>): Uint8Array {
  const rows = commits.map(({ tree, environment, remote, commit }) => [tree, environment, remote, commit])
  const shown =
    warnings.length + commits.length === 0
      ? toPayload(value)
      : Buffer.concat([
          Uint8Array.of(Format.warned),
          toPayload([value, [...warnings], ...(rows.length > 0 ? [rows] : [])]),
        ])
  if (real === undefined) return shown
  const header = Buffer.alloc(MASKED_HEADER_BYTES, Format.masked)
  header.writeUInt32BE(shown.length, 1)
  const whole = [header, shown, compress([real.value, [...real.secrets]])]
  const fits = whole.reduce((total, { length }) => total + length, 0) <= MAX_PAYLOAD_BYTES
  return Buffer.concat(fits ? whole : [header, shown])
}

/** Cuts the real value off, and opens nothing. */
export function withoutReal(payload: Uint8Array): Uint8Array {
  return payload[0] === Format.masked ? payload.subarray(0, endOfShown(payload)) : payload
}

/** Whether it has masks, and not the values that they stand for. */
export function isWithheld(payload: Uint8Array): boolean {
  return payload[0] === Format.masked && endOfShown(payload) >= payload.length
}

/**
 * The result as it is shown. A payload comes from a minion, so one that cannot be read becomes a message and spoils
 * nobody else's result.
 */
export function fromPayload(payload: Uint8Array): Value {
  try {
    const shown = shownPart(payload)
    return shown[0] === Format.warned ? expandWarned(shown).value : expand(shown)
  } catch (error) {
    return unreadable(error)
  }
}

/** Whether the result is `False`. It opens no payload that is too large to be. */
export function isFalse(payload: Uint8Array): boolean {
  const shown = shownPart(payload)
  return shown.length <= (shown[0] === Format.warned ? MAX_WARNED_WORD_BYTES : 8) && fromPayload(shown) === false
}

export function warningsOfPayload(payload: Uint8Array): string[] {
  return notesOf(payload)?.warnings ?? []
}

export function commitsOfPayload(payload: Uint8Array): Commit[] {
  return notesOf(payload)?.commits ?? []
}

function notesOf(payload: Uint8Array): ReturnType<typeof expandWarned> | undefined {
  const shown = shownPart(payload)
  try {
    return shown[0] === Format.warned ? expandWarned(shown) : undefined
  } catch {
    // The result says that it cannot be read.
    return undefined
  }
}

/** The result with no masks, for acting on. Rather than pass masks off as data, it throws. */
export function realOfPayload(payload: Uint8Array): RealValue {
  if (payload[0] !== Format.masked) return { value: fromPayload(payload), secrets: [] }
  if (isWithheld(payload)) throw new BrineError('denied', 'a result holds secrets, and their real values were withheld')
  try {
    const pair = expand(payload.subarray(endOfShown(payload)))
    const [value, secrets] = Array.isArray(pair) ? pair : []
    if (value === undefined || !Array.isArray(secrets)) throw new Error('its real value is malformed')
    return { value, secrets: secrets.filter(isSecret) }
  } catch (error) {
    return { value: unreadable(error), secrets: [] }
  }
}

function shownPart(payload: Uint8Array): Uint8Array {
  return payload[0] === Format.masked ? payload.subarray(MASKED_HEADER_BYTES, endOfShown(payload)) : payload
}

function expandWarned(shown: Uint8Array): { value: Value; warnings: string[]; commits: Commit[] } {
  const pair = expand(shown.subarray(1))
  const [value, warnings, rows] = Array.isArray(pair) ? pair : []
  if (value === undefined || !Array.isArray(warnings)) throw new Error('its warnings are malformed')
  const commits = Array.isArray(rows) ? rows.flatMap(readCommit) : []
  return { value, warnings: warnings.filter((warning) => typeof warning === 'string'), commits }
}

function readCommit(row: Value): Commit[] {
  const [tree, environment = '', remote = '', commit] = listOf(text).read(row) ?? []
  return (tree === 'states' || tree === 'pillar') && commit !== undefined ? [{ tree, environment, remote, commit }] : []
}

function endOfShown(payload: Uint8Array): number {
  if (payload.length < MASKED_HEADER_BYTES) return payload.length
  return MASKED_HEADER_BYTES + new DataView(payload.buffer, payload.byteOffset).getUint32(1)
}

function compress(value: Value): Uint8Array {
  const encoded = encodeValue(value)
  const deflate = encoded.length >= DEFLATE_FROM_BYTES && encoded.length <= MAX_RESULT_BYTES
  const body = deflate ? deflateRawSync(encoded, { level: 3 }) : encoded
  return Buffer.concat([Uint8Array.of(deflate ? Format.deflated : Format.plain), body])
}

function expand(payload: Uint8Array): Value {
  const body = payload.subarray(1)
  if (payload[0] === Format.plain) return decodeValue(body)
  if (payload[0] === Format.deflated) return decodeValue(inflateRawSync(body, { maxOutputLength: MAX_RESULT_BYTES }))
  throw new Error('unknown format')
}

function unreadable(error: unknown): string {
  return `ERROR: the minion's result cannot be read: ${messageOf(error)}`
}
