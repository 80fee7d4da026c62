import { LRUCache } from 'lru-cache'
import { remember } from '../../../shared/collections/remember.ts'
import { fromPayload } from '../../../shared/protocol/payload.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import { Dict } from '../../../shared/values/dict.ts'
import { eventfulStates } from '../../commands/display/eventful.ts'
import { unlessDropped } from '../../jobs/dropped.ts'
import type { MasterClient } from '../../operator/client.ts'
import type { DeliveryKey, Outcome } from '../../store/store.ts'
import type { HighstateSummary, MinionSummary, Verdict } from '../shapes.ts'

export const EVERY_MINION: TargetExpression = { target: '*', targetType: 'glob' }

/** How minions stand. Each one's latest highstate is opened once, however many people watch. */
export class FleetSummaries {
  readonly #latest = new LRUCache<string, HighstateSummary>({ max: 100_000 })
  #reading: Promise<unknown> = Promise.resolve()

  constructor(private readonly own: MasterClient) {}

  /** It is the master's answers to `asker` that decide which minions, and whose highstates, are shown. */
  async of(target: TargetExpression, asker: MasterClient): Promise<MinionSummary[]> {
    const [{ minions }, latest] = await Promise.all([asker.ask('minions', target), asker.ask('latestHighstates', {})])
    const ids = new Set(minions.map(({ id }) => id))
    const wanted = latest.filter(({ minion }) => ids.has(minion))
    const turn = this.#reading.then(() => this.#read(wanted))
    this.#reading = turn.catch(() => {})
    await turn
    const shown = new Set(wanted.map(({ minion }) => minion))
    return minions.map(({ id, connected, seenAt }) => ({
      id,
      connected,
      seenAt: connected ? undefined : seenAt,
      highstate: shown.has(id) ? this.#latest.get(id) : undefined,
    }))
  }

  async #read(wanted: readonly DeliveryKey[]): Promise<void> {
    const byJob = new Map<string, string[]>()
    for (const { jid, minion } of wanted)
      if (this.#latest.get(minion)?.jid !== jid) remember(byJob, jid, () => []).push(minion)
    for (const [jid, minions] of byJob) await this.#readJob(jid, minions).catch(unlessDropped)
  }

  async #readJob(jid: string, minions: readonly string[]): Promise<void> {
    for await (const page of this.own.stream('follow', { jid, minions }))
      for (const outcome of page) this.#latest.set(outcome.minion, summaryOf(outcome))
  }
}

function summaryOf({ jid, finishedAt, payload }: Outcome): HighstateSummary {
  const result = payload === null ? null : fromPayload(payload)
  const verdicts = eventfulStates(result)?.map(({ verdict }) => verdict)
  const failed = verdicts?.filter((verdict) => verdict === 'failed').length ?? 0
  return {
    jid,
    finishedAt: finishedAt ?? 0,
    verdict: verdictOf(verdicts),
    states: verdicts !== undefined && result instanceof Dict ? result.size : 0,
    changed: (verdicts?.length ?? 0) - failed,
    failed,
  }
}

function verdictOf(verdicts: readonly string[] | undefined): Verdict {
  if (verdicts === undefined) return 'broken'
  if (verdicts.includes('failed')) return 'failed'
  if (verdicts.includes('would change')) return 'drifted'
  return verdicts.length > 0 ? 'changed' : 'converged'
}
