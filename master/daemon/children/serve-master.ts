import type { MaybePromise } from '../../../shared/base/async/maybe-promise.ts'
import { describeError } from '../../../shared/base/errors/brine-error.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { createLogger, type LogSink } from '../../../shared/system/log/logger.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { MasterClient } from '../../control/client/client.ts'
import { masterConfigOf } from '../../core/config.ts'
import { type FromChild, HEARTBEAT_MS, type Start } from './messages.ts'

export function tellMaster(message: FromChild): void {
  process.send?.(message, () => {})
}

/** The child's side of `SupervisedProcess`. `work` names what the process does, for the log. */
export function serveMaster(
  work: string,
  start: (caller: RunnerCaller, isRestart: boolean) => MaybePromise<void>,
): void {
  const toMaster: LogSink = (...entry) => tellMaster({ kind: 'log', entry })
  process.once('message', async ({ opts, settings, logLevel, isRestart }: Start) => {
    try {
      const config = masterConfigOf({ opts: decodeDict(opts), settings: decodeDict(settings), warnings: [] })
      const log = createLogger(logLevel, toMaster)
      await start({ config, log, master: new MasterClient(config.paths), depth: 0 }, isRestart)
      tellMaster({ kind: 'ready' })
    } catch (error) {
      tellMaster({ kind: 'failed', message: describeError(error) })
    }
  })
  setInterval(() => tellMaster({ kind: 'alive' }), HEARTBEAT_MS)
  // However the master ends, this ends with it.
  process.on('disconnect', () => process.exit())
  if (!process.connected) process.exit()
  // A promise that one custom runner drops must not cost the rest of the work.
  process.on('unhandledRejection', (error) => toMaster('error', `${work} failed: ${describeError(error)}`))
}
