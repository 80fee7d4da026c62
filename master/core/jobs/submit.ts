import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isCompound, partsOf } from '../../../shared/protocol/compound.ts'
import { type Arguments, decodeArguments } from '../../../shared/protocol/job.ts'
import { CALLER_ARGUMENT } from '../../../shared/protocol/peer-calls.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import { clock } from '../clock.ts'
import type { MasterOptions } from '../config.ts'
import { type Fleet, type Resolved, resolveTarget } from '../fleet/resolve-target.ts'
import type { JobCause, RolloutPlan } from '../store.ts'
import type { FileServer } from '../trees/file-server.ts'
import { type Amount, countOf } from './amount.ts'
import type { JobService } from './job-service.ts'
import type { Rollouts } from './rollouts.ts'

export interface RolloutRequest extends Pick<RolloutPlan, 'mayFail' | 'absenceFails' | 'falseFails'> {
  /** All at once if left out. */
  readonly window?: Amount
  /** With fewer minions than this, `window` does not apply. */
  readonly windowFrom?: number
  readonly waitMs?: number
  readonly maxFailures?: Amount
  /** The first so many, or those that also match another target. */
  readonly canary?: Amount | TargetExpression
  /** A job for each batch, which must succeed before the next batch starts. */
  readonly check?: { readonly fun: string; readonly args: Uint8Array }
}

export interface Submission extends TargetExpression {
  readonly fun: string
  readonly args: Uint8Array
  /** How long a minion that is not connected has to take the job. The master's `timeout`, leniently, if left out. */
  readonly ttlMs?: number
  /** Only this many of the matching minions, picked at random, and connected ones first. */
  readonly subset?: number
  readonly rollout?: RolloutRequest
  readonly cause?: JobCause
  readonly metadata?: JobCause['metadata']
  /** An idempotency key: a submission that repeats it is answered with the first one's job. */
  readonly once?: string
  /** Names the commits of the orchestration that sends it. */
  readonly snapshot?: string
}

export interface Submitted {
  /** Missing if nothing matched. */
  readonly jid?: string
  readonly minions: readonly string[]
  /** Named outright, but with no accepted key. */
  readonly unknown: readonly string[]
}

export interface SubmitSetup {
  readonly options: Pick<MasterOptions, 'timeout'>
  readonly fleet: Fleet
  readonly jobs: JobService
  readonly rollouts: Rollouts
  readonly files: Pick<FileServer, 'pinJob'>
}

interface Submitter {
  readonly user: string
  /** The target's minions, if a check of permissions needed them. */
  readonly resolved?: Resolved
  /** Set if a minion is asking. */
  readonly peer?: string
}

/** Refuses arguments that claim to come from any minion but `peer`. */
export function refuseCallerArgument(given: Arguments, peer?: string): void {
  if (given.peer !== peer || given.named.has(CALLER_ARGUMENT))
    throw new BrineError('denied', `only the master says which minion is calling; leave out ${CALLER_ARGUMENT}`)
}

/** Stores a job for exactly the minions that its target means. */
export async function submit(
  submission: Submission,
  { user, resolved, peer }: Submitter,
  { options, fleet, jobs, rollouts, files }: SubmitSetup,
): Promise<Submitted> {
  const { fun, args, target, targetType, ttlMs, subset, metadata, once } = submission
  const cause = metadata === undefined ? submission.cause : { ...submission.cause, metadata }
  // Refused here, once, rather than by every minion.
  const given = decodeArguments(args)
  refuseCallerArgument(given, peer)
  for (const part of isCompound(fun) ? partsOf({ fun, ...given }) : []) {
    refuseCallerArgument(part, peer)
    if (part.named.has('revision')) throw new BrineError('invalid', 'a compound call cannot take revision=')
  }
  const check = submission.rollout?.check
  if (check !== undefined) {
    const ofCheck = decodeArguments(check.args)
    refuseCallerArgument(ofCheck)
    if (ofCheck.named.has('revision'))
      throw new BrineError('invalid', "a health check reads the rollout's own revision; leave out revision=")
  }
  const { minions: matched, unknown } = resolved ?? (await resolveTarget(submission, fleet))
  if (matched.length === 0) return { minions: [], unknown }
  const named = await namedCanaries(submission.rollout, matched, fleet)
  const priority = (id: string): number => 2 * Number(named?.has(id) ?? false) + Number(jobs.isConnected(id))
  const minions = subset === undefined ? matched.toSorted() : pick(subset, matched, priority)
  if (minions.length === 0) return { minions, unknown }

  const rollout = submission.rollout && {
    ...planRollout(submission.rollout, minions, unknown),
    canaries: named ? minions.filter((id) => named.has(id)) : firstCanaries(submission.rollout, minions, jobs),
  }
  const createdAt = clock.now()
  const expiresAt = createdAt + Math.ceil(ttlMs ?? options.timeout * 1000)
  const job = { fun, args, target, targetType, user, createdAt, expiresAt, lenient: ttlMs === undefined, rollout }
  const snapshot = await files.pinJob({ fun, ...given }, { ...job, snapshot: submission.snapshot })
  const stored = await jobs.submit({ ...job, cause, once, snapshot }, minions)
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
  { window, windowFrom = 0, waitMs = 0, maxFailures, mayFail, absenceFails, falseFails, check }: RolloutRequest,
  minions: readonly string[],
  unknown: readonly string[],
): Omit<RolloutPlan, 'canaries'> {
  // A minion that is named but has no key is absent from the start.
  const failedAlready = absenceFails ? unknown.filter((id) => !mayFail?.includes(id)).length : 0
  return {
    window:
      window === undefined || minions.length < windowFrom
        ? minions.length
        : Math.max(1, countOf(window, minions.length)),
    waitMs,
    maxFailures: maxFailures && countOf(maxFailures, minions.length) - failedAlready,
    mayFail,
    absenceFails,
    falseFails,
    check: check && { fun: check.fun, args: Buffer.from(check.args).toString('base64') },
  }
}

/** Asks for a stored rollout once more, on some of its minions. */
export function rolloutAgain(plan: RolloutPlan, minions: readonly string[]): RolloutRequest {
  const { window, waitMs, maxFailures, mayFail, absenceFails, falseFails, canaries, check } = plan
  const unproved = canaries.filter((id) => minions.includes(id))
  return {
    window: { count: window },
    waitMs,
    maxFailures: maxFailures === undefined ? undefined : { count: Math.max(0, maxFailures) },
    mayFail,
    absenceFails,
    falseFails,
    canary: unproved.length === 0 ? undefined : { target: unproved.join(), targetType: 'list' },
    check: check && { fun: check.fun, args: Buffer.from(check.args, 'base64') },
  }
}

/** The minions that a canary target means, if there is one. */
async function namedCanaries(
  request: RolloutRequest | undefined,
  matched: readonly string[],
  fleet: Fleet,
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
function firstCanaries({ canary }: RolloutRequest, minions: readonly string[], jobs: JobService): string[] {
  if (canary === undefined || 'target' in canary) return []
  const connectedFirst = minions.toSorted((a, b) => Number(jobs.isConnected(b)) - Number(jobs.isConnected(a)))
  return connectedFirst.slice(0, Math.max(1, countOf(canary, minions.length)))
}
