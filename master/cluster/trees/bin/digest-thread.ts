import { workerData } from 'node:worker_threads'
import { serveParent } from '../../../../shared/system/process/worker-thread.ts'
import { Digester, type DigesterSetup } from '../digester.ts'

const digester = new Digester(workerData as DigesterSetup)

serveParent(() => digester.digest())
