import { createHash } from 'node:crypto'
import { parentPort, workerData } from 'node:worker_threads'
import { messageOf } from '../../../shared/errors/brine-error.ts'
import type { ScanReply, ScanRequest } from '../file-server.ts'
import { type ScanSettings, TreeScanner } from '../tree-scanner.ts'

const scanner = new TreeScanner(workerData as ScanSettings)

parentPort?.on('message', ({ saltenv, known }: ScanRequest) => {
  const reply = (message: ScanReply): void => parentPort?.postMessage(message)
  try {
    const scan = scanner.scan(saltenv)
    const print = [scan.digest, ...scan.locations.values(), ...scan.warnings].join('\0')
    const version = createHash('sha256').update(print).digest('hex')
    reply(version === known ? {} : { changed: { ...scan, version } })
  } catch (error) {
    reply({ error: messageOf(error) })
  }
})
