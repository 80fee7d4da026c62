import { remember } from '../../../shared/base/collections/remember.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { fromPlain, type Plain } from '../../../shared/data/values/convert.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { BusEvent } from '../event.ts'
import { RecentJobs } from '../recent-jobs.ts'
import { isUnmasked, metadataOf, separateArguments } from '../shown-arguments.ts'
import type { JobRecord, LogEntry, Outcome, Store } from '../store.ts'

export type JobEntry = Extract<LogEntry, { readonly jid: string }>

export function tagOfJobEntry({ jid, minion }: JobEntry): string {
  return minion === undefined ? `salt/job/${jid}/new` : `salt/job/${jid}/ret/${minion}`
}

/** Makes `salt/job/JID/new` and `salt/job/JID/ret/MINION` from the history, so that no report is stored twice. */
export class JobEvents {
  readonly #jobs: RecentJobs

  constructor(
    private readonly store: Pick<Store, 'job' | 'deliveries' | 'outcomes'>,
    private readonly secretKeys: readonly string[],
  ) {
    this.#jobs = new RecentJobs(store)
  }

  /** How many reactions led to a job. */
  async depthOf(jid: string | undefined): Promise<number> {
    return (jid === undefined ? undefined : await this.#jobs.get(jid))?.cause?.depth ?? 0
  }

  /** In no order, and without those whose job has been dropped. */
  async read(entries: readonly JobEntry[]): Promise<BusEvent[]> {
    const byJob = new Map<string, JobEntry[]>()
    for (const entry of entries) remember(byJob, entry.jid, () => []).push(entry)
    return (await Promise.all(Array.from(byJob, ([jid, some]) => this.#readOfJob(jid, some)))).flat()
  }

  async #readOfJob(jid: string, entries: readonly JobEntry[]): Promise<BusEvent[]> {
    const reporters = entries.flatMap(({ minion }) => minion ?? [])
    const [job, outcomes, deliveries] = await Promise.all([
      this.#jobs.get(jid),
      reporters.length > 0 ? this.store.outcomes(jid, reporters) : [],
      reporters.length < entries.length ? this.store.deliveries(jid) : [],
    ])
    if (job === undefined) return []
    const describe = describer(job, this.secretKeys)
    const outcomeOf = new Map(outcomes.map((outcome) => [outcome.minion, outcome]))
    return entries.flatMap((entry) => {
      if (entry.minion === undefined)
        return describe.submitted(
          entry,
          deliveries.map(({ minion }) => minion),
        )
      const outcome = outcomeOf.get(entry.minion)
      return outcome === undefined ? [] : describe.returned(entry, outcome)
    })
  }
}

function describer(job: JobRecord, secretKeys: readonly string[]) {
  const { jid, fun, target, targetType, user, cause } = job
  const metadata = metadataOf(job, secretKeys)
  const { shown, real, secrets } = separateArguments(job, secretKeys)

  /** `fields` is given the job's arguments, masked and then real. */
  function eventOf(entry: JobEntry, fields: (args: Value[]) => Plain): Required<Omit<BusEvent, 'payload'>> {
    const { position, firedAt } = entry
    const tag = tagOfJobEntry(entry)
    const data = encodeValue(fromPlain(fields(shown)))
    const realData = secrets.length === 0 ? data : encodeValue(fromPlain(fields(real)))
    return { id: tag, position, firedAt, depth: cause?.depth ?? 0, tag, data, real: { tag, data: realData, secrets } }
  }
  const lean = (event: BusEvent): BusEvent => (secrets.length === 0 ? { ...event, real: undefined } : event)

  return {
    submitted: (entry: JobEntry, minions: readonly string[]): BusEvent =>
      lean(eventOf(entry, (arg) => ({ jid, tgt_type: targetType, tgt: target, user, fun, arg, minions, missing: [] }))),

    returned(entry: JobEntry, { minion, status, retcode, payload: stored }: Outcome): BusEvent {
      const fields = { cmd: '_return', id: minion, success: status === 'succeeded', retcode, jid, fun, user }
      const event = eventOf(entry, (fun_args) => ({ ...fields, fun_args, metadata }))
      const payload = stored ?? undefined
      // Such a result has no masked form.
      return isUnmasked(job) ? { ...event, real: { ...event.real, payload } } : { ...lean(event), payload }
    },
  }
}
