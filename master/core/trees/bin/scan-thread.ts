import { workerData } from 'node:worker_threads'
import { LRUCache } from 'lru-cache'
import { serveParent } from '../../../../shared/system/process/worker-thread.ts'
import type { ScanRequest } from '../scans.ts'
import { type Hashes, type ScanSettings, scanFolders } from '../tree-scanner.ts'

/** Minions choose the names that `__env__` stands for, so those environments share room for this many files. */
const MAX_OTHER_HASHES = 100_000

const named = new Map<string, Hashes>()
const others = new LRUCache<string, Hashes>({
  maxSize: MAX_OTHER_HASHES,
  sizeCalculation: ({ size }) => Math.min(size + 1, MAX_OTHER_HASHES),
})

serveParent(({ folders, environment, known }: ScanRequest) => {
  const [cache, key] = environment === undefined ? [others, folders.own.join('\0')] : [named, environment]
  const { scan, hashes } = scanFolders(folders, workerData as ScanSettings, cache.get(key))
  cache.set(key, hashes)
  return scan.version === known ? undefined : scan
})
