import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { decodeArguments } from '../../../shared/protocol/job.ts'
import type { Response, RolloutRequest, Submission } from '../../control/protocol/messages.ts'
import type { Requester } from '../../control/server/server.ts'
import type { Services } from '../../daemon/services.ts'
import { clock } from '../clock.ts'
import { resolveTarget } from '../fleet/resolve-target.ts'
import type { RolloutPlan } from '../store.ts'
import { countOf } from './amount.ts'

/** Resolves a submission's target once, and stores the job for exactly those minions. */
export async function submit(
  submission: Submission,
  { user, resolved }: Pick<Requester, 'user' | 'resolved'>,
  services: Services,
): Promise<Response<'submit'>> {
  const { fun, args, target, targetType, ttlMs, subset, depth, once } = submission
  const { config, fleet, jobs, rollouts } = services
  // Refused here, once, rather than by every minion.
  decodeArguments(args)
  const { minions: matched, unknown } = resolved ?? (await resolveTarget(submission, fleet))
  if (matched.length === 0) return { minions: [], unknown }
  const named = await namedCanaries(submission.rollout, matched, services)
  const priority = (id: string): number => 2 * Number(named?.has(id) ?? false) + Number(jobs.isConnected(id))
  const minions = subset === undefined ? matched.toSorted() : pick(subset, matched, priority)
  if (minions.length === 0) return { minions, unknown }

  const rollout = submission.rollout && {
    ...planRollout(submission.rollout, minions, unknown),
    canaries: named ? minions.filter((id) => named.has(id)) : firstCanaries(submission.rollout, minions, services),
  }
  const createdAt = clock.now()
  const expiresAt = createdAt + Math.ceil(ttlMs ?? config.options.timeout * 1000)
  const job = { fun, args, target, targetType, user, createdAt, expiresAt, lenient: ttlMs === undefined, rollout }
  const stored = await jobs.submit({ ...job, once }, minions, depth)
  if (rollout !== undefined) rollouts.begin(stored.jid)
  return { ...stored, unknown }
}

/** At random, among minions of one priority. */
function pick(count: number, minions: readonly string[], priority: (id: string) => number): string[] {
  const ranked = minions.map((id) => ({ id, rank: Math.random() - priority(id) })).sort((a, b) => a.rank - b.rank)
  return ranked
    .slice(0, count)
    .map(({ id }) => id)
    .sort()
}

function planRollout(
  { window, waitMs = 0, maxFailures, mayFail, absenceFails, falseFails }: RolloutRequest,
  minions: readonly string[],
  unknown: readonly string[],
): Omit<RolloutPlan, 'canaries'> {
  // A minion that is named but has no key is absent from the start.
  const failedAlready = absenceFails ? unknown.filter((id) => !mayFail?.includes(id)).length : 0
  return {
    window: window === undefined ? minions.length : Math.max(1, countOf(window, minions.length)),
    waitMs,
    maxFailures: maxFailures && countOf(maxFailures, minions.length) - failedAlready,
    mayFail,
    absenceFails,
    falseFails,
  }
}

/** The minions that a canary target means, if there is one. */
async function namedCanaries(
  request: RolloutRequest | undefined,
  matched: readonly string[],
  { fleet }: Pick<Services, 'fleet'>,
): Promise<ReadonlySet<string> | undefined> {
  if (request?.canary === undefined || !('target' in request.canary)) return undefined
  const { minions, unknown } = await resolveTarget(request.canary, fleet)
  if (unknown.length > 0) throw new BrineError('invalid', `the canary ${unknown[0]} has no accepted key`)
  const canaries = new Set(minions)
  if (!matched.some((id) => canaries.has(id)))
    throw new BrineError('invalid', "the canary target matches none of the job's minions")
  return canaries
}

/** The canaries, where only their number is given. */
function firstCanaries(
  { canary }: RolloutRequest,
  minions: readonly string[],
  { jobs }: Pick<Services, 'jobs'>,
): string[] {
  if (canary === undefined || 'target' in canary) return []
  const connectedFirst = minions.toSorted((a, b) => Number(jobs.isConnected(b)) - Number(jobs.isConnected(a)))
  return connectedFirst.slice(0, Math.max(1, countOf(canary, minions.length)))
}
