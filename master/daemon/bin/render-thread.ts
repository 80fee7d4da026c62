import { AsyncLocalStorage } from 'node:async_hooks'
import type { ChildProcess } from 'node:child_process'
import { subscribe } from 'node:diagnostics_channel'
import type { Dict } from '../../../shared/data/values/dict.ts'
import { currentThreadId } from '../../../shared/system/process/process-tree.ts'
import { notifyParent, serveParent } from '../../../shared/system/process/worker-thread.ts'
import { MasterClient } from '../../control/client/client.ts'
import { fleetViewOf } from '../../control/client/fleet-view.ts'
import { masterConfigOf } from '../../core/config.ts'
import { type MasterAccess, TASKS } from '../../core/pillar/tasks.ts'
import type { TaskMessage, ThreadNotice } from '../../core/pillar/threads/thread.ts'

function masterOf(opts: Dict): MasterAccess {
  const master = new MasterClient(masterConfigOf({ opts, settings: opts, warnings: [] }).paths)
  return { ...fleetViewOf(master), readMine: (query) => master.ask('readMine', query) }
}

const currentJob = new AsyncLocalStorage<number>()

const tell = notifyParent<ThreadNotice>

// The main thread ends a late task's programs, whichever function or module started them.
subscribe('child_process', (message) => {
  const { process: child } = message as { process: ChildProcess }
  const job = currentJob.getStore()
  // The channel hears of a child just before it has a pid.
  queueMicrotask(() => {
    const { pid } = child
    if (pid === undefined) return
    tell({ type: 'spawned', job, pid })
    child.once('exit', () => tell({ type: 'exited', pid }))
  })
})

serveParent(({ job, kind, input }: TaskMessage) =>
  currentJob.run(job, (): Promise<unknown> => TASKS[kind](input as never, masterOf)),
)

tell({ type: 'ready', threadId: currentThreadId() })
