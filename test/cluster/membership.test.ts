import { expect, test } from 'vitest'
import type { Master } from '../../scripts/fleet/fleet.ts'
import type { Ended } from '../../scripts/fleet/processes.ts'
import type { RedisServer } from '../../scripts/fleet/redis.ts'
import { startCluster } from '../support/cluster-fleet.ts'
import { json, startFleet, until } from '../support/fleet.ts'
import { health, run, succeeded } from '../support/jobs.ts'
import { scratch } from '../support/scratch.ts'
import { problemsOf, QUICK_HEARTBEATS, statusOnce } from './status.ts'

const SENTINELS = { replicas: 2, sentinels: 3, password: 'pass word', downAfterMs: 2500 }

const nameOf = async (master: Master): Promise<string> => (await health(master)).cluster?.name ?? ''
const printed = (status: number, text: RegExp) => ({ status, stdout: expect.stringMatching(text) })
const refused = (text: RegExp, status = 1) => ({ status, stdout: '', stderr: expect.stringMatching(text) })

test('a machine with a master, the Redis primary and a Sentinel dies, and is replaced', {
  timeout: 240_000,
}, async () => {
  const { fleet, redis, masters, minion } = await startCluster({ redis: SENTINELS, master: QUICK_HEARTBEATS })
  const [survivor, doomed] = masters as [Master, Master]
  const [sentinel, otherSentinel] = redis.sentinels as [RedisServer, RedisServer]
  const primary = await redis.primary()
  const machine = [await nameOf(doomed), primary.address, sentinel.address]
  await minion('web1', [survivor]).start()
  expect(await statusOnce(survivor, 'all to be well', ({ state }) => state === 'healthy')).toMatchObject({
    exit: 0,
    failures_tolerated: 1,
    quorum: { up: 3, known: 3, needed: 2 },
    findings: [],
  })
  expect(await survivor.run('cluster.check', machine.join())).toMatchObject(printed(0, /^Safe to take down/))
  expect(await survivor.run('cluster.remove', sentinel.address)).toMatchObject(refused(/is running.*stop it/s))

  await Promise.all([doomed.stop('SIGKILL'), primary.kill(), sentinel.kill()])
  const degraded = await statusOnce(survivor, 'the failover', ({ state, findings }) => {
    return (
      state === 'degraded' && findings.length === 3 && findings.every(({ next }) => next.includes('cluster.remove'))
    )
  })
  expect(degraded).toMatchObject({ exit: 1, failures_tolerated: 0, quorum: { up: 2, known: 3 } })
  for (const name of machine) expect(problemsOf(degraded)).toContain(name)

  const check = (...args: string[]): Promise<Ended> => survivor.run('cluster.check', ...args)
  expect(await check('add=sentinel')).toMatchObject(printed(1, /^NOT SAFE.*1\. remove first.*2\. then add/s))
  expect(await check(otherSentinel.address)).toMatchObject(printed(1, /no quorum: 1 of 3 up, 2 needed/))
  expect(await survivor.run('cluster.remove', await nameOf(survivor))).toMatchObject(refused(/no master would be left/))

  // The dead primary is not named, and goes with the Sentinel.
  const removal = await survivor.run('cluster.remove', `${machine[0]},${sentinel.address}`, '--out=json')
  expect(json(removal).removed.map(({ kind }: { kind: string }) => kind)).toEqual(['master', 'sentinel', 'replica'])
  for (const each of redis.sentinels.slice(1))
    expect((await each.info()).get('master0')).toMatch(/slaves=1,sentinels=2$/)
  expect(await check('add=sentinel')).toMatchObject(printed(0, /^Safe to add/))

  await Promise.all([
    redis.addNode(),
    fleet.addMaster('new', doomed.port, { ...redis.settings, cluster_node_name: 'new' }).start(),
  ])
  await redis.addSentinel()
  const mended = await statusOnce(survivor, 'the repair', ({ failures_tolerated }) => failures_tolerated === 1)
  expect(mended).toMatchObject({ exit: 0, state: 'healthy', quorum: { up: 3, known: 3 } })
  expect(mended.findings.map(({ next }) => next.split(" 'redis_sentinels'")[0]).sort()).toEqual([
    'add it to',
    'take it out of',
  ])
  expect(await run(survivor, 'web1', 'test.ping')).toEqual(succeeded(true))
})

