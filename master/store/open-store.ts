import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import { BrineError, isSystemError } from '../../shared/errors/brine-error.ts'
import { type FileLock, waitForLock } from '../../shared/files/lock.ts'
import { makePrivateDirectory } from '../../shared/files/private-files.ts'
import type { Logger } from '../../shared/log/logger.ts'
import { clusterSettings } from '../cluster/settings.ts'
import type { MasterConfig, MasterPaths } from '../config/master-config.ts'
import { openSqliteStore } from './sqlite/sqlite-store.ts'
import type { Store, StoreOptions } from './store.ts'

/** Long enough for a `brine-key` that has the store open, or a master that is stopping, to finish. */
const LOCK_PATIENCE_MS = 3000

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
        : await (await import('./open-cluster-store.ts')).openClusterStore(config, cluster, setup)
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

export async function lockStore(paths: MasterPaths): Promise<FileLock> {
  await makePrivateDirectory(dirname(paths.store))
  try {
    return await waitForLock(paths.storeLock, AbortSignal.timeout(LOCK_PATIENCE_MS))
  } catch (error) {
    if (isSystemError(error, 'ABORT_ERR'))
      throw new BrineError('failed', `a running brine-master is using ${paths.store}`)
    throw error
  }
}
