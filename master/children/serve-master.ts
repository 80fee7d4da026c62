import type { MaybePromise } from '../../shared/async/maybe-promise.ts'
import { describeError } from '../../shared/errors/brine-error.ts'
import { createLogger } from '../../shared/log/logger.ts'
import { decodeDict } from '../../shared/values/codec.ts'
import { masterConfigOf } from '../config/master-config.ts'
import { MasterClient } from '../operator/client.ts'
import type { Caller } from '../runners/runner.ts'
import { type FromChild, PULSE_MS, type Start } from './messages.ts'

export function tellMaster(message: FromChild): void {
  process.send?.(message, () => {})
}

/** The child's side of `KeptProcess`. `work` names what the process does, for the log. */
export function serveMaster(work: string, start: (caller: Caller) => MaybePromise<void>): void {
  const log = createLogger('debug', (level, message) => tellMaster({ kind: 'log', level, message }))
  process.once('message', async ({ opts, settings }: Start) => {
    try {
      const config = masterConfigOf({ opts: decodeDict(opts), settings: decodeDict(settings), warnings: [] })
      await start({ config, log, master: new MasterClient(config.paths), depth: 0 })
      tellMaster({ kind: 'ready' })
    } catch (error) {
      tellMaster({ kind: 'failed', message: describeError(error) })
    }
  })
  setInterval(() => tellMaster({ kind: 'alive' }), PULSE_MS)
  // However the master ends, this ends with it.
  process.on('disconnect', () => process.exit())
  if (!process.connected) process.exit()
  // A promise that one custom runner drops must not cost the rest of the work.
  process.on('unhandledRejection', (error) => log.error(`${work} failed: ${describeError(error)}`))
}
