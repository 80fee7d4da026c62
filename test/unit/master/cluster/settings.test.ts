import { expect, test } from 'vitest'
import { clusterSettings } from '../../../../master/cluster/redis/settings.ts'
import { CLUSTER_OPTIONS } from '../../../../shared/config/cluster-options.ts'
import { readOptions } from '../../../../shared/config/read-options.ts'
import { fromPlain, type Plain } from '../../../../shared/data/values/convert.ts'
import type { Dict } from '../../../../shared/data/values/dict.ts'

const read = (options: Record<string, Plain>) =>
  clusterSettings(readOptions(CLUSTER_OPTIONS, fromPlain({ cluster_secret: 's', ...options }) as Dict))

test('a URL gives the address, login, database and TLS', () => {
  expect(read({ redis_url: 'rediss://brine:p%40ss@[::1]:7000/3' })).toMatchObject({
    route: { address: { host: '::1', port: 7000 } },
    login: { username: 'brine', password: 'p@ss' },
    database: 3,
    tls: {},
    minReplicas: 0,
  })
  expect(read({ redis_url: 'redis://db.example', redis_password: 'p' })).toMatchObject({
    route: { address: { host: 'db.example', port: 6379 } },
    login: { password: 'p' },
    tls: undefined,
  })
})

test('with Sentinels, a write needs one replica unless told otherwise', () => {
  const sentinels = [
    { host: 'a', port: 26379 },
    { host: 'b', port: 5 },
  ]
  for (const redis_sentinels of [['a', 'b:5'], 'a, b:5'])
    expect(read({ redis_sentinels })).toMatchObject({ route: { sentinels, name: 'brine' }, minReplicas: 1 })
  expect(read({ redis_sentinels: 'a', min_replicas: 0 })?.minReplicas).toBe(0)
  expect(read({ cluster_secret: null })).toBeUndefined()
})

test.each<[Record<string, Plain>, string]>([
  [{}, "neither 'redis_url' nor 'redis_sentinels'"],
  [{ redis_url: 'redis://a', cluster_secret: null }, "needs option 'cluster_secret'"],
  [{ redis_url: 'redis://a', redis_sentinels: 'b' }, 'not both'],
  [{ redis_url: 'a:6379' }, 'must be redis://'],
  [{ redis_url: 'redis://a/zero' }, 'must be redis://'],
  [{ redis_url: 'redis://a?tls=1' }, 'must be redis://'],
  [{ redis_sentinels: [] }, 'one or more Sentinels'],
  [{ redis_sentinels: ['a', 'b:port'] }, 'HOST:PORT'],
  [{ redis_url: 'redis://a', redis_ca_file: '/ca' }, 'TLS is off'],
  [{ redis_url: 'rediss://a', redis_cert_file: '/crt' }, 'go together'],
])('%j is refused', (options, message) => {
  expect(() => read(options)).toThrow(message)
})
