import * as z from 'zod/mini'
import { MAX_HELD_PARTS } from '../../../shared/protocol/held-pillar.ts'
import {
  CHUNK_BYTES,
  MAX_ARGUMENT_BYTES,
  MAX_FILES_PER_REQUEST,
  MAX_GRAINS_BYTES,
  MAX_MINE_ENTRIES,
  MAX_MINE_ENTRY_BYTES,
  MAX_PAYLOAD_BYTES,
  MAX_PROGRESS_LENGTH,
} from '../../../shared/protocol/limits.ts'
import type { Body, Header, RequestType } from '../../../shared/protocol/messages.ts'
import { MAX_PEER_TIMEOUT_MS } from '../../../shared/protocol/peer-calls.ts'

import { bytes, EVENT, jid, MINE_QUERY, minionId, name, nothing, publicKey, TARGET, whole } from '../../core/schemas.ts'

const MAX_REVISION_LENGTH = 2 ** 17
const duration = z.number().check(z.gt(0))
const revision = z.optional(z.string().check(z.maxLength(MAX_REVISION_LENGTH)))
const grains = bytes(MAX_GRAINS_BYTES)
const MAX_PEER_WAIT_MS = 60_000
const PEER_CALL = { ticket: name, fun: name, args: bytes(MAX_ARGUMENT_BYTES), jid: z.optional(jid) }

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
  tops: z.object({ grains }),
  pillar: z.object({
    ticket: name,
    grains,
    saltenv: z.optional(name),
    pillarenv: z.optional(name),
    refresh: z.optional(z.boolean()),
    revision,
    held: z.optional(z.array(name).check(z.maxLength(MAX_HELD_PARTS))),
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
  pushFile: z.object({
    path: z.array(name),
    offset: whole(0, Number.MAX_SAFE_INTEGER),
    size: whole(0, Number.MAX_SAFE_INTEGER),
    data: bytes(CHUNK_BYTES),
  }),
  peerPublish: z.object({ ...PEER_CALL, ...TARGET, timeoutMs: whole(0, MAX_PEER_TIMEOUT_MS) }),
  peerResults: z.object({
    jid,
    minions: z.optional(z.array(minionId)),
    waitMs: z.optional(whole(1, MAX_PEER_WAIT_MS)),
  }),
  peerRun: z.object(PEER_CALL),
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
