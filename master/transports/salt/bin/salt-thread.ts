import type { KeyObject } from 'node:crypto'
import { workerData } from 'node:worker_threads'
import { serveParent } from '../../../../shared/system/process/worker-thread.ts'
import { type TaskRequest, threadTasks } from '../thread-tasks.ts'

const { privateKey, secretKeys } = workerData as { privateKey: KeyObject; secretKeys: string[] }
const tasks = threadTasks(privateKey, secretKeys)

serveParent(({ name, input }: TaskRequest) => tasks[name](input as never))
