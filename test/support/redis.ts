import { onTestFinished } from 'vitest'
import { type ClusterSettings, requireCluster } from '../../master/cluster/redis/settings.ts'
import type { Settings } from '../../scripts/fleet/fleet.ts'
import { RedisGroup, type RedisSetup } from '../../scripts/fleet/redis.ts'
import { CLUSTER_OPTIONS } from '../../shared/config/cluster-options.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import { fromPlain } from '../../shared/data/values/convert.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { scratch } from './scratch.ts'

/** A running Redis, which ends with the current test. */
export async function startRedis(setup?: RedisSetup): Promise<RedisGroup> {
  const group = await RedisGroup.start(scratch(), setup)
  onTestFinished(() => group.destroy())
  return group
}

/** What a master with these options would connect with. */
export function settingsOf(options: Settings): ClusterSettings {
  return requireCluster(readOptions(CLUSTER_OPTIONS, fromPlain(options) as Dict), 'this test')
}
