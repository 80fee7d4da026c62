import { oneLine } from '../../shared/base/text/terminal.ts'
import type { MasterClient } from '../control/client/client.ts'
import { FAILURES, failureRecord, type ReactionFailure } from '../core/events/reactor-records.ts'
import type { JobRecord } from '../core/store.ts'
import { RateLimit } from './rate-limit.ts'
import type { RunnerCaller } from './runner.ts'

const MAX_REASON_LENGTH = 2000

/** Tells of work that failed with nobody watching: in the log and, for a reaction, in the reactor's history. */
export class FailureLog {
  /** A flood of events must not become a flood of log lines, nor fill the store. */
  readonly #lines = new RateLimit(10, 60_000)
  readonly #records = new RateLimit(1000, 3600_000)

  constructor(private readonly caller: RunnerCaller) {}

  /** `reason` must be masked. */
  async ofReaction(failure: Omit<ReactionFailure, 'at'>, records: MasterClient): Promise<void> {
    const { log, config } = this.caller
    const { file, tag, reason } = failure
    if (this.#lines.admits(`${file}\0${reason.slice(0, 200)}`))
      log.error(`the reaction ${oneLine(file)} failed for the event ${oneLine(tag)}: ${reason}`)
    if (!this.#records.admits(file)) return
    const at = Date.now()
    await records.ask('putRecord', {
      collection: FAILURES,
      ...failureRecord({ ...failure, at, reason: reason.slice(0, MAX_REASON_LENGTH) }),
      expiresAt: at + Math.ceil(config.options.keep_events_seconds * 1000),
    })
  }

  /** An operator's job is left to the operator. */
  async ofJob({ jid, cause }: JobRecord, reason: string, records: MasterClient): Promise<void> {
    if (cause?.reaction !== undefined) await this.ofReaction({ ...cause.reaction, jid, reason }, records)
    if (cause?.schedule !== undefined) this.caller.log.error(`the schedule entry '${cause.schedule}' failed: ${reason}`)
  }
}
