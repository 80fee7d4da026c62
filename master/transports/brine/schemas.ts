import * as z from 'zod/mini'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { unpack } from '../../../shared/protocol/frames.ts'
import { isSecret } from '../../../shared/protocol/job.ts'
import {
  CHUNK_BYTES,
  MAX_ARGUMENT_BYTES,
  MAX_EVENT_BYTES,
  MAX_FILES_PER_REQUEST,
  MAX_GRAINS_BYTES,
  MAX_MINE_ENTRIES,
  MAX_MINE_ENTRY_BYTES,
  MAX_PAYLOAD_BYTES,
  MAX_PROGRESS_LENGTH,
  MAX_TAG_LENGTH,
} from '../../../shared/protocol/limits.ts'
import type { Body, Header, RequestType } from '../../../shared/protocol/messages.ts'
import { isJid, isMinionId } from '../../../shared/protocol/names.ts'
import type { Secret } from '../../../shared/secrets/forms.ts'
import { KEY_BYTES } from '../../../shared/system/crypto/keys.ts'
import { TARGET_TYPES } from '../../../shared/targeting/target-types.ts'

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
export const MINE_QUERY = { ...TARGET, names: z.array(name).check(z.maxLength(MAX_MINE_ENTRIES)) }

const MAX_REVISION_LENGTH = 2 ** 17
const duration = z.number().check(z.gt(0))
const revision = z.optional(z.string().check(z.maxLength(MAX_REVISION_LENGTH)))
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
    joinToken: z.optional(name),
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
    ownHighstate: z.optional(z.boolean()),
    endedAt: z.optional(z.int()),
    sentAt: z.optional(z.int()),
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
    revision,
  }),
  progress: z.object({
    jid,
    state: z.optional(z.object({ id: name, index: z.int(), total: z.int() })),
    output: z.optional(z.string().check(z.maxLength(MAX_PROGRESS_LENGTH))),
  }),
  event: z.object({ ...EVENT, ticket: name, jid: z.optional(jid) }),
  readMine: z.object(MINE_QUERY),
  writeMine: z.object({
    put: z
      .array(z.object({ name, payload: bytes(MAX_MINE_ENTRY_BYTES, 1), readers: z.optional(z.object(TARGET)) }))
      .check(z.maxLength(MAX_MINE_ENTRIES)),
    remove: z.union([z.literal('all'), z.array(name).check(z.maxLength(MAX_MINE_ENTRIES))]),
  }),
  revision: z.object({ saltenv: z.optional(name), all: z.optional(z.boolean()), jid: z.optional(jid) }),
  manifest: z.object({ saltenv: name, known: z.optional(name), revision }),
  files: z.object({
    saltenv: name,
    revision,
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
