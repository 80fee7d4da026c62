import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { isOpen } from '../../../shared/protocol/job.ts'
import { commitsOfPayload } from '../../../shared/protocol/payload.ts'
import type { MasterClient } from '../../control/client/client.ts'
import type { Delivery, Outcome } from '../../core/store.ts'
import { fold } from '../../display/groups.ts'
import type { MinionOutcome, OutcomeGroup, Outcomes } from '../shapes.ts'
import { contentsOf } from './reports.ts'

interface Wanted {
  readonly jid: string
  /** As the master gave them to this very caller. Nothing else is taken from the cache. */
  readonly deliveries: readonly Delivery[]
  /** Without it, outcomes are given as they stand. */
  readonly patienceMs?: number
}

/** Sorts a job's outcomes into groups that say the same. It remembers them, so that 5,000 reports are opened once. */
export class OutcomeGroups {
  readonly #groupNames = new LRUCache<string, string>({ max: 100_000 })
  readonly #groups = new LRUCache<string, OutcomeGroup>({
    maxSize: 32 * 2 ** 20,
    sizeCalculation: (group) => JSON.stringify(group).length,
  })

  async *of(
    { jid, deliveries, patienceMs }: Wanted,
    master: MasterClient,
    signal?: AbortSignal,
  ): AsyncGenerator<Outcomes> {
    const sent = new Set<string>()
    function pageOf(members: readonly (readonly [Delivery, OutcomeGroup])[]): Outcomes {
      const groups: OutcomeGroup[] = []
      for (const [, group] of members) {
        if (!sent.has(group.group)) groups.push(group)
        sent.add(group.group)
      }
      return { outcomes: members.map(([delivery, { group }]) => outcomeOf(delivery, group)), groups }
    }

    const known: [Delivery, OutcomeGroup][] = []
    const minions: string[] = []
    for (const delivery of deliveries) {
      const group = this.#groups.get(`${jid} ${this.#groupNames.get(keyOf(delivery))}`)
      if (group === undefined) minions.push(delivery.minion)
      else known.push([delivery, group])
    }
    if (known.length > 0) yield pageOf(known)
    if (minions.length === 0) return
    for await (const page of master.stream('follow', { jid, minions, patienceMs }, signal))
      if (page.length > 0) yield pageOf(page.map((outcome) => [outcome, this.#groupOf(outcome)]))
  }

  #groupOf(outcome: Outcome): OutcomeGroup {
    const { digest: said, verdict, sample } = fold(outcome)
    const commits = outcome.payload === null ? [] : commitsOfPayload(outcome.payload)
    const digest = commits.length === 0 ? said : hash('sha256', said + JSON.stringify(commits), 'base64')
    if (!isOpen(outcome.status)) this.#groupNames.set(keyOf(outcome), digest)
    const key = `${outcome.jid} ${digest}`
    const known = this.#groups.get(key)
    if (known !== undefined) return known
    const contents = verdict === 'unchanged' ? { states: [] } : contentsOf(sample)
    const group = { group: digest, verdict, ...contents, ...(commits.length > 0 && { commits }) }
    this.#groups.set(key, group)
    return group
  }
}

/** With the status, because a job that was taken to have expired may yet be reported. */
function keyOf({ jid, minion, status }: Delivery): string {
  return `${jid} ${status} ${minion}`
}

function outcomeOf({ minion, status, retcode, finishedAt }: Delivery, group: string): MinionOutcome {
  return { minion, status, retcode, finishedAt, group }
}
