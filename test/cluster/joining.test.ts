import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { loadMasterConfig } from '../../master/core/config.ts'
import { Fleet, type Master, type Settings } from '../../scripts/fleet/fleet.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { until } from '../../scripts/fleet/processes.ts'
import { CLUSTER_SECRET, RedisServer } from '../../scripts/fleet/redis.ts'
import { startRedis } from '../support/redis.ts'
import { scratch } from '../support/scratch.ts'

async function newMaster(settings: Settings): Promise<Master> {
  const fleet = await Fleet.create(scratch(), settings)
  onTestFinished(() => fleet.destroy())
  return fleet.master
}

/** What a master says as it refuses to start. */
async function refusal(master: Master, changes: Settings = {}): Promise<string> {
  const { status, stderr } = await master.configure(changes).launch().ended()
  expect(status).not.toBe(0)
  expect(stderr).not.toMatch(/^\s+at /m)
  return stderr
}

/** A self-signed certificate for 127.0.0.1. */
function certify(folder: string, name: string): { cert: string; key: string } {
  const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)]
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1'
  execFileSync('openssl', [...request.split(' '), '-subj', `/CN=${name}`, '-out', cert, '-keyout', key], {
    stdio: 'pipe',
  })
  return { cert, key }
}

const writesTo = async (node: RedisServer): Promise<unknown> => (await node.info()).get('aof_current_size')

test('a master with a wrong secret, another identity or a later store is refused, and changes nothing', async () => {
  const [ours, theirs] = await Promise.all([startRedis(), startRedis()])
  const [member, stranger, single] = await Promise.all([ours.settings, theirs.settings, {}].map(newMaster))
  for (const master of [member, stranger, single]) await (await master.start()).stop()
  const node = await ours.primary()
  // Redis writes too, when a key that the member left runs out.
  for (const key of (await node.call('KEYS', '*')) as string[]) await node.call('PERSIST', key)
  await until('the keys that had run out to go', async () => (await node.info()).get('db0')?.includes(',expires=0,'))
  const before = await writesTo(node)

  const newcomer = await newMaster(ours.settings)
  expect(await refusal(newcomer, { cluster_secret: 'not the right secret' })).toMatch(
    /'cluster_secret' is not the secret/,
  )
  expect(existsSync(loadMasterConfig(newcomer.folder).paths.clusterPin)).toBe(false)
  expect(await refusal(stranger, ours.settings)).toMatch(/holds another cluster.*move away \S+cluster\.json/)
  expect(await refusal(single, ours.settings)).toMatch(/holds another cluster.*move away \S+store\.sqlite/)
  expect((await single.run('store.migrate')).stderr).toMatch(/holds another cluster.*replace=True/)

  const empty = { redis_url: `${ours.settings.redis_url}/1` }
  expect(await refusal(single, empty)).toMatch(/has a store of its own.*store\.migrate/)
  expect(await refusal(member, empty)).toMatch(/belongs to a cluster, but .* is empty.*cluster\.recover/)
  expect(await refusal(member, { redis_url: null, cluster_secret: null })).toMatch(/belongs to a cluster, but neither/)
  expect(await writesTo(node)).toBe(before)

  await node.call('HSET', 'brine:cluster', 'format', 2)
  expect(await refusal(member, ours.settings)).toMatch(/has format 2, from a later release/)
})

test('a Redis that would evict or forget is refused, and one that syncs late draws a warning', async () => {
  const redis = await startRedis({ config: ['maxmemory-policy allkeys-lru', 'appendonly no'] })
  const [node, master] = [await redis.primary(), await newMaster(redis.settings)]
  expect(await refusal(master)).toMatch(/Set 'maxmemory-policy noeviction'.*CONFIG SET appendonly yes/)
  expect(await node.call('DBSIZE')).toBe(0)

  await node.call('CONFIG', 'SET', 'maxmemory-policy', 'noeviction')
  await master.configure({ redis_require_aof: false }).start()
  expect(master.log).toMatch(/has 'appendonly no', so a restart can lose/)
  await master.stop()

  await node.call('CONFIG', 'SET', 'appendonly', 'yes')
  await node.call('CONFIG', 'SET', 'appendfsync', 'everysec')
  await master.configure({ redis_require_aof: true }).start()
  expect(master.log).toMatch(/has 'appendfsync everysec', so a power cut can lose/)
})

test('TLS and a password in the URL work, are both checked, and the password is never shown', async () => {
  const folder = scratch()
  const [server, client, port] = [certify(folder, 'server'), certify(folder, 'client'), await freePortPair()]
  const tls = [`tls-cert-file ${server.cert}`, `tls-key-file ${server.key}`, `tls-ca-cert-file ${client.cert}`]
  const redis = await startRedis({ password: 'hunter2/@#%', config: [`tls-port ${port}`, ...tls] })
  const url = (password: string, host = '127.0.0.1'): string => `rediss://:${password}@${host}:${port}/2`
  const good = {
    ...redis.settings,
    redis_url: url('hunter2%2F%40%23%25'),
    redis_ca_file: server.cert,
    redis_cert_file: client.cert,
    redis_key_file: client.key,
  }
  const master = await newMaster(good)
  await master.command('brine-master', ['-l', 'all']).logs(/listening on/)
  expect((await master.run('store.backup', join(folder, 'backup'))).status).toBe(0)
  expect((await (await redis.primary()).info()).has('db2')).toBe(true)

  const faults: [Settings, RegExp][] = [
    [{ redis_url: url('hunter2-wrong') }, /unreachable: WRONGPASS.*Check the password/],
    [{ redis_url: url('hunter2/@#%') }, /must be redis:.*%2F/],
    [{ redis_url: url('hunter2%2F%40%23%25', 'localhost') }, /unreachable: Hostname\/IP does not match/],
    [{ redis_ca_file: client.cert }, /unreachable: self-signed certificate/],
    [{ redis_ca_file: join(folder, 'missing') }, /TLS files for Redis cannot be used: ENOENT/],
  ]
  const said = await Promise.all(faults.map(async ([changes]) => refusal(await newMaster(good), changes)))
  expect(said).toEqual(faults.map(([, message]) => expect.stringMatching(message)))
  expect(said.join()).not.toContain('hunter2')
})

test('Sentinels and a primary that speak only TLS are found', async () => {
  const folder = scratch()
  const { cert, key } = certify(folder, 'server')
  async function serve(role: RedisServer['role'], ...config: string[]): Promise<number> {
    const port = await freePortPair()
    const tls = [
      'port 0',
      `tls-port ${port}`,
      `tls-cert-file ${cert}`,
      `tls-key-file ${key}`,
      `tls-ca-cert-file ${cert}`,
    ]
    const server = new RedisServer(join(folder, role), port, role, [
      ...tls,
      'tls-auth-clients no',
      'tls-replication yes',
      ...config,
    ])
    onTestFinished(() => server.kill())
    await server.start()
    return port
  }
  const primary = await serve('node', 'appendonly yes')
  const sentinel = await serve('sentinel', `sentinel monitor other-name 127.0.0.1 ${primary} 1`)
  const master = await newMaster({
    ...{ redis_sentinels: `127.0.0.1:${sentinel}`, redis_primary_name: 'other-name', min_replicas: 0 },
    ...{ redis_tls: true, redis_ca_file: cert, cluster_secret: CLUSTER_SECRET },
  })
  await (await master.start()).stop()
  expect(await refusal(master, { redis_primary_name: 'brine' })).toMatch(/no Sentinel knows the name/)
  expect(await refusal(master, { redis_ca_file: null })).toMatch(/no Sentinel answers/)
})
