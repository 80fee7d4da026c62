// Runs the reactor and the schedule for a master, whose main thread must never render.
import { serveMaster, tellMaster } from '../../children/serve-master.ts'
import { openChores } from '../../chores/open-chores.ts'
import type { MasterClient } from '../../operator/client.ts'
import type { ToAutomation } from '../messages.ts'
import { Reactor } from '../reactor.ts'
import { startSchedule } from '../schedule.ts'

serveMaster('a reaction or scheduled runner', async (caller) => {
  const chores = await openChores(caller.config.options, caller.log)
  const reactor = new Reactor(caller, chores)
  startSchedule(caller, chores)
  if (chores.areShared) void endWhenSilent(caller.master)
  process.on('message', ({ events }: ToAutomation) => {
    for (const event of events) reactor.offer(event)
    tellMaster({ kind: 'ready' })
  })
})

/** Beside a frozen master this process could do none of the cluster's chores, yet would keep the others from them. */
async function endWhenSilent(master: MasterClient): Promise<void> {
  try {
    for await (const _nothing of master.stream('events', { patterns: [] }));
  } finally {
    process.exit(1)
  }
}
