import { LRUCache } from 'lru-cache'
import { isOpen } from '../../../shared/protocol/job.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { newestFirst, unlessDropped } from '../../control/client/jobs.ts'
import { argumentList, readArguments } from '../../core/shown-arguments.ts'
import { type Delivery, type JobRecord, ON_MASTER, type RolloutPlan } from '../../core/store.ts'
import type { Session } from '../http/exchange.ts'
import type { Commit, JobNode, JobSummary, Rollout, Status } from '../shapes.ts'
import { isDryRun, wordsOf, wordsOfCheck } from './calls.ts'
import { jsonOf } from './json.ts'
import type { OutcomeGroups } from './outcome-groups.ts'
import { whyNotRepeated } from './repeats.ts'

/** To tell what a dry run found, each of its reports must be opened, and a page of the history has 50 jobs. */
const MAX_REPORTS_OPENED = 100
const MAX_DESCENDANTS = 500

type Findings = Pick<JobSummary, 'commits' | 'wouldChange'>

export class JobSummaries {
  /** Of jobs that have ended everywhere, for each user apart: counting one takes a row for each of its minions. */
  readonly #ended = new LRUCache<string, JobSummary>({
    maxSize: 32 * 2 ** 20,
    sizeCalculation: (summary) => JSON.stringify(summary).length,
    ttl: 10 * 60_000,
  })

  constructor(
    private readonly secretKeys: readonly string[],
    private readonly groups: OutcomeGroups,
  ) {}

  /** With nothing that only its reports tell. */
  summarize(job: JobRecord, deliveries: readonly Delivery[]): JobSummary {
    const { jid, fun, target, targetType, user, createdAt, cause = {} } = job
    const shown = argumentList(job, this.secretKeys)
    const given = readArguments(job.args)
    return {
      ...{ jid, fun, target, targetType, user, createdAt },
      arguments: shown.map(jsonOf),
      words: wordsOf(shown),
      dryRun: given !== undefined && isDryRun({ fun, ...given }),
      repeatable: given !== undefined && whyNotRepeated(job) === undefined,
      ttlMs: job.lenient || targetType === ON_MASTER ? undefined : job.expiresAt - createdAt,
      rollout: job.rollout && this.#rollout(job.rollout, deliveries),
      ...{ parent: cause.parent, reaction: cause.reaction, schedule: cause.schedule },
      counts: countsOf(deliveries),
    }
  }

  /** Those that the user may see. With `minion`, only it is counted. */
  async of(jobs: readonly Pick<JobRecord, 'jid'>[], session: Session, minion?: string): Promise<JobSummary[]> {
    const summaries: JobSummary[] = []
    for (const { jid } of jobs) {
      const summary = await this.#whole(jid, session, minion).catch(unlessDropped)
      if (summary !== undefined) summaries.push(summary)
    }
    return summaries
  }

  /** The jobs that one has sent, oldest first, each with those that it has sent in turn. */
  async tree(jid: string, session: Session): Promise<{ children: JobNode[]; isWhole: boolean }> {
    let room = MAX_DESCENDANTS
    const childrenOf = async (parent: string): Promise<JobNode[]> => {
      const records: JobRecord[] = []
      for await (const job of newestFirst({ parent }, session.master)) {
        if (--room < 0) break
        records.unshift(job)
      }
      const nodes: JobNode[] = []
      for (const job of await this.of(records, session)) {
        const maySend = job.targetType === ON_MASTER || job.rollout?.check !== undefined
        nodes.push({ job, children: maySend ? await childrenOf(job.jid) : [] })
      }
      return nodes
    }
    return { children: await childrenOf(jid), isWhole: room >= 0 }
  }

  async #whole(jid: string, { user, permissions, master }: Session, minion: string | undefined): Promise<JobSummary> {
    const key = JSON.stringify([jid, user, minion, permissions.written.map(jsonOf)])
    const known = this.#ended.get(key)
    if (known !== undefined) return known
    const { job, deliveries: all } = await master.ask('job', { jid })
    const deliveries = all.filter((each) => each.minion === (minion ?? each.minion))
    const bare = this.summarize(job, deliveries)
    const summary = { ...bare, ...(await this.#findings(job, bare.dryRun, deliveries, master)) }
    if (!deliveries.some(({ status }) => isOpen(status))) this.#ended.set(key, summary)
    return summary
  }

  /** All the minions of a job read one snapshot, so a single report will do for its commits. */
  async #findings(job: JobRecord, isDry: boolean, all: readonly Delivery[], master: MasterClient): Promise<Findings> {
    const reported = all.filter(({ status }) => status === 'succeeded' || status === 'failed')
    const isCounted = isDry && reported.length <= MAX_REPORTS_OPENED
    const deliveries = isCounted ? reported : reported.slice(0, job.snapshot === undefined ? 0 : 1)
    const commits = new Map<string, Commit>()
    const changing = new Set<string>()
    let wouldChange = 0
    for await (const { groups, outcomes } of this.groups.of({ jid: job.jid, deliveries }, master)) {
      for (const commit of groups.flatMap((group) => group.commits ?? [])) commits.set(JSON.stringify(commit), commit)
      for (const { group, verdict } of groups) if (verdict === 'would change') changing.add(group)
      wouldChange += outcomes.filter(({ group }) => changing.has(group)).length
    }
    return {
      commits: commits.size > 0 ? [...commits.values()] : undefined,
      wouldChange: isCounted ? wouldChange : undefined,
    }
  }

  #rollout(plan: RolloutPlan, deliveries: readonly Delivery[]): Rollout {
    const { window, waitMs, maxFailures, canaries } = plan
    const seen = new Set(deliveries.map(({ minion }) => minion))
    return {
      window,
      waitMs,
      maxFailures: maxFailures === undefined ? undefined : Math.max(0, maxFailures),
      canaries: canaries.filter((id) => seen.has(id)),
      check: wordsOfCheck(plan, this.secretKeys),
    }
  }
}

function countsOf(deliveries: readonly Delivery[]): JobSummary['counts'] {
  const counts: Partial<Record<Status, number>> = {}
  for (const { status } of deliveries) counts[status] = (counts[status] ?? 0) + 1
  return counts
}
