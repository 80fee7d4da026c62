import type { JobSummary, Rollout } from '../../master/api/shapes.ts'
import { joinWords } from '../api/command.ts'
import { to } from '../widgets/routes.ts'
import { Counts, type Tally } from '../widgets/status.tsx'
import { duration, figure } from '../widgets/words.ts'

/** What needs looking at comes first. */
export const STATUS_ORDER = ['failed', 'interrupted', 'expired', 'cancelled', 'running', 'queued', 'succeeded'] as const

const CANARIES_NAMED = 3

/** A dry run that succeeded may have found things to change, so it is never shown as plain success. */
export function tallyOf({ counts, dryRun, wouldChange }: JobSummary): Tally {
  return STATUS_ORDER.flatMap((status): Tally => {
    const count = counts[status] ?? 0
    if (status !== 'succeeded' || !dryRun) return [[status, count]]
    if (wouldChange === undefined) return [['tried', count]]
    return [
      ['would change', wouldChange],
      ['unchanged', count - wouldChange],
    ]
  })
}

export function JobCounts({ job }: { job: JobSummary }) {
  return <Counts tally={tallyOf(job)} />
}

export function rolloutInWords({ window, canaries, maxFailures, waitMs, check }: Rollout): string {
  const first = canaries.length > CANARIES_NAMED ? `${figure(canaries.length)} canaries` : canaries.join(', ')
  return [
    first && `${first} first`,
    `${figure(window)} at a time`,
    waitMs > 0 && `${duration(waitMs)} apart`,
    maxFailures === 0 ? 'stops at a failure' : maxFailures && `stops after ${figure(maxFailures + 1)} failures`,
    check && `checked by ${joinWords(check)}`,
  ]
    .filter(Boolean)
    .join(', ')
}

/** What sent a job, if it was not a person. */
export function Cause({ job: { parent, reaction, schedule } }: { job: JobSummary }) {
  return (
    <>
      {parent && <a href={to.job(parent)}>part of job {parent}</a>}
      {reaction && (
        <span>
          in reaction to <code>{reaction.tag}</code>
        </span>
      )}
      {schedule && (
        <span>
          scheduled as <code>{schedule}</code>
        </span>
      )}
    </>
  )
}
