import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { submit } from '../../bench/measure/jobs.ts'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { startCluster } from '../support/cluster-fleet.ts'
import { journalOf, json, startFleet, until } from '../support/fleet.ts'
import { startRedis } from '../support/redis.ts'
import { scratch } from '../support/scratch.ts'

const NO_CLUSTER = { redis_url: null, redis_sentinels: null, cluster_secret: null }

async function resultOf(master: Master, jid: string): Promise<unknown> {
  await until(`the report of ${jid}`, async () => {
    const found = await master.client.ask('job', { jid }).catch(() => undefined)
    return found?.deliveries[0]?.status === 'succeeded'
  })
  return json(await master.run('jobs.lookup_jid', jid, '--out=json')).web1
}

const run = (master: Master, command: string): Promise<string> =>
  submit(master.client, { minions: ['web1'], fun: 'cmd.run', args: [command], ttlMs: 60_000 })

test('with quorum gone, commands say so and jobs finish; a surviving replica becomes a store that the minions follow', async () => {
  const { redis, masters, minion } = await startCluster({ redis: { replicas: 2, sentinels: 3 } })
  const [master, forgotten] = masters
  const web1 = await minion('web1', [master]).start()
  await master.sees('web1')
  const folder = scratch()
  const [runs, gate] = [join(folder, 'runs'), join(folder, 'gate')]
  const early = await run(master, 'echo early')
  await resultOf(master, early)
  const slow = await run(master, `echo ran >> ${runs}; until [ -e ${gate} ]; do sleep 0.1; done; echo slow`)
  await until('the job to start', () => existsSync(runs))

  const fresh = await startRedis()
  const primary = await redis.primary()
  const [survivor, other] = redis.nodes.filter((node) => node !== primary)
  const recover = (...args: string[]) => master.run('cluster.recover', ...args, '--out=json')
  master.configure({ ...NO_CLUSTER, ...fresh.settings })
  expect((await recover(`replica=${survivor.address}`)).stderr).toMatch(/still follows its primary/)

  const lost = [primary, other, ...redis.sentinels.slice(1)]
  await Promise.all(lost.map((server) => server.kill()))
  for (const command of [master.brine('web1', 'test.ping'), master.run('jobs.list_jobs')]) {
    expect(await command).toMatchObject({
      status: 69,
      stderr: expect.stringMatching(
        /the Redis primary 'brine' \(Sentinels .*\) is unreachable.*brine-run cluster\.status/,
      ),
    })
  }
  writeFileSync(gate, '')
  await until('the report to wait in the spool', () => journalOf(web1).includes(`${slow}.report`))
  expect(master.daemon?.running).toBe(true)

  expect((await recover(`replica=${fresh.nodes[0].address}`)).stderr).toMatch(/is the store that the options name/)
  expect(json(await recover(`replica=${survivor.address}`))).toMatchObject({
    copied: { keys: 1, grains: 1, jobs: 2, reports: 1 },
    may_be_lost: expect.arrayContaining([expect.stringMatching(/^Whatever the cluster stored after 20/)]),
  })
  expect((await recover(`replica=${survivor.address}`)).stderr).toMatch(/holds this cluster already/)
  await master.stop()
  await master.configure({ auto_accept: false }).start()
  expect([await resultOf(master, early), await resultOf(master, slow)]).toEqual(['early', 'slow'])
  expect(readFileSync(runs, 'utf8')).toBe('ran\n')

  // The old cluster comes back by itself, with a master that nobody told.
  await Promise.all(lost.map((server) => server.start()))
  await Promise.all([master.stop(), web1.stop()])
  await web1
    .configure({ master: forgotten.address })
    .launch()
    .logs(/this master was replaced/)
  const { stderr } = await master
    .configure({ ...NO_CLUSTER, ...redis.settings })
    .launch()
    .ended()
  expect(stderr).toMatch(/is out of date/)
})

test('a backup becomes a store, and the minions bring back the reports that came after it', async () => {
  const { redis, masters, minion } = await startCluster({ masters: 1 })
  const [[master], node, backup] = [masters, await redis.primary(), join(scratch(), 'backup')]
  await minion('web1').start()
  await master.sees('web1')
  expect((await master.run('store.backup', backup)).status).toBe(0)
  const untouched = readFileSync(backup)
  const later = await run(master, 'echo later')
  await resultOf(master, later)

  await node.kill()
  node.wipe()
  await node.start()
  expect((await master.run('store.restore', backup)).stderr).toMatch(/cluster\.recover backup=/)
  expect(await master.run('cluster.recover', `backup=${backup}`)).toMatchObject({ status: 0 })
  expect(readFileSync(backup).equals(untouched)).toBe(true)
  expect(await master.daemon?.exited).toBe(1)
  expect(master.log).toMatch(/was replaced while this master ran/)

  await master.configure({ auto_accept: false }).start()
  expect(await resultOf(master, later)).toBe('later')
  expect((await run(master, 'true')) > later).toBe(true)
})

test('a single master becomes a cluster and a single master again, and its minion goes along', async () => {
  const [{ master }, redis] = await Promise.all([startFleet({ minions: { web1: {} } }), startRedis()])
  const jids = [await run(master, 'echo 0')]
  const expectAll = async (): Promise<void> => {
    jids.push(await run(master, `echo ${jids.length}`))
    for (const [at, jid] of jids.entries()) expect(await resultOf(master, jid)).toBe(String(at))
  }

  master.configure({ ...redis.settings, auto_accept: false })
  expect((await master.run('store.migrate')).stderr).toMatch(/a running brine-master is using/)
  await master.stop()
  expect(json(await master.run('store.migrate', '--out=json')).copied).toMatchObject({ keys: 1, grains: 1, jobs: 1 })
  expect(json(await master.key('-l', 'accepted', '--out=json'))).toEqual({ minions: ['web1'] })
  await master.start()
  await expectAll()

  await master.stop()
  expect(json(await master.run('store.migrate', 'to=sqlite', '--out=json')).copied).toMatchObject({
    jobs: 2,
    reports: 2,
  })
  expect((await master.launch().ended()).stderr).toMatch(/was retired by store\.migrate/)
  await master.configure(NO_CLUSTER).start()
  await expectAll()
})
