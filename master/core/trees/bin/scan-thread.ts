import { parentPort, workerData } from 'node:worker_threads'
import { LRUCache } from 'lru-cache'
import { messageOf } from '../../../../shared/base/errors/brine-error.ts'
import type { ScanReply, ScanRequest } from '../scans.ts'
import { type Hashes, type ScanSettings, scanFolders } from '../tree-scanner.ts'

/** Minions choose the names that `__env__` stands for, so those environments share room for this many files. */
const MAX_OTHER_HASHES = 100_000

const named = new Map<string, Hashes>()
const others = new LRUCache<string, Hashes>({
  maxSize: MAX_OTHER_HASHES,
  sizeCalculation: ({ size }) => Math.min(size + 1, MAX_OTHER_HASHES),
})

parentPort?.on('message', ({ folders, environment, known }: ScanRequest) => {
  const reply = (message: ScanReply): void => parentPort?.postMessage(message)
  try {
    const [cache, key] = environment === undefined ? [others, folders.own.join('\0')] : [named, environment]
    const { scan, hashes } = scanFolders(folders, workerData as ScanSettings, cache.get(key))
    cache.set(key, hashes)
    reply(scan.version === known ? {} : { changed: scan })
  } catch (error) {
    reply({ error: messageOf(error) })
  }
})
