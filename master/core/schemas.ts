// Checks on what minions and operators send.
import * as z from 'zod/mini'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { unpack } from '../../shared/protocol/frames.ts'
import { isSecret } from '../../shared/protocol/job.ts'
import { MAX_EVENT_BYTES, MAX_MINE_ENTRIES, MAX_TAG_LENGTH } from '../../shared/protocol/limits.ts'
import { isJid, isMinionId } from '../../shared/protocol/names.ts'
import type { Secret } from '../../shared/secrets/forms.ts'
import { KEY_BYTES } from '../../shared/system/crypto/keys.ts'
import { TARGET_TYPES } from '../../shared/targeting/target-types.ts'

export const bytes = (most: number, least = 0) =>
  z.custom<Uint8Array>(
    (value) => value instanceof Uint8Array && value.length >= least && value.length <= most,
    `${least} to ${most} bytes`,
  )
export const whole = (least: number, most: number) => z.int().check(z.gte(least), z.lte(most))
export const name = z.string().check(z.maxLength(255))
export const jid = z.string().check(z.refine(isJid))
export const minionId = z.string().check(z.refine(isMinionId))
export const publicKey = bytes(KEY_BYTES, KEY_BYTES)
export const milliseconds = z.number().check(z.gte(0), z.lte(Number.MAX_SAFE_INTEGER / 2))
export const nothing = z.object({})
export const TARGET = { target: z.string(), targetType: z.enum(TARGET_TYPES), delimiter: z.optional(name) }
const TAGGED = {
  tag: z.string().check(z.minLength(1), z.maxLength(MAX_TAG_LENGTH)),
  data: bytes(MAX_EVENT_BYTES),
}
export const EVENT = {
  ...TAGGED,
  real: z.optional(z.object({ ...TAGGED, secrets: z.array(z.custom<Secret>(isSecret, 'text or bytes')) })),
}
/** As the master's own processes and its operators fire it. */
export const FIRED_EVENT = { ...EVENT, depth: z.optional(z.int()) }
export const MINE_QUERY = { ...TARGET, names: z.array(name).check(z.maxLength(MAX_MINE_ENTRIES)) }

/** Reads one frame from a peer. The error names the field at fault, and never repeats what was sent. */
export function parseFrame<T>(schema: z.ZodMiniType<T>, frame: Uint8Array, subject: string): T {
  let message: unknown
  try {
    message = unpack(frame)
  } catch {
    throw new BrineError('invalid', `malformed ${subject}: it is not MessagePack`)
  }
  return parseMessage(schema, message, subject)
}

export function parseMessage<T>(schema: z.ZodMiniType<T>, message: unknown, subject: string): T {
  const parsed = schema.safeParse(message)
  if (parsed.success) return parsed.data
  const [issue] = parsed.error.issues
  const expected = issue?.code === 'custom' && issue.message.endsWith('bytes') ? ` (it must have ${issue.message})` : ''
  throw new BrineError('invalid', `malformed ${subject}: bad or missing '${issue?.path.join('.')}'${expected}`)
}
