import type { Redis } from 'ioredis'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { isReply, parseInfo } from '../redis/connection.ts'
import { type ClusterSettings, showStore } from '../redis/settings.ts'

const OLDEST_VERSION = '6.2'
const SHORTEST_SECRET = 16

/** Throws if Redis is set up to lose or refuse data. Gives warnings about what only raises the risk. */
export async function checkServer(redis: Redis, settings: ClusterSettings, keptBytes = 0): Promise<string[]> {
  const info = parseInfo(await redis.info())
  const faults = faultsOf(info, settings)
  if (faults.length > 0)
    throw new BrineError('invalid', `${showStore(settings)} cannot be the store: ${faults.join('; ')}`)

  const warnings: string[] = []
  const sync = info.get('aof_enabled') === '1' ? await settingOf(redis, 'appendfsync') : 'never'
  if (sync !== 'always') {
    const loss = sync === 'never' ? "has 'appendonly no', so a restart" : `has 'appendfsync ${sync}', so a power cut`
    warnings.push(
      `${showStore(settings)} ${loss} can lose what it has acknowledged. Set 'appendonly yes' and 'appendfsync always'`,
    )
  }
  const maxmemory = Number(info.get('maxmemory'))
  if (maxmemory > 0 && maxmemory <= keptBytes)
    warnings.push(
      `${showStore(settings)} will fill up and refuse writes: set 'keep_jobs_megabytes' and 'keep_events_megabytes' well below its 'maxmemory'`,
    )
  if (settings.secret.length < SHORTEST_SECRET)
    warnings.push(
      `option 'cluster_secret' has fewer than ${SHORTEST_SECRET} characters, and could be guessed from a copy of Redis`,
    )
  return warnings
}

function faultsOf(info: ReadonlyMap<string, string>, { requireAof }: ClusterSettings): string[] {
  const version = info.get('redis_version') ?? ''
  const policy = info.get('maxmemory_policy')
  // Valkey has the second name.
  const mode = info.get('redis_mode') ?? info.get('server_mode')
  if (mode === 'sentinel') return ["it is a Sentinel, which belongs in 'redis_sentinels'"]
  return [
    mode === 'cluster' && 'it is part of a Redis Cluster, and Brine needs one primary with replicas',
    version.localeCompare(OLDEST_VERSION, 'en', { numeric: true }) < 0 &&
      `it is version ${version}, and Brine needs ${OLDEST_VERSION} or later`,
    info.get('role') !== 'master' && "it is a replica. Name the primary, or its Sentinels in 'redis_sentinels'",
    policy !== 'noeviction' &&
      `with 'maxmemory-policy ${policy}' it would drop keys and jobs when full. Set 'maxmemory-policy noeviction'`,
    requireAof &&
      info.get('aof_enabled') !== '1' &&
      "with 'appendonly no' a restart would lose keys and reports. Run CONFIG SET appendonly yes, and put 'appendonly yes' and 'appendfsync always' in its configuration (or, to take that risk, set 'redis_require_aof: False')",
  ].filter((fault) => fault !== false)
}

/** A hosted Redis often hides CONFIG. */
async function settingOf(redis: Redis, name: string): Promise<string> {
  try {
    return ((await redis.config('GET', name)) as string[])[1] ?? 'unknown'
  } catch (error) {
    if (isReply(error)) return 'unknown'
    throw error
  }
}
