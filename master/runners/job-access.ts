import { required } from '../../shared/params/params.ts'
import { refine, text } from '../../shared/params/types.ts'
import { isJid } from '../../shared/protocol/names.ts'
import type { MasterClient } from '../operator/client.ts'
import type { Outcome } from '../store/store.ts'

export const jid = required(
  refine(text, 'a job id of 20 digits', (value) => (isJid(value) ? value : undefined)),
  'The job.',
)

/** What the store holds now, by minion, without waiting for anyone. */
export async function outcomesOf(jobId: string, master: MasterClient, minions?: readonly string[]): Promise<Outcome[]> {
  const outcomes: Outcome[] = []
  for await (const page of master.stream('follow', { jid: jobId, minions })) outcomes.push(...page)
  return outcomes.sort((a, b) => (a.minion < b.minion ? -1 : 1))
}
