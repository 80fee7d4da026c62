// Runs the reactor and the schedule for a master, whose main thread must never render.
import { describeError } from '../../../shared/errors/brine-error.ts'
import { createLogger } from '../../../shared/log/logger.ts'
import { decodeDict } from '../../../shared/values/codec.ts'
import { openChores } from '../../chores/open-chores.ts'
import { masterConfigOf } from '../../config/master-config.ts'
import { MasterClient } from '../../operator/client.ts'
import type { FromAutomation, ToAutomation } from '../messages.ts'
import { Reactor } from '../reactor.ts'
import { startSchedule } from '../schedule.ts'

function tell(message: FromAutomation): void {
  process.send?.(message, () => {})
}

const log = createLogger('debug', (level, message) => tell({ kind: 'log', level, message }))
let reactor: Reactor | undefined

async function start({ opts, settings }: Extract<ToAutomation, { kind: 'start' }>): Promise<void> {
  const config = masterConfigOf({ opts: decodeDict(opts), settings: decodeDict(settings), warnings: [] })
  const caller = { config, log, master: new MasterClient(config.paths), depth: 0 }
  const chores = await openChores(config.options, log)
  reactor = new Reactor(caller, chores)
  startSchedule(caller, chores)
  if (chores.areShared) void endWhenSilent(caller.master)
}

/** Beside a frozen master this process could do none of the cluster's chores, yet would keep the others from them. */
async function endWhenSilent(master: MasterClient): Promise<void> {
  try {
    for await (const _nothing of master.stream('events', { patterns: [] }));
  } finally {
    process.exit(1)
  }
}

process.on('message', async (message: ToAutomation) => {
  if (message.kind === 'start') await start(message)
  else for (const event of message.events) reactor?.offer(event)
  tell({ kind: 'ready' })
})

// However the master ends, this ends with it.
process.on('disconnect', () => process.exit())
if (!process.connected) process.exit()
// A promise that one custom runner drops must not cost the other reactions.
process.on('unhandledRejection', (error) => log.error(`a reaction or scheduled runner failed: ${describeError(error)}`))
