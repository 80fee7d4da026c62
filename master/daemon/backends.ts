// Chooses between a single master's parts and a cluster's. A single master loads neither Redis nor BullMQ.

import { existsSync } from 'node:fs'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MasterMember, MasterMemberParts } from '../cluster/master-member.ts'
import { clusterSettings } from '../cluster/redis/settings.ts'
import type { MasterConfig, MasterOptions, MasterPaths } from '../core/config.ts'
import { LocalQueues } from '../core/local-queues.ts'
import { NO_PEERS, type Peers } from '../core/peers.ts'
import type { Store, StoreOptions } from '../core/store.ts'
import type { TaskQueues } from '../core/task-queues.ts'
import { lockStore } from '../store/lock.ts'
import { openSqliteStore } from '../store/sqlite-store.ts'

export async function openTaskQueues(options: MasterOptions, log: Logger): Promise<TaskQueues> {
  const settings = clusterSettings(options)
  if (settings === undefined) return new LocalQueues(log)
  const { RedisQueues } = await import('../cluster/redis-queues.ts')
  return new RedisQueues(settings, log)
}

/** Undefined for a single master. */
export async function openMember(parts: MasterMemberParts): Promise<MasterMember | undefined> {
  const settings = clusterSettings(parts.config.options)
  return settings && new (await import('../cluster/master-member.ts')).MasterMember(settings, parts)
}

/** Open this before reading the store, so that no change falls in between. */
export async function openPeers(options: MasterOptions, log: Logger): Promise<Peers> {
  const settings = clusterSettings(options)
  if (settings === undefined) return NO_PEERS
  const { RedisPeers } = await import('../cluster/peers/redis-peers.ts')
  return RedisPeers.open(settings, log)
}

export interface StoreSetup extends StoreOptions {
  readonly log?: Logger
}

/** Opens the store that the options name. No other process on this machine may have it open. */
export async function openStore(config: MasterConfig, setup: StoreSetup = {}): Promise<Store> {
  const cluster = clusterSettings(config.options)
  const lock = await lockStore(config.paths)
  try {
    const store =
      cluster === undefined
        ? await openOwnStore(config.paths, setup)
        : await (await import('../cluster/store/open-cluster-store.ts')).openClusterStore(config, cluster, setup)
    return { ...store, close: () => store.close().finally(lock.release) }
  } catch (error) {
    await lock.release()
    throw error
  }
}

/** A member of a cluster that has lost its options must not start afresh, with a key that no minion knows. */
function openOwnStore({ store, clusterPin }: MasterPaths, { outbox }: StoreOptions): Promise<Store> {
  if (existsSync(store) || !existsSync(clusterPin)) return openSqliteStore(store, { outbox })
  throw new BrineError(
    'invalid',
    `this master belongs to a cluster, but neither 'redis_url' nor 'redis_sentinels' is set. Set them again; to leave the cluster with its data, then run: brine-run store.migrate to=sqlite. To start afresh with a new key, remove ${clusterPin}`,
  )
}
