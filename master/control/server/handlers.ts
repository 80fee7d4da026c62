import * as z from 'zod/mini'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { decodeDict, encodeValue } from '../../../shared/data/values/codec.ts'
import { resolveTarget } from '../../core/fleet/resolve-target.ts'
import type { HealthMonitor } from '../../daemon/health-monitor.ts'
import type { Services } from '../../daemon/services.ts'
import { EVENT, MINE_QUERY, milliseconds, name, nothing, TARGET } from '../../transports/brine/schemas.ts'
import { jobHandlers } from './job-handlers.ts'
import { keyHandlers } from './key-handlers.ts'
import { recordHandlers } from './record-handlers.ts'
import type { Handlers } from './server.ts'

const GRAINS_PER_PAGE = 100

export function operatorHandlers(services: Services, health: HealthMonitor): Handlers {
  const { store, ring, grains, pillar, connections, peers, keys, fleet, presence, events, mine, files } = services
  return {
    ...keyHandlers(ring, services.joinTokens, peers, keys.publicKey),
    ...jobHandlers(services),
    ...recordHandlers(services),

    minions: {
      schema: z.object(TARGET),
      async answer(target) {
        const { minions, unknown } = await resolveTarget(target, fleet)
        return { minions: minions.toSorted().map((id) => presence.of(id)), unknown }
      },
    },

    grains: {
      schema: z.object(TARGET),
      async *answer(target) {
        const ids = (await resolveTarget(target, fleet)).minions.toSorted()
        while (ids.length > 0)
          yield ids.splice(0, GRAINS_PER_PAGE).map((id) => ({ id, grains: encodeValue(grains.of(id)) }))
      },
    },

    presence: {
      schema: z.object({ ...TARGET, timeoutMs: milliseconds }),
      async answer(question) {
        const { minions } = await resolveTarget(question, fleet)
        const { timeoutMs } = question
        const answered = await Promise.all(minions.map((id) => connections.probe(id, { timeoutMs })))
        return {
          up: minions.filter((_id, index) => answered[index]),
          down: minions.filter((_id, index) => !answered[index]),
        }
      },
    },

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

    readMine: {
      schema: z.object({ ...MINE_QUERY, reader: z.optional(name) }),
      answer: (query) => mine.read(query, query.reader),
    },
    manifest: { schema: z.object({ saltenv: name }), answer: (question) => files.manifest(question) },

    explainPillar: {
      schema: z.object({ id: name, saltenv: z.optional(name), pillarenv: z.optional(name) }),
      async answer({ id, ...query }) {
        if (!ring.isAccepted(id)) throw new BrineError('not_found', `no minion '${id}' has an accepted key`)
        return encodeValue(await pillar.explain({ id, grains: grains.of(id), query }))
      },
    },

    health: { schema: nothing, answer: () => health.read() },
    backup: { schema: z.object({ path: z.string() }), answer: ({ path }) => store.backup(path).then(() => ({})) },
  }
}
