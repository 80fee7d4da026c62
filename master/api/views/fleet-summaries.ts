import { LRUCache } from 'lru-cache'
import { Dict } from '../../../shared/data/values/dict.ts'
import { commitsOfPayload, fromPayload } from '../../../shared/protocol/payload.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { highstatesOf } from '../../control/client/jobs.ts'
import type { DeliveryKey, Highstate } from '../../core/store.ts'
import { notableStates } from '../../display/notable-states.ts'
import type { HighstateSummary, MinionSummary, Verdict } from '../shapes.ts'

export const EVERY_MINION: TargetExpression = { target: '*', targetType: 'glob' }

/** How minions stand. Each one's latest highstate is opened once, however many people watch. */
export class FleetSummaries {
  readonly #latest = new LRUCache<string, HighstateSummary>({ max: 100_000 })
  #reading: Promise<unknown> = Promise.resolve()

  constructor(private readonly own: MasterClient) {}

  /** It is the master's answers to `asker` that decide which minions, and whose highstates, are shown. */
  async of(target: TargetExpression, asker: MasterClient): Promise<MinionSummary[]> {
    const [{ minions, hiddenHighstates }, latest] = await Promise.all([
      asker.ask('minions', target),
      asker.ask('latestHighstates', {}),
    ])
    const ids = new Set(minions.map(({ id }) => id))
    const wanted = latest.filter(({ minion }) => ids.has(minion))
    const turn = this.#reading.then(() => this.#read(wanted))
    this.#reading = turn.catch(() => {})
    await turn
    const shown = new Set(wanted.map(({ minion }) => minion))
    const hidden = new Set(hiddenHighstates)
    return minions.map(({ id, kind, connected, seenAt }) => ({
      id,
      kind,
      connected,
      seenAt: connected ? undefined : seenAt,
      highstate: shown.has(id) ? this.#latest.get(id) : undefined,
      highstateHidden: hidden.has(id) || undefined,
    }))
  }

  async #read(wanted: readonly DeliveryKey[]): Promise<void> {
    const stale = wanted.filter(({ jid, minion }) => this.#latest.get(minion)?.jid !== jid).map(({ minion }) => minion)
    // Otherwise one whose key has just gone would keep its old summary.
    for (const minion of stale) this.#latest.delete(minion)
    for await (const highstate of highstatesOf(stale, this.own))
      this.#latest.set(highstate.minion, summaryOf(highstate))
  }
}

function summaryOf({ jid, finishedAt, payload }: Highstate): HighstateSummary {
  const result = fromPayload(payload)
  const verdicts = notableStates(result)?.map(({ verdict }) => verdict)
  const failed = verdicts?.filter((verdict) => verdict === 'failed').length ?? 0
  const commits = [...new Set(commitsOfPayload(payload).map(({ commit }) => commit))]
  return {
    jid,
    finishedAt,
    verdict: verdictOf(verdicts),
    states: verdicts !== undefined && result instanceof Dict ? result.size : 0,
    changed: (verdicts?.length ?? 0) - failed,
    failed,
    commits: commits.length > 0 ? commits : undefined,
  }
}

function verdictOf(verdicts: readonly string[] | undefined): Verdict {
  if (verdicts === undefined) return 'broken'
  if (verdicts.includes('failed')) return 'failed'
  if (verdicts.includes('would change')) return 'drifted'
  return verdicts.length > 0 ? 'changed' : 'converged'
}
