import type { Redis } from 'ioredis'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { fingerprint, KeyPair, sameBytes } from '../../../shared/system/crypto/keys.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Identity } from '../../core/store.ts'
import type { RedisConnection } from '../redis/connection.ts'
import { type ClusterSettings, showStore } from '../redis/settings.ts'
import { type Header, readHeader, replaceHeader } from './header.ts'
import { WRITER_NAME } from './redis-store.ts'
import { checkServer } from './server-checks.ts'

/** Checks that a store with this identity may be put into Redis, and gives the header of what it would replace. */
export async function checkReplaceable(
  settings: ClusterSettings,
  connection: RedisConnection,
  { secretKey, replace, log }: Pick<Identity, 'secretKey'> & { readonly replace: boolean; readonly log: Logger },
): Promise<Header | undefined> {
  for (const warning of await connection.run((redis) => checkServer(redis, settings))) log.warning(warning)
  const header = await connection.run((redis) => readHeader(redis, settings))
  if (header === undefined) return undefined
  const ours = sameBytes(header.publicKey, new KeyPair(secretKey).publicKey)
  if (!replace && (header.state === 'serving' || !ours)) {
    const holding = ours ? 'this cluster already' : `another cluster, whose key is ${fingerprint(header.publicKey)}`
    throw new BrineError(
      'denied',
      `${showStore(settings)} holds ${holding}. Name an empty Redis in the options, or add replace=True to destroy what it holds`,
    )
  }
  if (header.state === 'serving') await connection.run((redis) => checkNoMasters(redis, settings))
  return header
}

export async function checkNoMasters(redis: Redis, settings: ClusterSettings): Promise<void> {
  const hosts = String(await redis.client('LIST'))
    .split('\n')
    .filter((line) => line.includes(` name=brine-${WRITER_NAME} `) && line.includes(` db=${settings.database} `))
    .map((line) => / addr=(\S+):\d+ /.exec(line)?.[1])
  if (hosts.length === 0) return
  throw new BrineError(
    'denied',
    `masters are using ${showStore(settings)}, from ${[...new Set(hosts)].join(', ')}. Stop them all first; minions keep their reports meanwhile`,
  )
}

/** Takes a store out of service before it is copied, so that the copy misses nothing. If that fails, it serves again. */
export async function retireAfter<T>(
  redis: Redis,
  settings: ClusterSettings,
  header: Header,
  copy: () => Promise<T>,
): Promise<T> {
  const retired: Header = { ...header, state: 'retired' }
  await replaceHeader(redis, settings, header, retired)
  try {
    return await copy()
  } catch (error) {
    // Where this fails too, the same command can be run again: a retired store can still be copied.
    await replaceHeader(redis, settings, retired, header).catch(() => {})
    throw error
  }
}
