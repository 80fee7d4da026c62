import { required } from '../../../shared/data/params/params.ts'
import { refine, text } from '../../../shared/data/params/types.ts'
import { isJid } from '../../../shared/protocol/names.ts'
import type { MasterClient } from '../../control/client/client.ts'
import type { Following } from '../../core/jobs/follow-job.ts'
import type { Outcome } from '../../core/store.ts'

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
