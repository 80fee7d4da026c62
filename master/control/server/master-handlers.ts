import * as z from 'zod/mini'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import type { EventBus } from '../../core/events/event-bus.ts'
import type { Peers } from '../../core/peers.ts'
import { bytes, EVENT, jid, milliseconds, name, nothing, whole } from '../../core/schemas.ts'
import type { Store } from '../../core/store.ts'
import type { FileServer } from '../../core/trees/file-server.ts'
import type { Health } from '../protocol/health.ts'
import type { Handlers } from './server.ts'

export const MAX_RECORD_BYTES = 8 * 2 ** 20
const MAX_PAGE = 2000

const PLACE = { collection: name, key: name }
const value = bytes(MAX_RECORD_BYTES)

interface MasterParts {
  readonly store: Store
  readonly peers: Peers
  readonly events: EventBus
  readonly files: FileServer
  readonly health: { read(): Promise<Health> }
}

/** The master's own events, files, health and records. */
export function masterHandlers({ store, peers, events, files, health }: MasterParts) {
  return {
    events: {
      schema: z.object({ patterns: z.array(EVENT.tag), unmask: z.optional(z.boolean()) }),
      answer: ({ patterns, unmask }, { signal }) => events.listen(patterns, signal, { unmask }),
    },

    fireEvent: {
      schema: z.object({ ...EVENT, depth: z.optional(z.int()), once: z.optional(name) }),
      async answer({ tag, data, real, depth, once }) {
        const fields = decodeDict(data)
        events.fire({
          tag,
          depth,
          id: once && `operator/${once}`,
          data: () => fields,
          real: () => real,
          realTag: real?.tag,
        })
        await peers.sync()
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
