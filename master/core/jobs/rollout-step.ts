import { isOpen, type JobStatus } from '../../../shared/protocol/job.ts'
import type { Delivery, RolloutPlan } from '../store.ts'

const FAILED: readonly JobStatus[] = ['failed', 'interrupted']
/** While a rollout goes on, a delivery is cancelled only when its minion's key is withdrawn. */
const FAILED_OR_ABSENT: readonly JobStatus[] = [...FAILED, 'expired', 'cancelled']

export type Step =
  /** Send the job to these, who may be none. */
  | { readonly kind: 'release'; readonly minions: readonly string[] }
  /** Start no more. */
  | { readonly kind: 'halt'; readonly held: readonly Delivery[]; readonly reason: string }
  | { readonly kind: 'done' }

/**
 * What a rollout should do now. It depends on the stored deliveries alone, so a master that restarts carries on.
 * `lost` are minions that went away while running the job: they count as failed, and hold up nobody.
 */
export function nextStep(
  plan: RolloutPlan,
  deliveries: readonly Delivery[],
  lost: ReadonlySet<string>,
  now: number,
): Step {
  const held = deliveries.filter((delivery) => delivery.held && delivery.status === 'queued')
  if (held.length === 0) return { kind: 'done' }
  const sent = deliveries.filter((delivery) => !delivery.held)

  const canaries = new Set(plan.canaries)
  // One that is still held has ended too if its key was withdrawn.
  const deadCanary = deliveries.find(
    (delivery) => canaries.has(delivery.minion) && !isUnderWay(delivery, lost) && delivery.status !== 'succeeded',
  )
  if (deadCanary !== undefined) return { kind: 'halt', held, reason: `the canary ${deadCanary.minion} did not succeed` }
  const hasFailed = (delivery: Delivery): boolean =>
    isLost(delivery, lost) || (plan.absenceFails ? FAILED_OR_ABSENT : FAILED).includes(delivery.status)
  const excused = new Set(plan.mayFail)
  const failures = deliveries.filter((delivery) => hasFailed(delivery) && !excused.has(delivery.minion)).length
  if (failures > (plan.maxFailures ?? failures))
    return { kind: 'halt', held, reason: `it failed on ${failures} of its minions` }

  const occupying = sent.filter((delivery) => isUnderWay(delivery, lost) || isResting(delivery, plan, now))
  const canariesFirst = [...held, ...occupying].some(({ minion }) => canaries.has(minion))
  const next = held.filter(({ minion }) => !canariesFirst || canaries.has(minion))
  return {
    kind: 'release',
    minions: next.slice(0, Math.max(0, plan.window - occupying.length)).map(({ minion }) => minion),
  }
}

/**
 * The minions of a batch that its health check goes to: all that started the job, however it ended. Undefined until the
 * batch has ended, and its wait is over.
 */
export function dueForCheck(
  plan: RolloutPlan,
  batch: readonly Delivery[],
  lost: ReadonlySet<string>,
  now: number,
): string[] | undefined {
  if (batch.some((delivery) => isUnderWay(delivery, lost) || isResting(delivery, plan, now))) return undefined
  return batch.filter(({ status, retcode }) => status === 'running' || retcode !== null).map(({ minion }) => minion)
}

/** Those of `checked` whose check did not succeed, for whatever reason. Undefined until the check has ended. */
export function unhealthy(
  { mayFail }: RolloutPlan,
  checked: readonly string[],
  check: readonly Delivery[],
  lost: ReadonlySet<string>,
): string[] | undefined {
  if (check.some((delivery) => isUnderWay(delivery, lost))) return undefined
  const good = new Set(mayFail)
  for (const { minion, status } of check) if (status === 'succeeded') good.add(minion)
  return checked.filter((minion) => !good.has(minion))
}

function isLost({ minion, status }: Delivery, lost: ReadonlySet<string>): boolean {
  return status === 'running' && lost.has(minion)
}

function isUnderWay(delivery: Delivery, lost: ReadonlySet<string>): boolean {
  return isOpen(delivery.status) && !isLost(delivery, lost)
}

/** An ending that is dated far ahead was stored under a wrong clock. */
function isResting({ status, finishedAt }: Delivery, { waitMs }: RolloutPlan, now: number): boolean {
  return status !== 'expired' && finishedAt !== null && Math.abs(now - finishedAt) < waitMs
}
