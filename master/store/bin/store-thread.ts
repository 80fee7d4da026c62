import { parentPort, workerData } from 'node:worker_threads'
import { serveStore } from '../sqlite/store-thread.ts'

if (parentPort !== null) await serveStore(String(workerData), parentPort)
