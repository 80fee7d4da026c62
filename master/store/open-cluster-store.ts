import { existsSync } from 'node:fs'
import { KeyPair } from '../../shared/crypto/keys.ts'
import type { ClusterSettings } from '../cluster/settings.ts'
import type { MasterConfig, MasterPaths } from '../config/master-config.ts'
import { readClusterPin, writeClusterPin } from './cluster-pin.ts'
import type { Candidate } from './redis/admission.ts'
import { openRedisStore, type RedisStoreSetup } from './redis/redis-store.ts'
import { openSqliteStore } from './sqlite/sqlite-store.ts'
import type { Store } from './store.ts'

/** Joins the cluster if this machine's past allows it, and notes that it has. */
export async function openClusterStore(
  { paths, options }: MasterConfig,
  settings: ClusterSettings,
  setup: RedisStoreSetup,
): Promise<Store> {
  const candidate = await candidateOf(paths)
  const store = await openRedisStore(settings, {
    ...setup,
    candidate,
    keptBytes: options.keep_jobs_megabytes * 2 ** 20,
  })
  try {
    const { secretKey, epoch } = await store.identity()
    if (candidate?.file !== paths.clusterPin || candidate.epoch !== epoch)
      await writeClusterPin(paths.clusterPin, { publicKey: new KeyPair(secretKey).publicKey, epoch })
    return store
  } catch (error) {
    await store.close()
    throw error
  }
}

async function candidateOf(paths: MasterPaths): Promise<Candidate | undefined> {
  if (!existsSync(paths.store)) {
    const pin = await readClusterPin(paths.clusterPin)
    return pin && { ...pin, file: paths.clusterPin, wasSingle: false }
  }
  const own = await openSqliteStore(paths.store)
  const { secretKey, epoch } = await own.identity().finally(own.close)
  return { publicKey: new KeyPair(secretKey).publicKey, epoch, file: paths.store, wasSingle: true }
}
