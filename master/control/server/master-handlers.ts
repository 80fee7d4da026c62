import * as z from 'zod/mini'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { type EventSources, followEvents } from '../../core/events/follow-events.ts'
import { bytes, EVENT, FIRED_EVENT, jid, milliseconds, name, nothing, whole } from '../../core/schemas.ts'
import type { Store } from '../../core/store.ts'
import type { FileServer } from '../../core/trees/file-server.ts'
import type { Health } from '../protocol/health.ts'
import type { Handlers } from './server.ts'

export const MAX_RECORD_BYTES = 8 * 2 ** 20
const MAX_PAGE = 2000

const PLACE = { collection: name, key: name }
const value = bytes(MAX_RECORD_BYTES)

interface MasterParts extends EventSources {
  readonly store: Store
  readonly files: FileServer
  readonly health: { read(): Promise<Health> }
}

/** The master's own events, files, health and records. */
export function masterHandlers(parts: MasterParts) {
  const { store, peers, events, files, health } = parts
  return {
    events: {
      schema: z.object({
        patterns: z.array(EVENT.tag),
        after: z.optional(whole(0, Number.MAX_SAFE_INTEGER)),
        unmask: z.optional(z.boolean()),
      }),
      answer: (listening, { signal }) => followEvents(listening, parts, signal),
    },

    fireEvent: {
      schema: z.object({ ...FIRED_EVENT, once: z.optional(name) }),
      async answer({ data, once, ...event }) {
        await events.fire({ ...event, data: decodeDict(data), id: once && `operator/${once}` })
        return {}
      },
    },

    manifest: { schema: z.object({ saltenv: name }), answer: (question) => files.manifest(question) },
    health: { schema: nothing, answer: () => health.read() },
    backup: { schema: z.object({ path: z.string() }), answer: ({ path }) => store.backup(path).then(() => ({})) },

    record: {
      schema: z.object(PLACE),
      answer: async ({ collection, key }) => (await store.record(collection, key)) ?? null,
    },
    records: {
      schema: z.object({ collection: name, after: z.optional(name), limit: whole(1, MAX_PAGE) }),
      answer: ({ collection, ...page }) => store.records(collection, page),
    },
    putRecord: {
      schema: z.object({
        ...PLACE,
        value,
        expiresAt: z.optional(milliseconds),
        expected: z.optional(z.nullable(value)),
      }),
      answer: ({ collection, key, value, ...terms }) => store.putRecord(collection, key, value, terms),
    },
    deleteRecord: { schema: z.object(PLACE), answer: ({ collection, key }) => store.deleteRecord(collection, key) },
    outbox: {
      schema: z.object({ limit: whole(1, MAX_PAGE) }),
      answer: async ({ limit }) => (peers.isOldest ? (await store.outbox(limit)).oldest : null),
    },
    clearOutbox: {
      schema: z.object({ deliveries: z.array(z.object({ jid, minion: name })) }),
      answer: ({ deliveries }) => store.clearOutbox(deliveries).then(() => ({})),
    },
  } satisfies Partial<Handlers>
}
