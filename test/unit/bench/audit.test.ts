import { expect, test } from 'vitest'
import { type Account, audit } from '../../../bench/chaos/audit.ts'
import type { LedgerEvent } from '../../../bench/simulated/ledger.ts'
import type { JobStatus } from '../../../shared/protocol/job.ts'

const ledgerOf = (events: string) =>
  events
    .split(' ')
    .filter(Boolean)
    .map((event) => ({ event: event as LedgerEvent, minion: 'web1', ticket: event === 'killed' ? '' : 't1' }))
const account = (status: JobStatus, result = 'web1 t1'): Account => ({ minion: 'web1', ticket: 't1', status, result })

test.each([
  ['sent acknowledged started finished spooled', [account('succeeded')]],
  ['sent started finished spooled killed', [account('succeeded')]],
  ['sent acknowledged killed started finished', [account('succeeded')]],
  ['sent acknowledged started killed', [account('interrupted')]],
  ['sent acknowledged started finished killed', [account('interrupted')]],
  ['sent acknowledged killed', [account('interrupted')]],
  ['sent acknowledged', [account('expired')]],
  ['sent', []],
  ['sent', [account('cancelled')]],
])('the audit accepts a true account of: %s', (events, accounts) => {
  expect(audit(ledgerOf(events), accounts)).toEqual([])
})

test.each([
  ['ran 2 times', 'sent started killed started finished spooled', [account('succeeded')]],
  ['is stored more than once', 'sent started finished', [account('succeeded'), account('succeeded')]],
  ['was never sent', '', [account('succeeded')]],
  ['is not in the store', 'sent acknowledged', []],
  ['is not in the store', 'sent started finished', []],
  ['is still queued', 'sent acknowledged', [account('queued')]],
  ['is still running', 'sent started finished spooled', [account('running')]],
  ['ran, but is expired', 'sent started killed', [account('expired')]],
  ['ran, but is cancelled', 'sent started', [account('cancelled')]],
  ['is cancelled, which nothing', 'sent acknowledged', [account('cancelled')]],
  ['had its report on disk', 'sent started finished spooled killed', [account('interrupted')]],
  ['nothing killed it', 'sent started finished', [account('interrupted')]],
  ['nothing killed it', 'killed sent', [account('interrupted')]],
  ['nothing killed it', 'sent killed started', [account('interrupted')]],
  ['is failed', 'sent started finished', [account('failed')]],
  ['did not finish', 'sent started killed', [account('succeeded')]],
  ['has the wrong report', 'sent started finished', [account('succeeded', 'web2 t1')]],
])('the audit finds "%s" in: %s', (untruth, events, accounts) => {
  expect(audit(ledgerOf(events), accounts)).toEqual([expect.stringContaining(untruth)])
})

test("one minion's death does not excuse another's interrupted job", () => {
  const ledger = [...ledgerOf('sent started'), { event: 'killed', minion: 'web2', ticket: '' } as const]
  expect(audit(ledger, [account('interrupted')])).toHaveLength(1)
})

const late = (result?: string): Account => ({ ...account('succeeded', result), isOwnRun: true })

test.each([
  [undefined, 'sent acknowledged', [account('interrupted')]],
  [undefined, 'sent started finished', [account('interrupted')]],
  [undefined, 'sent started finished returned', [account('interrupted'), late(), late()]],
  [undefined, 'sent started finished orphaned returned', [account('interrupted')]],
  ['had its result acknowledged', 'sent started finished returned', [account('interrupted')]],
  ['had its result acknowledged', 'sent started finished returned orphaned', [account('interrupted')]],
  ['was not given up', 'sent started finished returned', [account('succeeded'), late()]],
  ['has the wrong report', 'sent started finished', [account('interrupted'), late('web2 t1')]],
  ['ran 2 times', 'sent started killed started', [account('interrupted')]],
  ['ran, but is expired', 'sent started', [account('expired')]],
])('of a Salt minion, the audit finds %s in: %s', (untruth, events, accounts) => {
  const found = audit(ledgerOf(events), accounts, new Set(['web1']))
  expect(found).toEqual(untruth ? [expect.stringContaining(untruth)] : [])
})
