import { join } from 'node:path'
import { expect, test } from 'vitest'
import type { Fleet, Master } from '../../../scripts/fleet/fleet.ts'
import { freePortPair } from '../../../scripts/fleet/ports.ts'
import { journalOf, startFleetBehindProxy, until } from '../../support/fleet.ts'
import { health, history, Ledger, outcome, outcomes, run, statusOf, submit, succeeded } from '../../support/jobs.ts'

async function backUp({ master, folder }: Fleet) {
  expect((await master.run('store.backup', join(folder, 'backup'))).status).toBe(0)
}

/** A master elsewhere, which accepts no new key. */
async function restored(fleet: Fleet) {
  const port = await freePortPair()
  const successor = fleet.addMaster('successor', port)
  expect((await successor.run('store.restore', join(fleet.folder, 'backup'))).status).toBe(0)
  return { successor: await successor.start(), port }
}

async function results(master: Master, count: number) {
  await until(`${count} jobs`, async () => (await history(master)).length >= count)
  return Promise.all((await history(master)).reverse().map(({ jid }) => outcome(master, jid)))
}

test('minions follow a restored master, give it what it missed, rerun nothing, and refuse the old one', async () => {
  const { fleet, master, minion, proxy } = await startFleetBehindProxy({ minions: { web1: {} } })
  const ledger = new Ledger()
  await run(master, 'web1', ...ledger.job('finished'))
  const running = await submit(master, 'web1', ledger.heldJob('running'))
  await ledger.shows('running')
  proxy.refuse()
  const queued = await submit(master, 'web1', ledger.job('queued'))
  await backUp(fleet)
  proxy.heal()
  ledger.release('running')
  await Promise.all([outcome(master, running), outcome(master, queued)])
  await run(master, 'web1', ...ledger.job('later'))

  const { successor, port } = await restored(fleet)
  proxy.masterPort = port
  proxy.cut()
  const names = ['finished', 'running', 'queued', 'later']
  expect(await results(successor, 4)).toEqual(names.map(succeeded))
  expect(await run(successor, 'web1', ...ledger.job('new'))).toEqual(succeeded('new'))

  proxy.masterPort = fleet.port
  proxy.cut()
  const stale = await submit(master, 'web1', ledger.job('stale'), 1)
  await minion('web1').daemon.logs(/this master was replaced by one restored from a backup/)
  await until('the old master to see that it is alone', async () => (await statusOf(master, stale)) === 'expired')
  expect(ledger.entries).toEqual([...names, 'new'])
  expect((await health(successor)).minions.accepted).toBe(1)
})

test('reports are offered again even if brine-call meets the restored master before the daemon does', async () => {
  const { fleet, master, minion, proxy } = await startFleetBehindProxy({ minions: { web1: { pub_ret: false } } })
  await backUp(fleet)
  const jid = await submit(master, 'web1', ['cmd.run', 'echo later'])
  await until('the acknowledgement', () => journalOf(minion('web1')).includes(`${jid}.delivered`))
  await minion('web1').stop()

  const { successor, port } = await restored(fleet)
  proxy.masterPort = port
  expect((await minion('web1').call('test.ping')).status).toBe(0)
  await minion('web1').start()
  expect(await results(successor, 1)).toEqual([succeeded('later')])
})

test('a job that ran after the backup is not left as cancelled by the restore', async () => {
  const { fleet, master, proxy } = await startFleetBehindProxy({ minions: { web1: { heartbeat_interval: 3600 } } })
  const ledger = new Ledger()
  proxy.freeze()
  const jid = await submit(master, 'web1', ledger.job('ran'), 1)
  await backUp(fleet)
  proxy.heal()
  expect(await outcome(master, jid)).toEqual(succeeded('ran'))

  const { successor, port } = await restored(fleet)
  proxy.masterPort = port
  proxy.cut()
  await until('its report', async () => (await statusOf(successor, jid)) !== 'cancelled')
  expect(await outcomes(successor, jid)).toEqual([succeeded('ran')])
  expect(ledger.entries).toEqual(['ran'])
})
