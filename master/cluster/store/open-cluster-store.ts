import { existsSync } from 'node:fs'
import { KeyPair } from '../../../shared/system/crypto/keys.ts'
import type { MasterConfig, MasterPaths } from '../../core/config.ts'
import type { Store } from '../../core/store.ts'
import { openSqliteStore } from '../../store/sqlite-store.ts'
import type { ClusterSettings } from '../redis/settings.ts'
import type { PreviousStore } from './admission.ts'
import { readClusterPin, writeClusterPin } from './admission.ts'
import { openRedisStore, type RedisStoreSetup } from './redis-store.ts'

/** Joins the cluster if the store that this machine used before allows it, and notes that it has. */
export async function openClusterStore(
  { paths, options }: MasterConfig,
  settings: ClusterSettings,
  setup: RedisStoreSetup,
): Promise<Store> {
  const previous = await previousStoreOf(paths)
  const store = await openRedisStore(settings, {
    ...setup,
    previous,
    keptBytes: (options.keep_jobs_megabytes + options.keep_events_megabytes) * 2 ** 20,
  })
  try {
    const { secretKey, epoch } = await store.identity()
    if (previous?.file !== paths.clusterPin || previous.epoch !== epoch)
      await writeClusterPin(paths.clusterPin, { publicKey: new KeyPair(secretKey).publicKey, epoch })
    return store
  } catch (error) {
    await store.close()
    throw error
  }
}

async function previousStoreOf(paths: MasterPaths): Promise<PreviousStore | undefined> {
  if (!existsSync(paths.store)) {
    const pin = await readClusterPin(paths.clusterPin)
    return pin && { ...pin, file: paths.clusterPin, wasSingle: false }
  }
  const own = await openSqliteStore(paths.store)
  const { secretKey, epoch } = await own.identity().finally(own.close)
  return { publicKey: new KeyPair(secretKey).publicKey, epoch, file: paths.store, wasSingle: true }
}
