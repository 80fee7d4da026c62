import { remember } from '../../shared/base/collections/remember.ts'
import { duration, someOf } from '../../shared/base/text/words.ts'
import { isOpen, type JobStatus } from '../../shared/protocol/job.ts'
import type { Sighting } from '../core/fleet/presence.ts'
import type { RolloutStop } from '../core/jobs/batches.ts'
import type { Delivery } from '../core/store.ts'

export type Ending = Pick<Delivery, 'minion' | 'status' | 'held'>

const ABSENT: readonly JobStatus[] = ['expired', 'queued', 'running']
const MAX_ABSENT_SHOWN = 20

const ABSENT_JOB_STATES: Partial<Record<JobStatus, string>> = {
  expired: 'the job has expired',
  queued: 'the job is still queued',
  running: 'it had started the job',
}

export function isAbsent({ status }: Ending): boolean {
  return ABSENT.includes(status)
}

/** A count of each way that the job ended, then who did not succeed, and for the absent, when they were last seen. */
export function summaryLines(jid: string, endings: readonly Ending[], sightings: readonly Sighting[]): string[] {
  const byKind = new Map<string, string[]>()
  for (const ending of endings) remember(byKind, kindOf(ending), () => []).push(ending.minion)
  const kinds = [...byKind].sort(([a], [b]) => rank(a) - rank(b) || a.localeCompare(b))
  const seen = new Map(sightings.map((sighting) => [sighting.id, sighting]))
  const absent = endings.filter(isAbsent).sort((a, b) => (a.minion < b.minion ? -1 : 1))
  const canRetry = endings.some(({ status }) => !isOpen(status) && status !== 'succeeded')
  return [
    `Job ${jid}: ${kinds.map(([kind, minions]) => `${minions.length} ${kind}`).join(', ')}`,
    ...kinds
      .filter(([kind]) => kind !== 'succeeded' && kind !== 'absent')
      .map(([kind, minions]) => `  ${kind}: ${someOf(minions)}`),
    ...absent
      .slice(0, MAX_ABSENT_SHOWN)
      .map(({ minion, status }) => `  absent: ${minion} (${lastSeen(seen.get(minion))}; ${ABSENT_JOB_STATES[status]})`),
    ...(absent.length > MAX_ABSENT_SHOWN
      ? [`  and ${absent.length - MAX_ABSENT_SHOWN} more; see brine-run jobs.list_job ${jid}`]
      : []),
    ...(canRetry ? [`To send it again where it did not succeed: brine-run jobs.retry ${jid}`] : []),
  ]
}

export function stopLines({ reason, check }: RolloutStop): string[] {
  const advice = check === undefined ? [] : [`To see what the check returned: brine-run jobs.attach ${check}`]
  return [`The rollout stopped: ${reason}.`, ...advice]
}

function kindOf(ending: Ending): string {
  if (isAbsent(ending)) return 'absent'
  return ending.held ? 'not started' : ending.status
}

/** Successes come first and minions that have no result come last, in whatever order they ended. */
function rank(kind: string): number {
  if (kind === 'succeeded') return 0
  return kind === 'absent' || kind === 'not started' ? 2 : 1
}

function lastSeen(sighting: Sighting | undefined): string {
  if (sighting === undefined) return 'not connected'
  if (sighting.connected) return 'back now'
  return sighting.seenAt === undefined ? 'never connected' : `last seen ${duration(Date.now() - sighting.seenAt)} ago`
}
