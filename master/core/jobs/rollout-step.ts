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
  const isLost = ({ minion, status }: Delivery): boolean => status === 'running' && lost.has(minion)
  const isUnderWay = (delivery: Delivery): boolean => isOpen(delivery.status) && !isLost(delivery)

  const canaries = new Set(plan.canaries)
  // One that is still held has ended too if its key was withdrawn.
  const deadCanary = deliveries.find(
    (delivery) => canaries.has(delivery.minion) && !isUnderWay(delivery) && delivery.status !== 'succeeded',
  )
  if (deadCanary !== undefined) return { kind: 'halt', held, reason: `the canary ${deadCanary.minion} did not succeed` }
  const hasFailed = (delivery: Delivery): boolean =>
    isLost(delivery) || (plan.absenceFails ? FAILED_OR_ABSENT : FAILED).includes(delivery.status)
  const excused = new Set(plan.mayFail)
  const failures = deliveries.filter((delivery) => hasFailed(delivery) && !excused.has(delivery.minion)).length
  if (failures > (plan.maxFailures ?? failures))
    return { kind: 'halt', held, reason: `it failed on ${failures} of its minions` }

  // An ending that is dated far ahead was stored under a wrong clock.
  const isResting = ({ status, finishedAt }: Delivery): boolean =>
    status !== 'expired' && finishedAt !== null && Math.abs(now - finishedAt) < plan.waitMs
  const occupying = sent.filter((delivery) => isUnderWay(delivery) || isResting(delivery))
  const canariesFirst = [...held, ...occupying].some(({ minion }) => canaries.has(minion))
  const next = held.filter(({ minion }) => !canariesFirst || canaries.has(minion))
  return {
    kind: 'release',
    minions: next.slice(0, Math.max(0, plan.window - occupying.length)).map(({ minion }) => minion),
  }
}
