import * as z from 'zod/mini'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import type { ConnectionRegistry } from '../../core/fleet/connections.ts'
import type { Mine } from '../../core/fleet/mine.ts'
import type { Presence } from '../../core/fleet/presence.ts'
import { type Fleet, resolveTarget } from '../../core/fleet/resolve-target.ts'
import type { Minion } from '../../core/pillar/service.ts'
import { MINE_QUERY, milliseconds, name, TARGET } from '../../core/schemas.ts'
import type { Handlers } from './server.ts'

const GRAINS_PER_PAGE = 100

interface FleetParts {
  readonly fleet: Fleet
  readonly presence: Presence
  readonly connections: ConnectionRegistry
  readonly mine: Mine
}

/** What the master knows of minions without sending them a job. */
export function fleetHandlers({ fleet, presence, connections, mine }: FleetParts) {
  const { ring, grains, pillar } = fleet
  const nested = { ...fleet, pillar: { forTargeting: (minion: Minion) => pillar.forTargeting(minion, 'nested') } }
  return {
    minions: {
      schema: z.object({ ...TARGET, forPillar: z.optional(z.boolean()) }),
      async answer({ forPillar, ...target }) {
        const { minions, unknown } = await resolveTarget(target, forPillar ? nested : fleet)
        return { minions: minions.toSorted().map((id) => presence.of(id)), unknown }
      },
    },

    grains: {
      schema: z.object(TARGET),
      async *answer(target) {
        const ids = (await resolveTarget(target, fleet)).minions.toSorted()
        while (ids.length > 0)
          yield ids
            .splice(0, GRAINS_PER_PAGE)
            .map((id) => ({ id, grains: encodeValue(grains.of(id)), environments: grains.environmentsOf(id) }))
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

    readMine: {
      schema: z.object({ ...MINE_QUERY, reader: z.optional(name) }),
      answer: (query) => mine.read(query, query.reader),
    },

    wholeMine: { schema: z.object(TARGET), answer: (target) => mine.read(target) },

    clearCache: {
      schema: z.object({
        ...TARGET,
        pillar: z.optional(z.boolean()),
        mine: z.optional(z.union([z.literal('all'), z.array(name)])),
      }),
      async answer(question) {
        const { minions } = await resolveTarget(question, fleet)
        const remove = question.mine
        if (question.pillar) for (const id of minions) fleet.peers.send('pillar', { id, query: pillar.outdate(id) })
        if (remove !== undefined) await Promise.all(minions.map((id) => mine.write(id, { put: [], remove })))
        return {}
      },
    },

    tracePillar: {
      schema: z.object({ id: name, key: z.string(), saltenv: z.optional(name), pillarenv: z.optional(name) }),
      answer({ id, key, ...query }) {
        if (!ring.isAccepted(id)) throw new BrineError('not_found', `no minion '${id}' has an accepted key`)
        return pillar.trace({ id, grains: grains.of(id), query }, key)
      },
    },

    explainPillar: {
      schema: z.object({ id: name, saltenv: z.optional(name), pillarenv: z.optional(name) }),
      async answer({ id, ...query }) {
        if (!ring.isAccepted(id)) throw new BrineError('not_found', `no minion '${id}' has an accepted key`)
        return encodeValue(await pillar.explain({ id, grains: grains.of(id), query }))
      },
    },
  } satisfies Partial<Handlers>
}
