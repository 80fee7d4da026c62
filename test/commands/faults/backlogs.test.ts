import { randomBytes } from 'node:crypto'
import { mkdirSync, rmdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Journal } from '../../../minion/jobs/journal.ts'
import { reportOf } from '../../../minion/jobs/reports.ts'
import { parseArguments } from '../../../shared/cli/arguments.ts'
import { encodeArguments } from '../../../shared/protocol/job.ts'
import { nextJid } from '../../../shared/protocol/names.ts'
import { jobProcesses, journalOf, startFleet, until } from '../../support/fleet.ts'
import { Ledger, outcome, outcomes, run, statusOf, submit, succeeded } from '../../support/jobs.ts'
import { writeFiles } from '../../support/scratch.ts'

const journalFolder = ({ folder }: { folder: string }) => join(folder, 'var/lib/brine/minion/journal-v1')

test('a rollout that reaches a minion after a thousand newer jobs runs there once', async () => {
  const ledger = new Ledger()
  const { master, minion } = await startFleet({ minions: { a: {}, b: {} } })
  const args = encodeArguments(parseArguments([ledger.hold('rolled')]))
  const rollout = { window: { count: 1 } }
  const { jid } = await master.client.ask('submit', {
    target: '*',
    targetType: 'glob',
    fun: 'cmd.run',
    args,
    rollout,
    ttlMs: 100_000,
  })
  await ledger.shows('rolled')
  await minion('b').stop()
  const newer = Array.from({ length: 1100 }, (_, n) => [`${BigInt(jid) + 1n + BigInt(n)}.delivered`, ''])
  writeFiles(journalFolder(minion('b')), Object.fromEntries(newer))
  await minion('b').start()
  await until('the journal to be trimmed', () => journalOf(minion('b')).length < 1010)
  ledger.release('rolled')
  expect(await outcomes(master, jid)).toEqual([succeeded(''), succeeded('')])
  expect(ledger.entries).toEqual(['rolled', 'rolled'])
})

test('a new result, and small old ones, pass large and stuck reports in the spool', async () => {
  const { master, minion } = await startFleet()
  const folder = journalFolder(minion('a'))
  const journal = await Journal.open(folder)
  let jid = nextJid()
  const spool = (value: Uint8Array | string) => {
    jid = nextJid(jid)
    const call = { fun: 'test.echo', args: encodeArguments(parseArguments([])) }
    return journal.finish(reportOf({ jid, origin: 'minion', call }, { value, retcode: 0 }))
  }
  // A report that cannot be read fails at every attempt.
  const stuck = Array.from({ length: 6 }, (_, n) => join(folder, `1000000000000000000${n}-own.report`))
  for (const path of stuck) mkdirSync(path)
  for (let n = 0; n < 4; n++) await spool(randomBytes(2 ** 20))
  for (let n = 0; n < 100; n++) await spool('small')
  await minion('a').start()
  await master.sees('a')
  expect(await run(master, 'a', 'cmd.run', 'echo new')).toEqual(succeeded('new'))
  await until('all but the stuck ones', () => journal.undelivered().length === stuck.length)
  expect(minion('a').log).toMatch(/will be offered again: EISDIR/)
  for (const path of stuck) rmdirSync(path)
})

test('eight jobs run at once; the others stay queued, while reads and job control pass', async () => {
  const ledger = new Ledger()
  const { master, minion } = await startFleet({ minions: { a: {} } })
  const jids = []
  for (let n = 0; n < 11; n++) jids.push(await submit(master, 'a', ledger.heldJob(`j${n}`, 'sleep 0.2')))
  await until('eight to start', () => ledger.entries.length === 8)
  expect(await run(master, 'a', 'file.file_exists', '/etc/passwd')).toEqual(succeeded(true))
  expect((await run(master, 'a', 'saltutil.running')).value).toHaveLength(8)
  await until('no other process', () => jobProcesses(minion('a')).length === 8)
  expect(await Promise.all(jids.slice(8).map((jid) => statusOf(master, jid)))).toEqual(['queued', 'queued', 'queued'])

  await master.run('jobs.cancel', jids[8])
  await run(master, 'a', 'saltutil.kill_job', jids[0])
  await master.run('jobs.cancel', jids[1])
  await until('the last two to start', () => ledger.entries.length === 10)
  expect(ledger.entries.slice(8).sort()).toEqual(['j10', 'j9'])
  for (const n of jids.keys()) ledger.release(`j${n}`)
  expect((await outcome(master, jids[8])).status).toBe('cancelled')
})

test.for([1, 2])('runs that wait for the state lock leave one of %d slots to other jobs', async (process_count_max) => {
  const ledger = new Ledger()
  const { master, minion } = await startFleet({
    states: { 'hold.sls': `hold: {cmd.run: [name: "${ledger.hold('hold')}"]}`, 'nop.sls': 'nop: test.nop' },
    minions: { a: { process_count_max } },
  })
  const holder = minion('a').call('state.apply', 'hold')
  await ledger.shows('hold')
  const queued = []
  for (let n = 0; n < 3; n++) queued.push(await submit(master, 'a', ['state.apply', 'nop', 'queue=True']))
  expect((await run(master, 'a', 'cmd.run', `touch ${ledger.folder}/hold.go`)).status).toBe('succeeded')
  expect((await holder).status).toBe(0)
  for (const jid of queued) expect((await outcome(master, jid)).status).toBe('succeeded')
})
