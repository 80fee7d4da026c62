// The rollout's rules, with simulated Salt minions. test/host/packaging/moving-from-salt.test.ts migrates a real one.
import { expect, test } from 'vitest'
import { newSaltIdentity } from '../../../bench/simulated/salt-minion.ts'
import { HANDOVERS, packHandover } from '../../../master/core/keys/handovers.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { json, until } from '../../support/fleet.ts'
import { startSaltFleet } from '../../support/salt.ts'

test('a migration stops at a canary or at too many failures, and names every minion', async () => {
  const { master, join, simulated } = await startSaltFleet({ minions: { native: {} } })
  const run = () => ({ value: Dict.of({ retcode: 127, stdout: '', stderr: 'systemctl: not found' }), retcode: 1 })
  const hosts = await Promise.all(['b1', 'b2', 'b3', 'b4'].map((id) => join(id, { run })))
  await simulated('away').signIn()
  async function migrate(...args: string[]) {
    const ended = await master.run('migrate.minions', ...args, '--out=json')
    const result = json(ended)
    return { ...result, failed: Object.keys(result.failed).sort(), reasons: result.failed, status: ended.status }
  }

  expect(await migrate('*', 'batch=1', 'max_failures=1')).toMatchObject({
    changed: [],
    unchanged: ['native'],
    absent: ['away'],
    failed: ['b1', 'b2'],
    reasons: { b1: expect.stringMatching(/^salt-minion.service is still in charge: .*systemctl: not found$/) },
    not_started: ['b3', 'b4'],
    status: 1,
  })
  expect(await migrate('b*', 'canary=b3', 'max_failures=100%')).toMatchObject({
    failed: ['b3'],
    not_started: ['b1', 'b2', 'b4'],
    halted: 'the canary b3 did not succeed',
  })
  expect(hosts.map(({ ran }) => ran.length)).toEqual([1, 1, 1, 0])
  expect(await migrate('native')).toMatchObject({ unchanged: ['native'], status: 0 })
  expect(await migrate('away')).toMatchObject({ absent: ['away'], status: 3 })
  expect(json(await master.run('migrate.revert', 'native', '--out=json')).failed.native).toMatch(/not migrated/)
  expect((await master.run('migrate.minions', '*', 'package=/tmp/brine.deb')).stderr).toMatch(/salt:\/\/ URL/)
})

test('each host of a mixed fleet is sent the package for its own system', async () => {
  const names = ['brine-minion_0.1.0-1_amd64.deb', 'brine-minion-0.1.0-1.aarch64.rpm', 'old/brine-minion.tar.gz']
  const { master, join } = await startSaltFleet({
    states: Object.fromEntries(names.map((name) => [`brine/${name}`, ''])),
  })
  const systems = {
    debian: 'platform: x86_64 debian\nprogram: apt-get',
    rocky: 'platform: aarch64 rocky rhel centos fedora\nprogram: dnf',
    arch: 'platform: x86_64 arch',
  }
  // Every job gets this answer, so the migration ends where the package would be fetched.
  const answering = (stdout) => () => ({ value: Dict.of({ retcode: 0, stdout }), retcode: 0 })
  await Promise.all(Object.entries(systems).map(([id, stdout]) => join(id, { run: answering(stdout) })))
  expect(json(await master.run('migrate.minions', '*', '--out=json')).failed).toEqual({
    debian: expect.stringContaining(`could not fetch salt://brine/${names[0]}`),
    rocky: expect.stringContaining(`could not fetch salt://brine/${names[1]}`),
    arch: expect.stringContaining('no package of brine-minion for arch on x86_64 at salt://brine/'),
  })
})

test('one run changes a host at a time, and the minion that waits for its id says so', async () => {
  const { master, minion, join, simulated } = await startSaltFleet()
  const finish = []
  const web = await join('web', { run: () => new Promise((resolve) => finish.push(resolve)) })
  const first = master.run('migrate.minions', 'web')
  await until('the first step', () => web.ran.length === 1)
  expect((await master.run('migrate.minions', 'web', 'timeout=0.1')).stdout).toContain('another migration is changing')
  expect(web.ran).toHaveLength(1)
  finish[0]({ value: 'no systemd', retcode: 1 })
  await first
  expect(await master.client.ask('record', { collection: 'handover-locks-v1', key: 'web' })).toBeNull()

  await minion('web')
    .launch()
    .logs(/knows a different key/)
  await minion('web').stop()
  const [salt, brine] = (await master.client.ask('keys', {})).keys
  const value = packHandover({ keys: { salt, brine }, isOffered: false, isDone: false })
  await master.client.ask('putRecord', { collection: HANDOVERS, key: 'web', value })
  await minion('web')
    .launch()
    .logs(/until migrate.minions hands it over/)

  await simulated('web', { identity: newSaltIdentity() }).signIn()
  await master.stop()
  expect(master.log.match(/denied a second key/g)).toHaveLength(1)
})
