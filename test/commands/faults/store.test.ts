import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { expect, test } from 'vitest'
import { loadMasterConfig } from '../../../master/core/config.ts'
import type { Master } from '../../../scripts/fleet/fleet.ts'
import type { Command } from '../../../scripts/fleet/processes.ts'
import { journalOf, killJobs, startFleet, until } from '../../support/fleet.ts'
import { health, history, Ledger, outcome, run, submit, succeeded } from '../../support/jobs.ts'
import { expectToRideOutFullDisk } from './full-disk.ts'

const storeOf = (master: Master) => loadMasterConfig(master.folder).paths.store

/** A limit on the size of files stands in for a full disk, which would take root to make. */
const limitFiles = (pid: number, bytes: number | 'unlimited') =>
  execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${bytes}:`])

test("a job that is killed while the minion's disk is full ends as interrupted", async () => {
  const { master, minion } = await startFleet({ minions: { web1: {} } })
  const ledger = new Ledger()
  const jid = await submit(master, 'web1', ledger.heldJob('killed'))
  await ledger.shows('killed')
  limitFiles(minion('web1').daemon.child.pid, 0)
  killJobs(minion('web1'))
  expect((await outcome(master, jid)).status).toBe('interrupted')
  await until('the journal to note it', () => journalOf(minion('web1')).includes(`${jid}.delivered`))
})

test('a full disk refuses jobs clearly, loses no report, and needs no restart', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {} } })
  await expectToRideOutFullDisk(master, minion('web1'), {
    fill: () => limitFiles(master.daemon.child.pid, 1),
    free: () => limitFiles(master.daemon.child.pid, 'unlimited'),
  })
})

test('a job whose report cannot be spooled sends it from memory', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {} } })
  limitFiles(minion('web1').daemon.child.pid, 1)
  expect(await run(master, 'web1', 'cmd.run', 'echo unspooled')).toEqual(succeeded('unspooled'))
  expect(minion('web1').log).toMatch(/cannot spool the report/)
})

test('history stays within its size, in a constant number of files, and keeps the newest jobs', async () => {
  const { master } = await startFleet({ master: { keep_jobs_megabytes: 1 }, minions: { web1: {} } })
  const files = () => readdirSync(dirname(storeOf(master)))
  const before = files()
  let newest: string
  for (let round = 0; round < 3; round++) {
    const echo = () => submit(master, 'web1', ['test.echo', `x${randomBytes(10_000).toString('hex')}`])
    newest = (await Promise.all(Array.from({ length: 60 }, echo))).sort().at(-1)
    await until('the oldest to be dropped', async () => (await health(master)).store.usedBytes <= 2 ** 20)
  }
  expect((await outcome(master, newest)).status).toBe('succeeded')
  expect((await history(master)).length).toBeLessThan(60)
  // Three rounds take more than 5 MB, so this holds only if freed pages are used again.
  expect((await health(master)).store.fileBytes).toBeLessThan(4 * 2 ** 20)
  expect(files()).toEqual(before)
})

test('keep_jobs_seconds drops old jobs, but not one that a minion may still take', async () => {
  const { master, minion } = await startFleet({ master: { keep_jobs_seconds: 0.1 }, minions: { web1: {}, web2: {} } })
  await minion('web2').stop()
  const waiting = await submit(master, 'web2', ['test.ping'])
  await submit(master, 'web1', ['test.ping'])
  await until('the finished job to go', async () => (await history(master)).length === 1)
  expect(await history(master)).toMatchObject([{ jid: waiting }])
})

async function expectToStopWithAdvice(daemon: Command) {
  const { status, stderr } = await daemon.ended()
  expect(stderr).toMatch(/store.sqlite cannot be used: .* brine-run store.restore FILE/)
  expect(stderr).not.toMatch(/^\s+at /m)
  expect(status).toBe(1)
}

test('a damaged store stops the master with the next step, and is left as it was', async () => {
  const { master } = await startFleet({ minions: { web1: {} } })
  await master.stop()
  const whole = readFileSync(storeOf(master))
  for (const damaged of [Buffer.from(whole).fill(0xaa, 4096), whole.subarray(0, 8192), Buffer.alloc(0)]) {
    writeFileSync(storeOf(master), damaged)
    await expectToStopWithAdvice(master.launch())
    expect(readFileSync(storeOf(master)).equals(damaged)).toBe(true)
  }
})

test('a store that is removed under a running master stops it, and no job is acknowledged', async () => {
  const { master } = await startFleet({ minions: { web1: {} } })
  const ledger = new Ledger()
  rmSync(storeOf(master))
  await expect(submit(master, 'web1', ledger.job('lost'))).rejects.toThrow()
  await expectToStopWithAdvice(master.daemon)
  expect(ledger.entries).toEqual([])
})