test('status names what is out while quorum, then the store and the masters go, and nothing may be removed', async () => {
  const { redis, masters } = await startCluster({ redis: SENTINELS, master: QUICK_HEARTBEATS })
  const [local, other] = masters as [Master, Master]
  const [first, second, last] = redis.sentinels as [RedisServer, RedisServer, RedisServer]
  const [primary, ...replicas] = redis.nodes as [RedisServer, ...RedisServer[]]
  const names = await Promise.all(masters.map(nameOf))
  await until('both masters to be known', async () => (await health(local)).cluster?.members?.up === 2)

  await first.kill()
  second.freeze()
  const lone = await statusOnce(
    local,
    'quorum to be lost',
    ({ quorum, state }) => quorum?.up === 1 && state === 'degraded',
  )
  expect(lone.findings[0]?.problem).toMatch(/no quorum \(1 of 3 up, 2 needed\)/)
  expect(await local.run('cluster.remove', first.address)).toMatchObject(refused(/no quorum.*Nothing was changed/))
  expect((await last.info()).get('master0')).toMatch(/sentinels=3$/)

  primary.freeze()
  await local.stop('SIGKILL')
  const down = await statusOnce(
    local,
    'the store to be down',
    ({ redis }) => redis.filter(({ role }) => role === 'replica').length === 2,
  )
  expect(down).toMatchObject({ exit: 69, state: 'down', members_current: false })
  expect(down.findings[0]).toMatchObject({
    problem: `the Redis primary ${primary.address} is out: it does not answer`,
    next: expect.stringMatching(`cluster.recover replica=(${replicas.map(({ address }) => address).join('|')})$`),
  })
  const states = Object.fromEntries(down.masters.map(({ name, state }) => [name, state]))
  expect(names.map((name) => states[name])).toEqual(['unreachable', 'listening'])

  // With nothing left to ask, this machine's own notes still name every node.
  for (const server of [last, ...replicas]) server.freeze()
  const dark = await local.run('cluster.status')
  expect(dark).toMatchObject(printed(69, /^The cluster is DOWN/))
  for (const name of [...names, ...[...redis.nodes, ...redis.sentinels].map(({ address }) => address)])
    expect(dark.stdout).toContain(name)
  expect(await other.run('cluster.drain', names[1] as string)).toMatchObject(refused(/store is down/, 69))
})

test('a drained master loses its minions, and takes them again when told to or when no other is left', async () => {
  const { masters, minion, masterOf } = await startCluster({ master: QUICK_HEARTBEATS })
  const [north, south] = masters as [Master, Master]
  const [northName, southName] = (await Promise.all(masters.map(nameOf))) as [string, string]
  await south.stop()
  const minions = await Promise.all(
    ['web1', 'web2'].map((id) => minion(id, masters, { heartbeat_interval: 2 }).start()),
  )
  const allOn = (master: Master) =>
    until('the minions to move', () => minions.every((each) => masterOf(each) === master))
  expect(await north.run('cluster.drain', northName)).toMatchObject(refused(/last master.*start another master/s))
  expect(problemsOf(json(await north.run('cluster.status', '--out=json')))).toMatch(/^the master \S+ was stopped/)

  await south.start()
  const drained = await south.run('cluster.drain', northName, 'seconds=1', 'wait=True', '--out=json')
  expect([drained.status, json(drained)]).toEqual([0, { master: northName, drained: true, minions: 0 }])
  await allOn(south)
  expect(await south.run('cluster.drain', southName)).toMatchObject(refused(/last master.*undo=True/s))

  await south.stop('SIGKILL')
  await allOn(north)
  await south.start()
  await allOn(south)

  expect(await south.run('cluster.drain', northName, 'undo=True')).toMatchObject({ status: 0 })
  expect(await south.run('cluster.drain', southName, 'seconds=0')).toMatchObject(printed(0, /To undo/))
  await allOn(north)
  expect(await run(south, 'web1', 'test.ping')).toEqual(succeeded(true))
})

test('masters with different trees or one name are reported, and so is a wrong secret', async () => {
  const { fleet, redis, masters } = await startCluster({ master: { ...QUICK_HEARTBEATS, cluster_node_name: 'twin' } })
  const [first, second] = masters as [Master, Master]
  await statusOnce(first, 'the duplicate name to show', (status) => problemsOf(status) === 'two masters are named twin')
  await first.daemon?.logs(/is also named twin/)

  await second.stop()
  await second.configure({ cluster_node_name: 'odd', file_roots: { base: [scratch({ 'a.sls': '' })] } }).start()
  const difference = 'the masters differ in their file_roots: odd | twin'
  await statusOnce(first, 'the difference to show', (status) => problemsOf(status) === difference)
  await until('it to be logged', () => first.log.includes(difference))
  expect((await second.run('doctor')).stdout).toContain(difference)

  const stranger = fleet.addMaster('stranger', fleet.port, { ...redis.settings, cluster_secret: 'x'.repeat(40) })
  expect(await stranger.run('cluster.status')).toMatchObject(printed(69, /'cluster_secret' is not the secret/))
  expect(await first.run('cluster.check', 'od')).toMatchObject(refused(/'od' is not in the cluster.*odd/))
})

test('on a single master the runners say that they need a cluster', async () => {
  const { master } = await startFleet()
  expect(await master.run('cluster.status')).toMatchObject(refused(/cluster\.status needs a cluster: set 'redis_url'/))
})
