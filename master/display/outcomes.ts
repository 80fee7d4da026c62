import { someOf } from '../../shared/base/text/words.ts'
import { Exit } from '../../shared/cli/exit.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { JOB_STATUSES, type JobStatus } from '../../shared/protocol/job.ts'
import { fromPayload, isWithheld, realOfPayload } from '../../shared/protocol/payload.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'
import type { RolloutStop } from '../core/jobs/batches.ts'
import type { Outcome } from '../core/store.ts'

const WHY_NO_REPORT: Partial<Record<JobStatus, string>> = {
  queued: '[Not connected] The job is queued for it.',
  running: '[No response] It started the job; its report will be stored when it arrives.',
  expired: '[Not connected] The job has expired, and will not run.',
  cancelled: '[Cancelled] The job will not run.',
  interrupted: '[Interrupted] Its key was withdrawn while the job ran.',
}

/** What a minion returned, masked, or else why it did not. Scripts written for Salt look for the first words. */
export function shownResult({ status, payload, held }: Outcome): Value {
  if (held && status === 'cancelled') return 'Minion did not return. [Not started] The rollout stopped before its turn.'
  if (status === 'cancelled' && payload !== null) return asCancelled(fromPayload(payload))
  return payload === null ? `Minion did not return. ${WHY_NO_REPORT[status]}` : fromPayload(payload)
}

/** The same with no masks, from an outcome that was asked for so. `secrets` learns what must not be shown of it. */
export function realResult(outcome: Outcome, secrets?: Secrets): Value {
  if (outcome.payload === null || outcome.status === 'cancelled') return shownResult(outcome)
  const real = realOfPayload(outcome.payload)
  secrets?.add(real.secrets)
  return real.value
}

export const WHO_MAY_UNMASK =
  'The real values of secrets are for the user who ran a job, and who may run pillar.items unmask=True on the minion'

/** Reads results for a program, and keeps track of those that it has to give with masks. */
export class ProgramResults {
  readonly #masked: string[] = []

  constructor(private readonly secrets?: Secrets) {}

  of(outcome: Outcome): Value {
    if (outcome.payload === null || !isWithheld(outcome.payload)) return realResult(outcome, this.secrets)
    this.#masked.push(outcome.minion)
    return shownResult(outcome)
  }

  /** Why the program must be told that it failed, if it must. */
  get whyWithheld(): string | undefined {
    if (this.#masked.length === 0) return undefined
    return `the job ran, but secrets are masked in the results of ${someOf(this.#masked.toSorted())}. ${WHO_MAY_UNMASK}`
  }
}

export function exitStatusOf(statuses: readonly JobStatus[], stop?: RolloutStop): number {
  if (statuses.length === 0) return Exit.noMatch
  if (statuses.includes('failed') || stop?.check !== undefined) return Exit.failed
  return stop === undefined && statuses.every((status) => status === 'succeeded') ? Exit.success : Exit.incomplete
}

/** The minion reports the states that ran, or a line that says that the job was interrupted, and then its output. */
function asCancelled(value: Value): Value {
  return typeof value === 'string' ? value.replace(/^.*/, 'The job was cancelled while it ran.') : value
}

export function countByStatus(deliveries: readonly { readonly status: JobStatus }[]): Dict {
  const counts = JOB_STATUSES.map(
    (wanted) => [wanted, deliveries.filter(({ status }) => status === wanted).length] as const,
  )
  return new Dict(counts.filter(([, count]) => count > 0))
}
