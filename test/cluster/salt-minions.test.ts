import { expect, test } from 'vitest'
import { saltKey } from '../../master/core/keys/key-text.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { startCluster } from '../support/cluster-fleet.ts'
import { until } from '../support/fleet.ts'
import { health, outcome, run, submit, succeeded } from '../support/jobs.ts'
import { ask, IDENTITIES, moveKey, servingSalt, simulatedMinion, untilPresent } from '../support/salt.ts'

test('a Salt minion that is connected to two masters is sent each job once', async () => {
  const ports = [await freePortPair(), await freePortPair()]
  const { masters } = await startCluster({
    each: ports.map(servingSalt),
    master: { auto_accept: false },
    pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': 'password: hunter2-hunter2' },
  })
  // As a stock minion does for each of its masters, each of these keeps its own list of the jobs that it has seen.
  const links = ports.map((port) => simulatedMinion(port, 'web'))
  await links[0].signIn()
  await moveKey(masters[1], 'web', 'accepted')
  await until('both masters to accept it', async () =>
    (await Promise.all(links.map((link) => link.signIn()))).every((verdict) => verdict === 'accepted'),
  )
  for (const link of links) link.subscribe()
  const connected = async () => (await Promise.all(masters.map(health))).map(({ minions }) => minions.connected).join()
  await until('both connections', async () => (await connected()) === '1,1')

  const jids = await Promise.all(
    Array.from({ length: 20 }, (_, n) => submit(masters[n % 2], 'web', ['test.echo', 'x'])),
  )
  for (const jid of jids) expect(await outcome(masters[0], jid)).toEqual(succeeded('x'))
  expect(links.flatMap(({ ran }) => ran)).toHaveLength(20)

  await ask(links[0], '_pillar', { grains: {} })
  links[0].close()
  await until('one connection', async () => (await connected()) === '0,1')
  expect(await run(masters[0], 'web', 'test.echo', 'hunter2-hunter2')).toEqual(succeeded('**********'))
  await moveKey(masters[0], 'web', 'deleted')
  await until('it to be cut off', async () => (await connected()) === '0,0')
})

test("when a host's other key takes the id, every master cuts the old minion off and keeps its grains", async () => {
  const port = await freePortPair()
  const { masters, minion } = await startCluster({ each: [{}, servingSalt(port)] })
  const [a, b] = masters
  await minion('web', [b], { grains: { role: 'web' } }).start()
  await a.sees('web')
  const [from] = (await a.client.ask('keys', {})).keys
  const to = { id: 'web', ...saltKey(IDENTITIES.web.publicKey) }
  expect(await a.client.ask('replaceKey', { from, to, interrupt: false })).toBe('replaced')

  await b.daemon.logs(/web disconnected: its key is no longer accepted/)
  const { minions } = await b.client.ask('minions', { target: 'role:web', targetType: 'grain' })
  expect(minions).toMatchObject([{ id: 'web', kind: 'salt', connected: false }])
  expect(await simulatedMinion(port, 'web').signIn()).toBe('accepted')
})

test('a job whose time ran out while no master could expire it is not sent to a Salt minion that returns', async () => {
  const port = await freePortPair()
  const { masters } = await startCluster({ masters: 1, each: [servingSalt(port)] })
  const [master] = masters
  const web = simulatedMinion(port, 'web')
  await web.signIn()
  const jid = await submit(master, 'web', ['test.echo', 'late'], 1500)
  const { job } = await master.client.ask('job', { jid })
  await master.stop('SIGKILL')
  await until('its time to run out', () => Date.now() > job.expiresAt)

  web.subscribe()
  await master.start()
  await untilPresent(master, 'web')
  expect((await outcome(master, jid)).status).toBe('expired')
  expect(web.ran).toEqual([])
})
