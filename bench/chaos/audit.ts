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
  /** The master keeps it as a run that the minion began, and not under the job that was sent. */
  readonly isOwnRun?: boolean
}

/** Holds the master's accounts against the ledger, and gives each untruth. */
export function audit(
  ledger: readonly LedgerEntry[],
  accounts: readonly Account[],
  saltMinions: ReadonlySet<string> = new Set(),
): string[] {
  const histories = historiesOf(ledger)
  const given = new Map<string, Account[]>()
  for (const account of accounts) remember(given, nameOf(account), () => []).push(account)
  return [...new Set([...histories.keys(), ...given.keys()])].flatMap((name) => {
    const history = histories.get(name) ?? []
    const isSalt = saltMinions.has(name.slice(0, name.indexOf(' ')))
    const untruth = (isSalt ? judgeSalt : judge)(history, given.get(name) ?? [])
    return untruth === undefined ? [] : [`${name} ${untruth} (ledger: ${history.join(', ')})`]
  })
}

/** Also what the job returns. */
function nameOf({ minion, ticket }: Pick<Account, 'minion' | 'ticket'>): string {
  return `${minion} ${ticket}`
}

/** The events of each delivery in order, with the kills of its minion or master since it was sent. */
function historiesOf(ledger: readonly LedgerEntry[]): Map<string, LedgerEvent[]> {
  const histories = new Map<string, LedgerEvent[]>()
  const byMinion = new Map<string, Set<LedgerEvent[]>>()
  for (const entry of ledger) {
    const ofMinion = remember(byMinion, entry.minion, () => new Set())
    if (entry.event === 'killed' || entry.event === 'orphaned') {
      for (const history of ofMinion) history.push(entry.event)
      continue
    }
    const history = remember(histories, nameOf(entry), () => [])
    history.push(entry.event)
    ofMinion.add(history)
  }
  return histories
}

/** A Salt minion's job may be lost on its way there or back, but not once the master has acknowledged its result. */
function judgeSalt(history: readonly LedgerEvent[], accounts: readonly Account[]): string | undefined {
  const late = accounts.filter(({ isOwnRun }) => isOwnRun)
  const sent = accounts.filter(({ isOwnRun }) => !isOwnRun)
  if (late.length > 0 && sent[0]?.status !== 'interrupted') return 'is kept as a run of its own, but was not given up'
  const untruth = late.map((account) => judge(history, [account])).find(Boolean)
  return (
    untruth ??
    judge(history, sent, () => {
      const returnedAt = history.indexOf('returned')
      // A master that has restarted no longer knows which jobs it gave up.
      if (returnedAt < 0 || late.length > 0 || history.slice(0, returnedAt).includes('orphaned')) return undefined
      return 'had its result acknowledged, but that is not in the store'
    })
  )
}

function judgeInterrupted(history: readonly LedgerEvent[]): string | undefined {
  if (history.includes('spooled')) return 'had its report on disk, but is interrupted'
  const killed = history.includes('killed', Math.max(0, history.indexOf('started')))
  return killed ? undefined : 'is interrupted, but nothing killed it'
}

function judge(
  history: readonly LedgerEvent[],
  [account, ...repeats]: readonly Account[],
  ifInterrupted = judgeInterrupted,
): string | undefined {
  const starts = history.filter((event) => event === 'started').length
  if (starts > 1) return `ran ${starts} times`
  if (repeats.length > 0) return 'is stored more than once'
  if (!history.includes('sent')) return 'was never sent'
  // A master that died before it acknowledged a job need not have stored it.
  if (account === undefined) return starts > 0 || history.includes('acknowledged') ? 'is not in the store' : undefined

  const { status, result } = account
  if (isOpen(status)) return `is still ${status}`
  if (status === 'expired') return starts > 0 ? 'ran, but is expired' : undefined
  if (status === 'interrupted') return ifInterrupted(history)
  // A cluster's master withdraws a job whose sender it has told that the store did not confirm it.
  if (status === 'cancelled' && !history.includes('acknowledged'))
    return starts > 0 ? 'ran, but is cancelled' : undefined
  if (status !== 'succeeded') return `is ${status}, which nothing in the run should cause`
  if (!history.includes('finished')) return 'has succeeded, but did not finish'
  return result === nameOf(account) ? undefined : 'has the wrong report'
}
