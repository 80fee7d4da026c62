import * as z from 'zod/mini'
import { KEY_BYTES } from '../../shared/crypto/keys.ts'
import { BrineError } from '../../shared/errors/brine-error.ts'
import { unpack } from '../../shared/protocol/frames.ts'
import {
  CHUNK_BYTES,
  MAX_ARGUMENT_BYTES,
  MAX_FILES_PER_REQUEST,
  MAX_GRAINS_BYTES,
  MAX_PAYLOAD_BYTES,
} from '../../shared/protocol/limits.ts'
import type { Body, Header, RequestType } from '../../shared/protocol/messages.ts'
import { isJid, isMinionId } from '../../shared/protocol/names.ts'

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
export const nothing = z.object({})

const duration = z.number().check(z.gt(0))
const grains = bytes(MAX_GRAINS_BYTES)

export const HEADER: z.ZodMiniType<Header> = z.object({
  version: z.int(),
  id: z.int(),
  type: name,
  timeoutMs: duration,
  token: z.optional(name),
})

export const BODIES: { readonly [T in RequestType]: z.ZodMiniType<Body<T>> } = {
  challenge: nothing,
  signIn: z.object({
    id: minionId,
    publicKey,
    role: z.enum(['daemon', 'client']),
    instance: name,
    heartbeatMs: duration,
    challenge: bytes(64),
    proof: bytes(2048),
  }),
  signOut: nothing,
  heartbeat: nothing,
  grains: z.object({ grains }),
  owed: z.object({ after: name }),
  claim: z.object({ jid }),
  report: z.object({
    jid,
    origin: z.enum(['master', 'minion']),
    status: z.enum(['succeeded', 'failed', 'interrupted']),
    retcode: z.int(),
    call: z.optional(z.object({ fun: name, args: bytes(MAX_ARGUMENT_BYTES) })),
    payload: bytes(CHUNK_BYTES, 1),
    offset: whole(0, MAX_PAYLOAD_BYTES),
    size: whole(1, MAX_PAYLOAD_BYTES),
  }),
  pillar: z.object({
    ticket: name,
    grains,
    saltenv: z.optional(name),
    pillarenv: z.optional(name),
    refresh: z.optional(z.boolean()),
  }),
  manifest: z.object({ saltenv: name, known: z.optional(name) }),
  files: z.object({
    saltenv: name,
    wanted: z
      .array(z.object({ hash: name, offset: whole(0, Number.MAX_SAFE_INTEGER), length: whole(1, CHUNK_BYTES) }))
      .check(z.maxLength(MAX_FILES_PER_REQUEST)),
  }),
}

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
