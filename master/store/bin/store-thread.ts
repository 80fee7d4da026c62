import { parentPort, workerData } from 'node:worker_threads'
import { serveStore } from '../store-thread.ts'

if (parentPort !== null) void serveStore(workerData, parentPort)
