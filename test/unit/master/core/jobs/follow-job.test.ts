import { EventEmitter } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { followJob } from '../../../../../master/core/jobs/follow-job.ts'
import { JobService, type JobServiceSetup } from '../../../../../master/core/jobs/job-service.ts'
import { NO_PEERS } from '../../../../../master/core/peers.ts'
import { openSqliteStore } from '../../../../../master/store/sqlite-store.ts'
import { scratch } from '../../../../support/scratch.ts'
import { job } from '../../../../support/store-contract.ts'

test('a job that is dropped between two pages is an error, and not a shorter list of results', async () => {
  const store = await openSqliteStore(join(scratch(), 'store.sqlite'))
  onTestFinished(() => store.close())
  const minions = Array.from({ length: 101 }, (_, index) => `web${index}`)
  await Promise.all(minions.map((id) => store.offerKey(id, new Uint8Array(32), 'accepted')))
  const { jid } = await store.addJob(job({ expiresAt: Date.now() + 86_400_000 }), minions)
  await store.cancel(jid)
  const board = new JobService({ store, peers: NO_PEERS, ring: { events: new EventEmitter() } } as JobServiceSetup)

  const pages = followJob({ jid }, board, store, new AbortController().signal)
  expect((await pages.next()).value).toHaveLength(100)
  await store.prune({
    endedBefore: Date.now(),
    expiredBy: Date.now(),
    maxBytes: 0,
    firedBefore: 0,
    maxEventBytes: 2 ** 30,
  })
  await expect(pages.next()).rejects.toThrow('dropped from the history before all its results were read')
})
