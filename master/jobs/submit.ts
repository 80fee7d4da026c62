import { BrineError } from '../../shared/errors/brine-error.ts'
import { decodeArguments } from '../../shared/protocol/job.ts'
import type { Services } from '../daemon/services.ts'
import { resolveTarget } from '../fleet/resolve-target.ts'
import type { Response, RolloutRequest, Submission } from '../operator/messages.ts'
import type { Caller } from '../operator/server.ts'
import type { RolloutPlan } from '../store/store.ts'
import { countOf } from './amount.ts'

/** Resolves a submission's target once, and stores the job for exactly those minions. */
export async function submit(
  submission: Submission,
  { user, resolved }: Pick<Caller, 'user' | 'resolved'>,
  services: Services,
): Promise<Response<'submit'>> {
  const { fun, args, target, targetType, ttlMs, subset, depth, once } = submission
  const { config, fleet, jobs, rollouts } = services
  // Refused here, once, rather than by every minion.
  decodeArguments(args)
  const { minions: matched, unknown } = resolved ?? (await resolveTarget(submission, fleet))
  const minions = subset === undefined ? matched.toSorted() : pick(subset, matched, (id) => jobs.isConnected(id))
  if (minions.length === 0) return { minions, unknown }

  const rollout = submission.rollout && (await planRollout(submission.rollout, minions, services))
  const createdAt = Date.now()
  const expiresAt = createdAt + Math.ceil(ttlMs ?? config.options.timeout * 1000)
  const job = { fun, args, target, targetType, user, createdAt, expiresAt, lenient: ttlMs === undefined, rollout }
  const stored = await jobs.submit({ ...job, once }, minions, depth)
  if (rollout !== undefined) rollouts.begin(stored.jid)
  return { ...stored, unknown }
}

function pick(count: number, minions: readonly string[], isPreferred: (id: string) => boolean): string[] {
  const ranked = minions
    .map((id) => ({ id, rank: Math.random() - Number(isPreferred(id)) }))
    .sort((a, b) => a.rank - b.rank)
  return ranked
    .slice(0, count)
    .map(({ id }) => id)
    .sort()
}

async function planRollout(
  request: RolloutRequest,
  minions: readonly string[],
  services: Services,
): Promise<RolloutPlan> {
  const { window, waitMs = 0, maxFailures } = request
  return {
    window: window === undefined ? minions.length : Math.max(1, countOf(window, minions.length)),
    waitMs,
    maxFailures: maxFailures && countOf(maxFailures, minions.length),
    canaries: await canariesOf(request, minions, services),
  }
}

async function canariesOf(
  { canary }: RolloutRequest,
  minions: readonly string[],
  { fleet, jobs }: Services,
): Promise<string[]> {
  if (canary === undefined) return []
  if (!('target' in canary)) {
    const connectedFirst = minions.toSorted((a, b) => Number(jobs.isConnected(b)) - Number(jobs.isConnected(a)))
    return connectedFirst.slice(0, Math.max(1, countOf(canary, minions.length)))
  }
  const matched = new Set((await resolveTarget(canary, fleet)).minions)
  const canaries = minions.filter((id) => matched.has(id))
  if (canaries.length === 0) throw new BrineError('invalid', "the canary target matches none of the job's minions")
  return canaries
}
