import { randomBytes } from 'node:crypto'
import { expect, onTestFinished, test } from 'vitest'
import { RedisQueues } from '../../master/cluster/redis-queues.ts'
import { openRedisStore } from '../../master/cluster/store/redis-store.ts'
import { silentLogger } from '../../shared/system/log/logger.ts'
import { startCluster } from '../support/cluster-fleet.ts'
import { until } from '../support/fleet.ts'
import { Ledger, outcome, submit } from '../support/jobs.ts'
import { settingsOf, startRedis } from '../support/redis.ts'

test('a master that is left with a deposed primary signs in no key that the others have deleted', async () => {
  const { redis, masters, minion } = await startCluster({ redis: { replicas: 1 }, master: { min_replicas: 1 } })
  const [[stranded, other], promoted] = [masters, redis.nodes[1]]
  const web = await minion('web', [stranded]).start()
  await other.stop()
  await promoted.call('REPLICAOF', 'NO', 'ONE')
  other.configure({ redis_url: `redis://${promoted.address}`, min_replicas: 0 })
  expect((await other.key('-d', 'web', '-y')).status).toBe(0)

  const { stderr } = await until('the master to know that it is cut off', async () => {
    const listing = await stranded.key('-L')
    return listing.status === 69 && listing
  })
  expect(stderr).toContain('0 of its replicas are in step')
  expect((await web.call('pillar.items')).stderr).toContain("cannot reach its cluster's store")
})

test('a task does not start on a primary that has lost its replicas', async () => {
  const redis = await startRedis()
  const [ran, said] = [[] as string[], [] as string[]]
  const log = Object.assign(Object.create(silentLogger), { debug: (line: string) => said.push(line) })
  const queues = new RedisQueues(settingsOf({ ...redis.settings, min_replicas: 1 }), log)
  onTestFinished(() => queues.close())
  const queue = queues.open('test', { width: 1, capacity: 1 }, async (task: string) => void ran.push(task))
  const offering = queue.add('key', 'task')
  await until('a few tries', () => ran.length > 0 || said.filter((each) => each.includes('in step')).length >= 3)
  expect(ran).toEqual([])

  await redis.addNode()
  expect(await offering).toBe(true)
  await until('the task', () => ran.length > 0)
})

test('a failover that is ordered while the primary runs loses no acknowledged write', async () => {
  const redis = await startRedis({ replicas: 2, sentinels: 3, downAfterMs: 10_000 })
  const store = await openRedisStore(settingsOf({ ...redis.settings, redis_timeout: 15 }))
  onTestFinished(() => store.close())
  const acknowledged: string[] = []
  async function write(): Promise<void> {
    const id = randomBytes(8).toString('hex')
    if (await store.offerKey(id, randomBytes(32), 'accepted').catch(() => false)) acknowledged.push(id)
  }
  const before = store.generation()
  await write()
  await until('a failover', () => redis.sentinels[1].call('SENTINEL', 'FAILOVER', 'brine').catch(() => false))
  while (store.generation() === before) await write()

  const kept = new Set((await store.keys()).map(({ id }) => id))
  expect(acknowledged.length).toBeGreaterThan(1)
  expect(acknowledged.filter((id) => !kept.has(id))).toEqual([])
})

test('a job whose time ran out while every master was down does not run, however soon its minion returns', async () => {
  const { masters, minion } = await startCluster({ masters: 1 })
  const [[master], ledger] = [masters, new Ledger()]
  const web = await minion('web').start()
  await web.stop()
  const jid = await submit(master, 'web', ledger.job('late'), 1500)
  const { job } = await master.client.ask('job', { jid })
  await master.stop('SIGKILL')
  await until('its time to run out', () => Date.now() > job.expiresAt)

  web.launch()
  await master.start()
  await master.sees('web')
  expect((await outcome(master, jid)).status).toBe('expired')
  expect(ledger.entries).toEqual([])
})
