import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { type AddressInfo, connect, createServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { openRedisStore } from '../../master/cluster/store/redis-store.ts'
import type { Store, StoreOptions } from '../../master/core/store.ts'
import type { Settings } from '../../scripts/fleet/fleet.ts'
import { eventLogContract } from '../support/event-log-contract.ts'
import { until } from '../support/fleet.ts'
import { settingsOf, startRedis } from '../support/redis.ts'
import { job, report, storeContract } from '../support/store-contract.ts'

async function open(settings: Settings, options?: StoreOptions): Promise<Store> {
  const store = await openRedisStore(settingsOf(settings), options)
  onTestFinished(() => store.close())
  return store
}

async function withMinion(settings: Settings): Promise<Store> {
  const store = await open(settings)
  await store.offerKey('a', randomBytes(32), 'accepted')
  return store
}

/** Passes bytes on to Redis. After `dropAnswerTo`, it cuts the connection that carries the word instead of answering. */
async function lossyProxy(port: number) {
  let doomed: string | undefined
  const server = createServer((client) => {
    const upstream = connect(port, '127.0.0.1')
    let cut = false
    client.on('data', (bytes) => {
      if (doomed !== undefined && bytes.includes(doomed)) [cut, doomed] = [true, undefined]
      upstream.write(bytes)
    })
    upstream.on('data', (bytes) => (cut ? client.destroy() : client.write(bytes)))
    client.on('error', () => {}).on('close', () => upstream.end())
    upstream.on('error', () => {}).on('close', () => client.destroy())
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return {
    url: `redis://127.0.0.1:${(server.address() as AddressInfo).port}`,
    dropAnswerTo(word: string): void {
      doomed = word
    },
  }
}

describe('as any store', () => storeContract(async (options) => open((await startRedis()).settings, options)))
describe('as any event log', () => eventLogContract(async () => open((await startRedis()).settings)))

test('masters that found a cluster at once share one identity, and their job ids rise whatever their clocks say', async () => {
  const redis = await startRedis()
  const [one, two] = await Promise.all([open(redis.settings), open(redis.settings)])
  expect(await one.identity()).toEqual(await two.identity())

  await redis.nodes[0]?.call('HSET', 'brine:v1:store:totals', 'last_jid', '29990101000000000998')
  const jids: string[] = []
  for (const store of [one, two, two, one]) jids.push((await store.addJob(job(), [])).jid)
  expect(jids).toEqual([...new Set(jids)].sort())
  expect(jids.slice(0, 2)).toEqual(['29990101000000000999', '29990101000000001000'])
})

test('of the jobs that masters are given with the same word, one is stored', async () => {
  const { settings } = await startRedis()
  const [one, two] = [await withMinion(settings), await open(settings)]
  const first = await one.addJob(job({ once: 'tick 1' }), ['a'])
  expect(await two.addJob(job({ once: 'tick 1' }), ['a'])).toEqual({ ...first, repeated: true })
  expect(await two.jobs({ limit: 9 })).toHaveLength(1)
})

test('a write whose answer was lost is applied once, and gives its first result', async () => {
  const redis = await startRedis()
  const proxy = await lossyProxy((await redis.primary()).port)
  const store = await withMinion({ ...redis.settings, redis_url: proxy.url })

  proxy.dropAnswerTo('"addJob"')
  const { jid } = await store.addJob(job(), ['a'])
  expect(await store.jobs({ limit: 9 })).toMatchObject([{ jid }])
  proxy.dropAnswerTo('"addReport"')
  expect(await store.addReport('a', report(jid), 1)).toEqual({ jid })
  proxy.dropAnswerTo('"putRecord"')
  expect(await store.putRecord('t', 'k', Uint8Array.of(1), { expected: null })).toBe(true)
  proxy.dropAnswerTo('"jid"')
  expect(await store.deliveries(jid)).toMatchObject([{ status: 'succeeded' }])
})

test('nothing is acknowledged until a replica has it, and a job that was not confirmed is taken back', async () => {
  const redis = await startRedis({ replicas: 1 })
  const store = await withMinion({ ...redis.settings, min_replicas: 1 })
  const [claimed, reported] = [await store.addJob(job(), ['a']), await store.addJob(job(), ['a'])]

  redis.nodes[1]?.freeze()
  const shortage = "0 of its replicas are in step, and 'min_replicas' is 1. Next: brine-run cluster.status"
  await Promise.all([
    expect(store.claim({ jid: claimed.jid, minion: 'a' })).rejects.toThrow(shortage),
    expect(store.addReport('a', report(reported.jid), 1)).rejects.toThrow(shortage),
    expect(store.addJob(job({ fun: 'doubtful' }), ['a'])).rejects.toThrow(/was not confirmed.*min_replicas/),
  ])
  // The primary has these by now, and must not say so to one who asks again.
  await expect(store.claim({ jid: claimed.jid, minion: 'a' })).rejects.toMatchObject({ code: 'unavailable' })
  await redis.nodes[1]?.kill()
  await expect(store.addJob(job({ fun: 'refused' }), ['a'])).rejects.toThrow(/^nothing can be stored/)

  await redis.nodes[1]?.start()
  await until('a write', () => store.claim({ jid: claimed.jid, minion: 'a' }).catch(() => false))
  expect(await store.addReport('a', report(reported.jid), 1)).toEqual({ jid: reported.jid })
  expect(await store.addReport('a', report(reported.jid), 1)).toBe('ignored')
  expect(await store.jobs({ limit: 9, statuses: ['cancelled'] })).toMatchObject([{ fun: 'doubtful' }])
  expect(await store.jobs({ limit: 9 })).toHaveLength(3)
})

test('a full Redis refuses writes whole, and pruning makes room again', async () => {
  const redis = await startRedis()
  const [node, store] = [await redis.primary(), await withMinion(redis.settings)]
  const { jid } = await store.addJob(job(), ['a'])
  await store.addReport('a', report(jid, { payload: randomBytes(8 * 2 ** 20) }), 1)
  await node.call('CONFIG', 'SET', 'maxmemory', 6 * 2 ** 20)
  await expect(store.addJob(job(), ['a'])).rejects.toThrow(/refuses: OOM.*Next: brine-run cluster.status$/)
  expect(await store.jobs({ limit: 9 })).toHaveLength(1)

  await store.prune({
    endedBefore: 0,
    expiredBy: Date.now(),
    maxBytes: 2 ** 20,
    firedBefore: 0,
    maxEventBytes: 2 ** 30,
  })
  await until('room', () => store.putGrains('a', Uint8Array.of(1)).catch(() => false))
  expect(await node.call('KEYS', `*${jid}*`)).toEqual([])
})

test('a Redis that comes back empty gets no writes, and is not taken for a new cluster', async () => {
  const redis = await startRedis()
  const [node, store] = [await redis.primary(), await withMinion(redis.settings)]
  await node.kill()
  node.wipe()
  await node.start()
  for (const attempt of [() => store.keys(), () => store.offerKey('b', randomBytes(32), 'accepted')])
    await expect.poll(() => attempt().catch(String), { timeout: 60_000 }).toMatch(/holds no cluster.*cluster\.recover/)
  expect(await node.call('DBSIZE')).toBe(0)
})

test('a master whose store has moved on to a later epoch changes nothing, and stops', async () => {
  const redis = await startRedis()
  const [node, store] = [await redis.primary(), await withMinion(redis.settings)]
  await node.call('HINCRBY', 'brine:cluster', 'epoch', 1)
  await expect(store.addJob(job(), ['a'])).rejects.toThrow('was replaced while this master ran')
  await expect(store.failed).rejects.toThrow('Start the master again')
  expect(await node.call('EXISTS', 'brine:v1:store:jobs')).toBe(0)
})

test("neither the master's key nor what may be secret reaches Redis's disk in the clear", async () => {
  const redis = await startRedis()
  const store = await withMinion(redis.settings)
  const secret = Buffer.from('hunter2-hunter2')
  const { jid } = await store.addJob(job({ args: secret }), ['a'])
  await store.addReport('a', report(jid, { payload: secret, call: { fun: 'cmd.run', args: secret } }), 1)
  await store.putGrains('a', secret)
  await store.updateMine('a', { put: [{ name: 'half a pair \ud800', payload: secret }], remove: [] })
  await store.putRecord('t', 'k', secret, { expected: null })

  const { folder } = await redis.primary()
  const logs = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.aof'))
  const disk = Buffer.concat(logs.map((name) => readFileSync(join(folder, name))))
  const key = Buffer.from((await store.identity()).secretKey)
  expect(disk.includes(jid)).toBe(true)
  for (const hidden of [secret, key, key.toString('hex'), String(redis.settings.cluster_secret)])
    expect(disk.includes(hidden)).toBe(false)
})
