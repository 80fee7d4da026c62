import { workerData } from 'node:worker_threads'
import { serveParent } from '../../../../shared/system/process/worker-thread.ts'
import { CurrentRender } from '../compile/current-render.ts'
import { openTasks, type Setup, type Tasks } from '../compile/tasks.ts'

let tasks: Promise<Tasks> | undefined

serveParent(async ({ kind, input }: { kind: keyof Tasks; input: never }): Promise<unknown> => {
  const { setup, current } = workerData as { setup: Setup; current: SharedArrayBuffer }
  tasks ??= openTasks(setup, new CurrentRender(current))
  return (await tasks)[kind](input)
})
