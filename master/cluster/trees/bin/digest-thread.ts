import { parentPort, workerData } from 'node:worker_threads'
import { Digester, type DigesterSetup } from '../digester.ts'

const digester = new Digester(workerData as DigesterSetup)

parentPort?.on('message', () => parentPort?.postMessage(digester.digest()))
