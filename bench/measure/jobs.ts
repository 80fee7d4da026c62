import type { MasterClient } from '../../master/control/client/client.ts'
import type { Outcome } from '../../master/core/store.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'

export interface Order {
  readonly minions: readonly string[]
  readonly fun: string
  readonly args?: readonly Value[]
  readonly ttlMs?: number
}

/** How long `outcomesOf` waits for a minion that is not connected. */
const PATIENCE_MS = 60_000

/** Gives the job's id. */
export async function submit(client: MasterClient, { minions, fun, args = [], ttlMs }: Order): Promise<string> {
  const { jid } = await client.ask('submit', {
    target: minions.join(','),
    targetType: 'list',
    fun,
    args: encodeArguments({ positional: args, named: new Dict() }),
    ttlMs,
  })
  if (jid === undefined) throw new Error(`the master has accepted none of ${minions.length} minions`)
  return jid
}

/** Waits for a job to end on every minion. */
export async function outcomesOf(client: MasterClient, jid: string): Promise<Outcome[]> {
  const outcomes: Outcome[] = []
  for await (const page of client.stream('follow', { jid, patienceMs: PATIENCE_MS })) outcomes.push(...page)
  return outcomes
}

export async function runJob(client: MasterClient, order: Order): Promise<Outcome[]> {
  return outcomesOf(client, await submit(client, order))
}

/** From submitting a ping until the last of the answers has been read. All those that the glob matches must succeed. */
export async function pingMs(client: MasterClient, target: string, matches: number): Promise<number> {
  const startedAt = performance.now()
  const args = encodeArguments({ positional: [], named: new Dict() })
  const { jid } = await client.ask('submit', { target, targetType: 'glob', fun: 'test.ping', args })
  const outcomes = jid === undefined ? [] : await outcomesOf(client, jid)
  const milliseconds = performance.now() - startedAt
  const answers = outcomes.filter(({ status }) => status === 'succeeded').length
  if (answers !== matches) throw new Error(`${answers} of ${matches} minions answered a ping`)
  return milliseconds
}
