import { Notifier, pause } from '../../../shared/base/async/wait.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isOpen } from '../../../shared/protocol/job.ts'
import { withoutReal } from '../../../shared/protocol/payload.ts'
import type { Outcome, Store } from '../store.ts'
import { Batches } from './batches.ts'
import type { JobService } from './job-service.ts'

/** Outcomes read from the store at once. */
const PAGE = 100
/** How long an ending waits for others to share its page, while there are others to wait for. */
const GATHER_MS = 20
const ABSENCE_CHECK_MS = 250

export interface Following {
  readonly jid: string
  /** How long to wait for a minion that is not connected; without it, only what the store holds now is given. */
  readonly patienceMs?: number
  /** Only these of its minions. */
  readonly minions?: readonly string[]
  /** Leave in each result the real values beside its masks. */
  readonly unmask?: boolean
}

export function maskedOutcome(outcome: Outcome): Outcome {
  const payload = outcome.payload && withoutReal(outcome.payload)
  return payload === outcome.payload ? outcome : { ...outcome, payload }
}

/**
 * Gives one outcome for each minion of a job, as they end. One that stays away is given with its open status.
 * A follower that waits is also kept until a rollout's last health check has ended.
 * All but the smallest reports are read when their turn comes, so a slow reader costs little memory and misses nothing.
 */
export async function* followJob(
  { jid, patienceMs, minions, unmask }: Following,
  jobs: JobService,
  store: Store,
  signal: AbortSignal,
): AsyncGenerator<Outcome[]> {
  const notifier = new Notifier()
  const ready = new Set<string>()
  const atHand = new Map<string, Outcome>()
  /** Each minion still to be given, and when it was last reachable. */
  const awaited = new Map<string, number>()
  const isPageFull = (): boolean => ready.size >= Math.min(PAGE, awaited.size)
  // Listen, then read, so that nothing falls in between.
  const stopListening = jobs.onEnded(jid, (minion, outcome) => {
    if (outcome !== undefined) atHand.set(minion, outcome)
    ready.add(minion)
    if (ready.size === 1 || isPageFull()) notifier.notify()
  })
  try {
    const { job, deliveries: all } = await jobs.find(jid)
    const wanted = minions && new Set(minions)
    const deliveries = all.filter(({ minion }) => wanted?.has(minion) ?? true)
    for (const { minion } of deliveries) awaited.set(minion, performance.now())
    for (const { minion, status } of deliveries) if (patienceMs === undefined || !isOpen(status)) ready.add(minion)

    let readAt = performance.now()
    for (let checkedAt = readAt; awaited.size > 0 && !signal.aborted; ) {
      if (ready.size === 0) await notifier.wait(ABSENCE_CHECK_MS, signal)
      if (ready.size > 0 && !isPageFull()) await notifier.wait(GATHER_MS, signal)
      const now = performance.now()
      if (now - checkedAt >= ABSENCE_CHECK_MS) {
        checkedAt = now
        for (const [minion, seenAt] of awaited) {
          if (jobs.isReachable(minion, job.lenient)) awaited.set(minion, now)
          else if (now - seenAt >= (patienceMs ?? 0)) ready.add(minion)
        }
      }
      if (now - readAt >= jobs.peers.recheckMs) {
        for (const { minion, status } of await store.deliveries(jid))
          if (!isOpen(status) && awaited.has(minion)) ready.add(minion)
        readAt = performance.now()
      }
      const page = takeSome(ready).filter((minion) => awaited.has(minion))
      if (page.length === 0) continue
      // So that a job whose time is up is shown as expired, and not as still queued.
      if (Date.now() >= job.expiresAt && page.some((minion) => !jobs.isReachable(minion, job.lenient)))
        await jobs.expireOverdue()
      // A minion's absence does not count while a rollout has yet to come to it, or to give up on it.
      const isDue = ({ status }: Outcome): boolean =>
        patienceMs === undefined || job.rollout === undefined || status !== 'queued'
      const outcomes = await outcomesOf(jid, page, atHand, store)
      // To end quietly would pass the results so far off as all of them.
      if (outcomes.length < page.length)
        throw new BrineError('not_found', `job ${jid} was dropped from the history before all its results were read`)
      for (const minion of page) awaited.delete(minion)
      for (const { minion } of outcomes.filter((outcome) => !isDue(outcome))) awaited.set(minion, now)
      const due = outcomes.filter(isDue)
      yield unmask ? due : due.map(maskedOutcome)
    }
    if (patienceMs === undefined || job.rollout?.check === undefined) return
    const batches = new Batches(store)
    while (!signal.aborted && (await batches.current(jid)) !== undefined) await pause(ABSENCE_CHECK_MS, signal)
  } finally {
    stopListening()
  }
}

async function outcomesOf(
  jid: string,
  minions: readonly string[],
  atHand: ReadonlyMap<string, Outcome>,
  store: Store,
): Promise<Outcome[]> {
  const known = minions.toSorted().flatMap((minion) => atHand.get(minion) ?? [])
  return known.length === minions.length ? known : store.outcomes(jid, minions)
}

function takeSome(set: Set<string>): string[] {
  const taken: string[] = []
  for (const item of set) {
    set.delete(item)
    taken.push(item)
    if (taken.length === PAGE) break
  }
  return taken
}
