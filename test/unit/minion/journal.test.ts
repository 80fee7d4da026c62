import { readdirSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Journal } from '../../../minion/jobs/journal.ts'
import { reportOf } from '../../../minion/jobs/reports.ts'
import { fromPayload } from '../../../shared/protocol/payload.ts'
import { type Files, scratch } from '../../support/scratch.ts'

const jid = (n: number) => String(n).padStart(20, '2')

async function open(files?: Files) {
  const folder = scratch(files)
  return { folder, journal: await Journal.open(folder) }
}

test('of many who try to start a job, one does', async () => {
  const { journal } = await open()
  await journal.admit(jid(1))
  const started = await Promise.all(Array.from({ length: 20 }, () => journal.start(jid(1))))
  expect(started.filter(Boolean)).toHaveLength(1)
  expect(await journal.reap()).toEqual([jid(1)])
})

test('a job whose pid now belongs to another process was interrupted', async () => {
  const { journal } = await open({ [`${jid(1)}.started.${process.pid}-1-00000000`]: '' })
  expect(await journal.reap()).toEqual([])
  expect(await journal.readReport(jid(1))).toMatchObject({ status: 'interrupted' })
})

test('a delivered report can be offered again for a while, and its id is remembered after that', async () => {
  const { folder, journal } = await open()
  await journal.finish(reportOf({ jid: jid(1), origin: 'master' }, { value: 'done', retcode: 0 }))
  await journal.markDelivered(jid(1))
  await journal.trim()
  expect(journal.undelivered()).toEqual([])
  expect(await journal.offerAgain(jid(1))).toBe(true)
  expect(fromPayload((await journal.readReport(jid(1)))?.payload)).toBe('done')

  await journal.markDelivered(jid(1))
  utimesSync(join(folder, `${jid(1)}.delivered`), 0, 0)
  await journal.trim()
  expect(await journal.offerAgain(jid(1))).toBe(false)
  expect(journal.statusOf(jid(1))).toBe('finished')
})

test('the journal stays bounded, keeps undelivered reports, and knows which old jobs have run', async () => {
  const delivered = Array.from({ length: 1100 }, (_, n) => [`${jid(1000 + n)}.delivered`, ''])
  const leftovers = { '10000000000000000000.report': 'x', [`${jid(1)}.admitted`]: '', [`${jid(2)}.admitted`]: '' }
  const { folder, journal } = await open({ ...Object.fromEntries(delivered), ...leftovers })
  utimesSync(join(folder, `${jid(1)}.admitted`), 0, 0)
  await journal.trim()
  expect(readdirSync(folder).filter((name) => !name.startsWith('.'))).toHaveLength(1002)
  expect(journal.undelivered()).toEqual(['10000000000000000000'])
  const restarted = await Journal.open(folder)
  await restarted.noteGeneration('after a restore')
  const statuses = [1, 2, 999, 1000, 1099, 9999].map((n) => restarted.statusOf(jid(n)))
  expect(statuses).toEqual(['unknown', 'admitted', 'unknown', 'finished', 'finished', 'unknown'])
})

test('of a journal that had dropped ids, older ones are in doubt only once the store may have gone back', async () => {
  const delivered = Array.from({ length: 1000 }, (_, n) => [`${jid(3000 + n)}.delivered`, ''])
  const { journal } = await open({ ...Object.fromEntries(delivered), '.generation': 'first' })
  await journal.noteGeneration('first')
  expect(journal.statusOf(jid(1000))).toBe('unknown')
  await journal.noteGeneration('after a restore')
  expect([journal.statusOf(jid(1000)), journal.statusOf(jid(9999))]).toEqual(['finished', 'unknown'])
})

test('a damaged report becomes one that says so', async () => {
  const { journal } = await open({ [`${jid(1)}.report`]: 'junk' })
  expect(fromPayload((await journal.readReport(jid(1)))?.payload)).toMatch(/damaged/)
})

test('a report that waited long in the spool is kept from its delivery, and offered again once for each new generation', async () => {
  const { folder, journal } = await open({ [`${jid(1)}.report`]: 'x' })
  await journal.noteGeneration('1')
  utimesSync(join(folder, `${jid(1)}.report`), 0, 0)
  await journal.markDelivered(jid(1))
  await journal.trim()
  const restarted = await Journal.open(folder)
  await restarted.noteGeneration('1')
  expect(restarted.undelivered()).toEqual([])
  await restarted.noteGeneration('2')
  expect(restarted.undelivered()).toEqual([jid(1)])
})

test('a report that the old primary acknowledges after news of a failover is offered again', async () => {
  const { journal } = await open({ [`${jid(1)}.report`]: 'x' })
  await journal.noteGeneration('new')
  await journal.markDelivered(jid(1), 'old')
  expect([await journal.noteGeneration('new'), journal.undelivered()]).toEqual([true, [jid(1)]])
  await journal.markDelivered(jid(1), 'new')
  expect([await journal.noteGeneration('new'), journal.undelivered()]).toEqual([false, []])
})
