import { Redis } from 'ioredis'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { checkServer } from '../../master/cluster/store/server-checks.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { IMAGE_BUILD_LIMIT_MS } from '../host/system/system.ts'
import { settingsOf, startRedis } from '../support/redis.ts'
import { fromConda } from './conda.ts'

beforeAll(async () => {
  // Its redis-server is Valkey.
  process.env.PATH = `${await fromConda('valkey', 'redis-server', ['valkey-server=9'])}:${process.env.PATH}`
}, IMAGE_BUILD_LIMIT_MS)

async function check(group, server) {
  expect((await server.info()).get('valkey_version')).toMatch(/^9\./)
  const client = new Redis({ host: '127.0.0.1', port: server.port, enableReadyCheck: false })
  onTestFinished(() => client.disconnect())
  return checkServer(client, settingsOf(group.settings))
}

test('a primary can be the store, and its Sentinel cannot', async () => {
  const group = await startRedis({ sentinels: 1 })
  await expect(check(group, group.nodes[0])).resolves.toBeInstanceOf(Array)
  await expect(check(group, group.sentinels[0])).rejects.toThrow('it is a Sentinel')
})

test('a node of a cluster cannot be the store', async () => {
  const group = await startRedis({ config: ['cluster-enabled yes', `cluster-port ${await freePortPair()}`] })
  await expect(check(group, group.nodes[0])).rejects.toThrow('it is part of a Redis Cluster')
})
