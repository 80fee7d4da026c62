import { Exit } from '../../shared/cli/exit.ts'
import type { JobStatus } from '../../shared/protocol/job.ts'
import { fromPayload } from '../../shared/protocol/payload.ts'
import type { Value } from '../../shared/values/value.ts'
import type { Outcome } from '../store/store.ts'

const WHY_NO_REPORT: Partial<Record<JobStatus, string>> = {
  queued: '[Not connected] The job is queued for it.',
  running: '[No response] It started the job; its report will be stored when it arrives.',
  expired: '[Not connected] The job has expired, and will not run.',
  cancelled: '[Cancelled] The job will not run.',
  interrupted: '[Interrupted] Its key was withdrawn while the job ran.',
}

/** What a minion returned, or else why it did not. Scripts written for Salt look for the first words. */
export function shownResult({ status, payload, held }: Outcome): Value {
  if (held && status === 'cancelled') return 'Minion did not return. [Not started] The rollout stopped before its turn.'
  if (status === 'cancelled' && payload !== null) return 'The job was cancelled while it ran.'
  return payload === null ? `Minion did not return. ${WHY_NO_REPORT[status]}` : fromPayload(payload)
}

export function exitStatusOf(statuses: readonly JobStatus[]): number {
  if (statuses.length === 0) return Exit.noMatch
  if (statuses.includes('failed')) return Exit.failed
  return statuses.every((status) => status === 'succeeded') ? Exit.success : Exit.incomplete
}
