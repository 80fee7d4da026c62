import { remember } from '../../shared/base/collections/remember.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { isOpen, type JobStatus } from '../../shared/protocol/job.ts'
import type { LedgerEntry, LedgerEvent } from '../simulated/ledger.ts'

/** What the master says of one minion's part in one job. */
export interface Account {
  readonly minion: string
  readonly ticket: string
  readonly status: JobStatus
  readonly result: Value | undefined
}

/** Holds the master's accounts against the ledger, and gives each untruth. */
export function audit(ledger: readonly LedgerEntry[], accounts: readonly Account[]): string[] {
  const histories = historiesOf(ledger)
  const given = new Map<string, Account[]>()
  for (const account of accounts) remember(given, nameOf(account), () => []).push(account)
  return [...new Set([...histories.keys(), ...given.keys()])].flatMap((name) => {
    const history = histories.get(name) ?? []
    const untruth = judge(history, given.get(name) ?? [])
    return untruth === undefined ? [] : [`${name} ${untruth} (ledger: ${history.join(', ')})`]
  })
}

/** Also what the job returns. */
function nameOf({ minion, ticket }: Pick<Account, 'minion' | 'ticket'>): string {
  return `${minion} ${ticket}`
}

/** The events of each delivery in order, with the kills of its minion since it was sent. */
function historiesOf(ledger: readonly LedgerEntry[]): Map<string, LedgerEvent[]> {
  const histories = new Map<string, LedgerEvent[]>()
  const byMinion = new Map<string, Set<LedgerEvent[]>>()
  for (const entry of ledger) {
    const ofMinion = remember(byMinion, entry.minion, () => new Set())
    if (entry.event === 'killed') {
      for (const history of ofMinion) history.push('killed')
      continue
    }
    const history = remember(histories, nameOf(entry), () => [])
    history.push(entry.event)
    ofMinion.add(history)
  }
  return histories
}

function judge(history: readonly LedgerEvent[], [account, ...repeats]: readonly Account[]): string | undefined {
  const starts = history.filter((event) => event === 'started').length
  if (starts > 1) return `ran ${starts} times`
  if (repeats.length > 0) return 'is stored more than once'
  if (!history.includes('sent')) return 'was never sent'
  // A master that died before it acknowledged a job need not have stored it.
  if (account === undefined) return starts > 0 || history.includes('acknowledged') ? 'is not in the store' : undefined

  const { status, result } = account
  if (isOpen(status)) return `is still ${status}`
  if (status === 'expired') return starts > 0 ? 'ran, but is expired' : undefined
  if (status === 'interrupted') {
    if (history.includes('spooled')) return 'had its report on disk, but is interrupted'
    const killed = history.includes('killed', Math.max(0, history.indexOf('started')))
    return killed ? undefined : 'is interrupted, but nothing killed it'
  }
  if (status !== 'succeeded') return `is ${status}, which nothing in the run should cause`
  if (!history.includes('finished')) return 'has succeeded, but did not finish'
  return result === nameOf(account) ? undefined : 'has the wrong report'
}
