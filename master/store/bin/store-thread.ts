import { parentPort, workerData } from 'node:worker_threads'
import { serveStore } from '../sqlite/store-thread.ts'

if (parentPort !== null) void serveStore(workerData, parentPort)
