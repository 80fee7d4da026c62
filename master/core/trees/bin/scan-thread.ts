import { workerData } from 'node:worker_threads'
import { LRUCache } from 'lru-cache'
import { realFolders } from '../../../../shared/system/files/tree.ts'
import { serveParent } from '../../../../shared/system/process/worker-thread.ts'
import { FolderWatch } from '../folder-watch.ts'
import type { ScanRequest } from '../scans.ts'
import { type Hashes, type ScanSettings, scanFolders } from '../tree-scanner.ts'

/** Minions choose the names that `__env__` stands for, so those environments share room for this many files. */
const MAX_OTHER_HASHES = 100_000

const named = new Map<string, Hashes>()
const others = new LRUCache<string, Hashes>({
  maxSize: MAX_OTHER_HASHES,
  sizeCalculation: ({ size }) => Math.min(size + 1, MAX_OTHER_HASHES),
})

const settings = workerData as ScanSettings
const watch = new FolderWatch()

serveParent(async ({ folders, environment, known, mustWalk }: ScanRequest) => {
  const subject = JSON.stringify([folders, realFolders(settings.linkRoots)])
  const unchanged = await watch.versionOf(subject)
  if (unchanged !== undefined && unchanged === known && !mustWalk) return undefined
  const [cache, key] = environment === undefined ? [others, folders.own.join('\0')] : [named, environment]
  const { scan, hashes } = watch.during(subject, (entering) => scanFolders(folders, settings, cache.get(key), entering))
  cache.set(key, hashes)
  return scan.version === known ? undefined : scan
})
