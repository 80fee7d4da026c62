import * as z from 'zod/mini'
import type { Services } from '../../daemon/services.ts'
import { bytes, jid, milliseconds, name, whole } from '../../transports/brine/schemas.ts'
import type { Handlers } from './server.ts'

export const MAX_RECORD_BYTES = 8 * 2 ** 20
const MAX_PAGE = 2000

const PLACE = { collection: name, key: name }
const value = bytes(MAX_RECORD_BYTES)

/** The store's records and outbox, for the master's own processes and runners. */
export function recordHandlers({ store, peers }: Services) {
  return {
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
