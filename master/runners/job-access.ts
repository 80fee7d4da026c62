import { required } from '../../shared/params/params.ts'
import { refine, text } from '../../shared/params/types.ts'
import { isJid } from '../../shared/protocol/names.ts'
import type { Following } from '../jobs/follow-job.ts'
import type { MasterClient } from '../operator/client.ts'
import type { Outcome } from '../store/store.ts'

export const jid = required(
  refine(text, 'a job id of 20 digits', (value) => (isJid(value) ? value : undefined)),
  'The job.',
)

/** What the store holds now, by minion, without waiting for anyone. */
export async function outcomesOf(
  jobId: string,
  master: MasterClient,
  which: Pick<Following, 'minions' | 'unmask'> = {},
): Promise<Outcome[]> {
  const outcomes: Outcome[] = []
  for await (const page of master.stream('follow', { jid: jobId, ...which })) outcomes.push(...page)
  return outcomes.sort((a, b) => (a.minion < b.minion ? -1 : 1))
}
