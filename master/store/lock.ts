import { dirname } from 'node:path'
import { BrineError, isSystemError } from '../../shared/base/errors/brine-error.ts'
import { type FileLock, waitForLock } from '../../shared/system/files/lock.ts'
import { makePrivateDirectory } from '../../shared/system/files/private-files.ts'
import type { MasterPaths } from '../core/config.ts'

/** Long enough for a `brine-key` that has the store open, or a master that is stopping, to finish. */
const LOCK_WAIT_MS = 3000

export async function lockStore(paths: MasterPaths): Promise<FileLock> {
  await makePrivateDirectory(dirname(paths.store))
  try {
    return await waitForLock(paths.storeLock, AbortSignal.timeout(LOCK_WAIT_MS))
  } catch (error) {
    if (isSystemError(error, 'ABORT_ERR'))
      throw new BrineError('failed', `a running brine-master is using ${paths.store}`)
    throw error
  }
}
