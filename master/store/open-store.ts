import { dirname } from 'node:path'
import { BrineError, isSystemError } from '../../shared/errors/brine-error.ts'
import { type FileLock, waitForLock } from '../../shared/files/lock.ts'
import { makePrivateDirectory } from '../../shared/files/private-files.ts'
import type { Logger } from '../../shared/log/logger.ts'
import type { MasterConfig, MasterPaths } from '../config/master-config.ts'
import { openSqliteStore } from './sqlite/sqlite-store.ts'
import type { Store, StoreOptions } from './store.ts'

/** Long enough for a `brine-key` that has the store open, or a master that is stopping, to finish. */
const LOCK_PATIENCE_MS = 3000

export interface StoreSetup extends StoreOptions {
  readonly log?: Logger
}

/** Opens the store for this process alone. */
export async function openStore({ paths }: MasterConfig, { outbox }: StoreSetup = {}): Promise<Store> {
  const lock = await lockStore(paths)
  try {
    const store = await openSqliteStore(paths.store, { outbox })
    return { ...store, close: () => store.close().finally(lock.release) }
  } catch (error) {
    await lock.release()
    throw error
  }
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
