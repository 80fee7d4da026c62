// Runs the reactor and the schedule for a master, whose main thread must never render.

import { Reactor } from '../../automation/reactor/reactor.ts'
import { startSchedule } from '../../automation/schedule/schedule.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { openTaskQueues } from '../backends.ts'
import type { ToAutomation } from '../children/messages.ts'
import { serveMaster, tellMaster } from '../children/serve-master.ts'

serveMaster('a reaction or scheduled runner', async (caller, isRestart) => {
  const queues = await openTaskQueues(caller.config.options, caller.log)
  const reactor = new Reactor(caller, queues)
  startSchedule(caller, queues, isRestart)
  if (queues.areShared) void endWhenSilent(caller.master)
  process.on('message', ({ events }: ToAutomation) => {
    for (const event of events) reactor.offer(event)
    tellMaster({ kind: 'ready' })
  })
})

/** Beside a frozen master this process could do none of the cluster's tasks, yet would keep the others from them. */
async function endWhenSilent(master: MasterClient): Promise<void> {
  try {
    for await (const _nothing of master.stream('events', { patterns: [] }));
  } finally {
    process.exit(1)
  }
}
