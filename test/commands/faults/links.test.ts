import { join } from 'node:path'
import { expect, test } from 'vitest'
import { freePortPair } from '../../../scripts/fleet/ports.ts'
import { KeyPair } from '../../../shared/system/crypto/keys.ts'
import { proxyBefore, startFleet, startFleetBehindProxy, until } from '../../support/fleet.ts'
import { health, Ledger, occurrences, outcome, outcomes, run, submit, succeeded } from '../../support/jobs.ts'
import { dial } from '../../support/peer.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const BEATING = { heartbeat_interval: 0.4 }

test('both ends notice a link that froze, and the minion comes back for the job that it missed', async () => {
  const { master, minion, proxy } = await startFleetBehindProxy({ minions: { web1: BEATING } })
  const ledger = new Ledger()
  proxy.freeze()
  const jid = await submit(master, 'web1', ledger.job('missed'))
  await master.daemon.logs(/web1 disconnected: no heartbeat for 1.2 s/)
  await minion('web1').daemon.logs(/did not answer within 0.8 s/)
  expect(ledger.entries).toEqual([])

  proxy.heal()
  expect(await outcome(master, jid)).toEqual(succeeded('missed'))
  expect(ledger.entries).toEqual(['missed'])
})

test('a minion dials again when a middlebox keeps only its leg open, or forgets both', async () => {
  const { master, proxy } = await startFleetBehindProxy({ minions: { web1: BEATING } })
  for (const fault of ['dropMasterLeg', 'vanish']) {
    const dials = proxy.dials().length
    proxy[fault]()
    expect(await run(master, 'web1', 'test.echo', fault)).toEqual(succeeded(fault))
    expect(proxy.dials().length).toBeGreaterThan(dials)
  }
})

test('a firewall that drops idle flows never finds one', async () => {
  const { master, proxy } = await startFleetBehindProxy({ minions: { web1: { heartbeat_interval: 1 } } })
  const dials = () => [proxy.dials('request').length, proxy.dials('bus').length]
  const beats = async () => (await health(master)).lanes.heartbeat.served
  await run(master, 'web1', 'test.ping')
  const [before, first] = [dials(), await beats()]
  proxy.dropIdle(3000)
  await until('an idle spell', async () => (await beats()) >= first + 5)
  expect(await run(master, 'web1', 'pillar.items')).toEqual(succeeded({}))
  // A bus that had been dropped would be dialled again within two heartbeats of that job.
  const later = await beats()
  await until('more heartbeats', async () => (await beats()) >= later + 3)
  expect(dials()).toEqual(before)
})

test('jobs arrive while the bus alone is dead, and it is dialled again', async () => {
  const { master, proxy } = await startFleetBehindProxy({ minions: { web1: BEATING } })
  const ledger = new Ledger()
  const dials = proxy.dials('bus').length
  proxy.freeze('bus')
  expect(await run(master, 'web1', ...ledger.job('first'))).toEqual(succeeded('first'))
  await until('a new subscription', () => proxy.dials('bus').length > dials)
  // What the bus held back now arrives late.
  proxy.heal()
  expect(await run(master, 'web1', ...ledger.job('second'))).toEqual(succeeded('second'))
  expect(ledger.entries).toEqual(['first', 'second'])
})

test('a bus that was cut brings what it missed, with no heartbeat to help', async () => {
  const { master, proxy } = await startFleetBehindProxy({ minions: { web1: { heartbeat_interval: 3600 } } })
  proxy.refuse('bus')
  const dials = proxy.dials('bus').length
  await until('some attempts', () => proxy.dials('bus').length > dials + 2)
  const jid = await submit(master, 'web1', ['test.ping'])
  proxy.heal()
  expect(await outcome(master, jid)).toEqual(succeeded(true))
  expect(proxy.dials('request')).toHaveLength(1)
})

test('a minion follows a master whose name moves to another address', async () => {
  const { fleet, master, minion } = await startFleet()
  const resolver = scratch({ address: '127.0.0.1' })
  const env = {
    NODE_OPTIONS: `--import=${new URL('mock-resolver.mjs', import.meta.url)}`,
    MASTER_ADDRESS_FILE: join(resolver, 'address'),
  }
  await minion('web1', { master: `master.test:${fleet.port}` }).start({ env })
  await master.stop()
  await master.configure({ interface: '127.0.0.2' }).start()
  await minion('web1').daemon.logs(/cannot be reached/)
  writeFiles(resolver, { address: '127.0.0.2' })
  expect(await run(master, 'web1', 'test.ping')).toEqual(succeeded(true))
})

test('a minion with a list of masters waits while all are down, and leaves one that freezes', async () => {
  const { fleet, master, minion } = await startFleet()
  const [first, second] = [await proxyBefore(fleet.port), await proxyBefore(fleet.port)]
  const ledger = new Ledger()
  first.refuse()
  second.refuse()
  const masters = [first.address, `127.0.0.1:${await freePortPair()}`, second.address]
  minion('web1', { ...BEATING, master: masters, auth_timeout: 2 }).launch()
  await until('attempts at each', () => first.dials('bus').length > 2 && second.dials('bus').length > 2)
  expect(occurrences(minion('web1').log, 'WARNING')).toBeLessThanOrEqual(masters.length)

  first.heal()
  await master.sees('web1')
  const jid = await submit(master, 'web1', ledger.heldJob('across'))
  await ledger.shows('across')
  first.freeze()
  second.heal()
  ledger.release('across')
  expect(await outcome(master, jid)).toEqual(succeeded('across'))
  first.heal()
  expect(await run(master, 'web1', ...ledger.job('after'))).toEqual(succeeded('after'))
  expect(ledger.entries).toEqual(['across', 'after'])
})

test('session keys are renewed under a stream of jobs, and none fails or runs twice', async () => {
  const { master, minion } = await startFleet({
    master: { publish_session: 0.3 },
    pillar: { 'top.sls': "base: {'*': [site]}", 'site.sls': 'site: north' },
    minions: { web1: BEATING, web2: BEATING },
  })
  const ledger = new Ledger()
  const renewals = () => occurrences(minion('web1').log, 'signed in')
  const long = await submit(master, '*', ledger.heldJob('long'))
  const names = ['long']
  for (const first = renewals(); renewals() < first + 6; ) {
    const name = `job${names.length}`
    names.push(name)
    const jids = await Promise.all([submit(master, '*', ledger.job(name)), submit(master, '*', ['pillar.get', 'site'])])
    expect(await outcomes(master, jids[0])).toEqual([succeeded(name), succeeded(name)])
    expect(await outcomes(master, jids[1])).toEqual([succeeded('north'), succeeded('north')])
  }
  ledger.release('long')
  expect(await outcomes(master, long)).toEqual([succeeded('long'), succeeded('long')])
  expect(ledger.entries.sort()).toEqual([...names, ...names].sort())
})

test('a session that a late sign-in displaced is told to renew, rather than left without jobs', async () => {
  const { fleet } = await startFleet()
  const keys = new KeyPair()
  const [live, late] = [await dial(fleet.port), await dial(fleet.port)]
  await live.signIn('web1', keys)
  expect(await live.ask('heartbeat', {})).toMatchObject({ renew: false })
  await late.signIn('web1', keys)
  late.connection.close()
  expect(await live.ask('heartbeat', {})).toMatchObject({ renew: true })
})
