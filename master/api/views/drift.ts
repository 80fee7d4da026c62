import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { remember } from '../../../shared/base/collections/remember.ts'
import { fromPayload } from '../../../shared/protocol/payload.ts'
import type { TargetExpression } from '../../../shared/targeting/target-types.ts'
import { highstatesOf } from '../../control/client/jobs.ts'
import type { DeliveryKey, Highstate } from '../../core/store.ts'
import { notableStates } from '../../display/notable-states.ts'
import type { Session } from '../http/exchange.ts'
import type { Drift, DriftedState } from '../shapes.ts'
import { jsonOf } from './json.ts'

type Difference = Omit<DriftedState, 'minions'>
type Finding = readonly Difference[] | 'broken' | 'hidden'

/** The states that differed from the tree in each minion's last highstate, of those reports that a user may read. */
export class DriftReports {
  /** For each user apart, so that a view that refreshes opens only the reports that are new. */
  readonly #findings = new LRUCache<string, Finding>({
    maxSize: 1_000_000,
    sizeCalculation: (finding) => 1 + (typeof finding === 'string' ? 0 : finding.length),
  })

  async of(target: TargetExpression, session: Session): Promise<Drift> {
    const { master } = session
    const [{ minions, hiddenHighstates = [] }, latest] = await Promise.all([
      master.ask('minions', target),
      master.ask('latestHighstates', {}),
    ])
    const ids = new Set(minions.map(({ id }) => id))
    const wanted = latest.filter(({ minion }) => ids.has(minion))
    const states = new Map<string, Difference & { minions: DeliveryKey[] }>()
    const broken: DeliveryKey[] = []
    const counts = { converged: 0, hidden: hiddenHighstates.length }
    for (const [run, finding] of await this.#read(wanted, session)) {
      if (finding === 'broken') broken.push(run)
      else if (finding === 'hidden') counts.hidden++
      else if (finding.length === 0) counts.converged++
      else
        for (const each of finding)
          remember(states, JSON.stringify(each), () => ({ ...each, minions: [] })).minions.push(run)
    }
    return {
      states: [...states.values()].sort((a, b) => b.minions.length - a.minions.length),
      broken,
      ...counts,
      unreported: ids.size - wanted.length - hiddenHighstates.length,
    }
  }

  async #read(runs: readonly DeliveryKey[], { user, permissions, master }: Session): Promise<[DeliveryKey, Finding][]> {
    const reader = hash('sha256', JSON.stringify([user, permissions.written.map(jsonOf)]), 'base64')
    const keyOf = ({ jid, minion }: DeliveryKey): string => `${reader} ${jid} ${minion}`
    const found = new Map(runs.map((run) => [run.minion, this.#findings.get(keyOf(run))]))
    const unread = runs.filter(({ minion }) => found.get(minion) === undefined).map(({ minion }) => minion)
    // The master leaves out those that are not for this user.
    for await (const highstate of highstatesOf(unread, master)) found.set(highstate.minion, findingOf(highstate))
    return runs.map((run) => {
      const finding = found.get(run.minion) ?? 'hidden'
      this.#findings.set(keyOf(run), finding)
      return [run, finding]
    })
  }
}

/** A state's name is left out, since it often differs from host to host. One with `names` counts once. */
function findingOf({ payload }: Highstate): Finding {
  const differences = notableStates(fromPayload(payload))?.map(({ id, function: fun, fields, verdict }) => {
    const sls = fields.get('__sls__')
    return { id, function: fun, sls: typeof sls === 'string' ? sls : null, verdict }
  })
  return differences ? [...new Map(differences.map((each) => [JSON.stringify(each), each])).values()] : 'broken'
}
