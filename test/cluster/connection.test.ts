import { expect, onTestFinished, test } from 'vitest'
import { askNode, askSentinel, RedisConnection } from '../../master/cluster/redis/connection.ts'
import type { Settings } from '../../scripts/fleet/fleet.ts'
import { until } from '../support/fleet.ts'
import { settingsOf, startRedis } from '../support/redis.ts'

function connect(options: Settings): RedisConnection {
  const connection = new RedisConnection(settingsOf(options), { name: 'test' })
  onTestFinished(() => connection.close())
  return connection
}

const idOf = (connection: RedisConnection): Promise<unknown> =>
  until('an answer', () => connection.run((redis) => redis.client('ID')).catch(() => false))

test('a connection is thrown away after silence or a rejection, and kept after "busy" or an ordinary error', async () => {
  const redis = await startRedis()
  const node = await redis.primary()
  const connection = connect(redis.settings)
  const first = await idOf(connection)

  await expect(connection.run((client) => client.call('NONSENSE'))).rejects.toThrow(/unknown command/)
  await node.call('CONFIG', 'SET', 'maxmemory', 1)
  await expect(connection.run((client) => client.set('a', 1))).rejects.toMatchObject({ code: 'unavailable' })
  await node.call('CONFIG', 'SET', 'maxmemory', 0)
  expect(await idOf(connection)).toBe(first)

  node.freeze()
  await expect(connection.run((client) => client.incr('count'))).rejects.toThrow(
    `Redis at ${node.address} is unreachable: it does not answer. Next: brine-run cluster.status`,
  )
  node.thaw()
  const second = await idOf(connection)
  expect(second).not.toBe(first)
  // What was in flight arrived late, and was not sent again.
  expect(Number(await node.call('GET', 'count'))).toBeLessThanOrEqual(1)

  const other = await (await startRedis()).primary()
  await node.call('REPLICAOF', '127.0.0.1', other.port)
  await expect(connection.run((client) => client.set('a', 1))).rejects.toThrow(/unreachable: READONLY/)
  expect(await idOf(connection)).not.toBe(second)
})

test('it follows the primary that the Sentinels elect, with passwords', async () => {
  const redis = await startRedis({ replicas: 1, sentinels: 3, password: 'p@ss/word' })
  const connection = connect(redis.settings)
  await idOf(connection)
  const stranger = connect({ ...redis.settings, redis_sentinel_password: 'wrong' })
  await expect(stranger.run((client) => client.ping())).rejects.toThrow('the Sentinels refuse the login')
  const old = await redis.primary()
  await old.kill()
  const elected = await redis.primary()
  await until('the new primary', () => connection.connected && connection.peer === elected.address)

  const settings = settingsOf(redis.settings)
  const at = ({ port }: { port: number }) => ({ host: '127.0.0.1', port })
  expect(await askNode(settings, at(elected), (node) => node.ping())).toBe('PONG')
  for (const sentinel of redis.sentinels)
    expect(await askSentinel(settings, at(sentinel), (it) => it.ping())).toBe('PONG')
  await expect(askNode(settings, at(old), (node) => node.ping())).rejects.toThrow(/unreachable: connect ECONNREFUSED/)
})
