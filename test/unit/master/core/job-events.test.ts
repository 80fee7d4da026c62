import { expect, test } from 'vitest'
import { JobEvents } from '../../../../master/core/events/job-events.ts'
import { job } from '../../../support/store-contract.ts'

test('many jobs that are not in the history spoil no event, and one that comes later is found', async () => {
  const jobs = new Map()
  const store = { job: async (jid: string) => jobs.get(jid), deliveries: async () => [], outcomes: async () => [] }
  const events = new JobEvents(store, [])
  const jids = Array.from({ length: 50 }, (_, index) => String(index))
  expect(await events.read(jids.map((jid, position) => ({ jid, position, firedAt: 0 })))).toEqual([])
  expect(await Promise.all(jids.map((jid) => events.depthOf(jid)))).toEqual(jids.map(() => 0))
  jobs.set('49', job({ cause: { depth: 3 } }))
  expect(await events.depthOf('49')).toBe(3)
})
