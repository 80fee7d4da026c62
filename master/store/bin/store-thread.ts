import { workerData } from 'node:worker_threads'
import { serveStore } from '../store-thread.ts'

serveStore(workerData)
