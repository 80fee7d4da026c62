import { workerData } from 'node:worker_threads'
import { notifyParent, serveParent } from '../../../../shared/system/process/worker-thread.ts'
import { openTasks, type Setup, type Tasks } from '../compile/tasks.ts'

let tasks: Promise<Tasks> | undefined

serveParent(async ({ kind, input }: { kind: keyof Tasks; input: never }): Promise<unknown> => {
  tasks ??= openTasks(workerData as Setup, notifyParent<string | undefined>)
  return (await tasks)[kind](input)
})
