import { LRUCache } from 'lru-cache'
import { isOpen } from '../../../shared/protocol/job.ts'
import { unlessDropped } from '../../control/client/jobs.ts'
import { argumentList } from '../../core/shown-arguments.ts'
import type { Delivery, JobRecord } from '../../core/store.ts'
import type { Session } from '../http/exchange.ts'
import type { JobSummary, Status } from '../shapes.ts'
import { jsonOf } from './json.ts'

type Counts = Partial<Record<Status, number>>

export class JobSummaries {
  /** Of jobs that have ended everywhere, for each user apart: counting one takes a row for each of its minions. */
  readonly #counted = new LRUCache<string, Counts>({ max: 20_000, ttl: 10 * 60_000 })

  constructor(private readonly secretKeys: readonly string[]) {}

  summarize(job: JobRecord, deliveries: readonly Delivery[]): JobSummary {
    return this.#summary(job, countsOf(deliveries))
  }

  /** With `minion`, only it is counted. */
  async of(jobs: readonly JobRecord[], session: Session, minion?: string): Promise<JobSummary[]> {
    const summaries: JobSummary[] = []
    for (const job of jobs) {
      const counts = await this.#count(job, session, minion).catch(unlessDropped)
      if (counts !== undefined) summaries.push(this.#summary(job, counts))
    }
    return summaries
  }

  async #count({ jid }: JobRecord, { user, master }: Session, minion: string | undefined): Promise<Counts> {
    const key = `${jid} ${user} ${minion ?? ''}`
    const known = this.#counted.get(key)
    if (known !== undefined) return known
    const deliveries = (await master.ask('job', { jid })).deliveries.filter(
      (each) => each.minion === (minion ?? each.minion),
    )
    const counts = countsOf(deliveries)
    if (!deliveries.some(({ status }) => isOpen(status))) this.#counted.set(key, counts)
    return counts
  }

  #summary({ jid, fun, args, target, targetType, user, createdAt }: JobRecord, counts: Counts): JobSummary {
    const shown = argumentList({ fun, args }, this.secretKeys).map(jsonOf)
    return { jid, fun, arguments: shown, target, targetType, user, createdAt, counts }
  }
}

function countsOf(deliveries: readonly Delivery[]): Counts {
  const counts: Counts = {}
  for (const { status } of deliveries) counts[status] = (counts[status] ?? 0) + 1
  return counts
}
