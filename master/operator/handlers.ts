import * as z from 'zod/mini'
import { BrineError } from '../../shared/errors/brine-error.ts'
import { decodeArguments } from '../../shared/protocol/job.ts'
import { MAX_ARGUMENT_BYTES } from '../../shared/protocol/limits.ts'
import { TARGET_TYPES } from '../../shared/targeting/target-types.ts'
import { encodeValue } from '../../shared/values/codec.ts'
import type { Services } from '../daemon/services.ts'
import { type Resolved, resolveTarget, type TargetExpression } from '../fleet/resolve-target.ts'
import type { HealthMonitor } from '../health/monitor.ts'
import { followJob } from '../jobs/follow-job.ts'
import { bytes, jid, name, nothing, whole } from '../transport/schemas.ts'
import { keyHandlers } from './key-handlers.ts'
import type { Handlers } from './server.ts'

const MAX_JOBS_PER_PAGE = 1000

const TARGET = { target: z.string(), targetType: z.enum(TARGET_TYPES), delimiter: z.optional(name) }
const milliseconds = z.number().check(z.gte(0), z.lte(Number.MAX_SAFE_INTEGER / 2))

export function operatorHandlers(services: Services, health: HealthMonitor): Handlers {
  const { config, store, ring, grains, pillar, sessions, jobs, keys } = services
  const resolve = (target: TargetExpression): Promise<Resolved> =>
    resolveTarget(target, { ring, grains, pillar, nodegroups: config.options.nodegroups })

  return {
    ...keyHandlers(ring, keys.publicKey),

    submit: {
      schema: z.object({ ...TARGET, fun: name, args: bytes(MAX_ARGUMENT_BYTES), ttlMs: z.optional(milliseconds) }),
      async answer(submission, { user }) {
        const { fun, args, target, targetType, ttlMs } = submission
        // Refused here, once, rather than by every minion.
        decodeArguments(args)
        const { minions, unknown } = await resolve(submission)
        if (minions.length === 0) return { minions, unknown }
        const createdAt = Date.now()
        const expiresAt = createdAt + Math.ceil(ttlMs ?? config.options.timeout * 1000)
        const job = { fun, args, target, targetType, user, createdAt, expiresAt, lenient: ttlMs === undefined }
        return { ...(await jobs.submit(job, minions)), unknown }
      },
    },

    follow: {
      schema: z.object({ jid, patienceMs: z.optional(milliseconds) }),
      answer: (following, { signal }) => followJob(following, jobs, store, signal),
    },

    job: {
      schema: z.object({ jid }),
      answer: (question) => jobs.find(question.jid),
    },

    jobs: {
      schema: z.object({ limit: whole(1, MAX_JOBS_PER_PAGE), before: z.optional(jid) }),
      answer: (filter) => store.jobs(filter),
    },

    presence: {
      schema: z.object({ ...TARGET, timeoutMs: milliseconds }),
      async answer(question) {
        const { minions } = await resolve(question)
        const answered = await Promise.all(
          minions.map(async (id) => {
            const session = sessions.daemonOf(id)
            return session !== undefined && sessions.probe(session, question.timeoutMs)
          }),
        )
        return {
          up: minions.filter((_id, index) => answered[index]),
          down: minions.filter((_id, index) => !answered[index]),
        }
      },
    },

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
