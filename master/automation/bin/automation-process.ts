// Runs the reactor and the schedule for a master, whose main thread must never render.
import { describeError } from '../../../shared/errors/brine-error.ts'
import { createLogger } from '../../../shared/log/logger.ts'
import { decodeDict } from '../../../shared/values/codec.ts'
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

process.on('message', (message: ToAutomation) => {
  if (message.kind === 'events') for (const event of message.events) reactor?.offer(event)
  else {
    const config = masterConfigOf({
      opts: decodeDict(message.opts),
      settings: decodeDict(message.settings),
      warnings: [],
    })
    const caller = { config, log, master: new MasterClient(config.paths), depth: 0 }
    reactor = new Reactor(caller)
    startSchedule(caller)
  }
  tell({ kind: 'ready' })
})

// However the master ends, this ends with it.
process.on('disconnect', () => process.exit())
if (!process.connected) process.exit()
// A promise that one custom runner drops must not cost the other reactions.
process.on('unhandledRejection', (error) => log.error(`a reaction or scheduled runner failed: ${describeError(error)}`))
