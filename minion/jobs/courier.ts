import { Backoff } from '../../shared/async/backoff.ts'
import { describeError, hasCode } from '../../shared/errors/brine-error.ts'
import type { Logger } from '../../shared/log/logger.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import type { MinionOptions } from '../config/minion-config.ts'
import type { Channel } from '../link/channel.ts'
import { insist } from '../link/insist.ts'
import type { JobRecords } from './journal.ts'
import { upload } from './reports.ts'

/** Enough to empty a long spool quickly, and few enough that it need not fit in memory. */
const MAX_UPLOADS = 4

export interface CourierSetup {
  readonly channel: Channel
  readonly records: JobRecords
  readonly options: MinionOptions
  readonly log: Logger
  readonly signal: AbortSignal
}

/** Offers each report until the master acknowledges it. */
export class Courier {
  readonly #underWay = new Set<string>()

  constructor(private readonly setup: CourierSetup) {}

  /** Looks for reports in the spool. */
  wake(): void {
    const { records, log, signal } = this.setup
    try {
      for (const name of records.undelivered()) {
        if (this.#underWay.size >= MAX_UPLOADS || signal.aborted) return
        if (!this.#underWay.has(name)) void this.#deliverSpooled(name)
      }
    } catch (error) {
      log.error(`cannot read the spool: ${describeError(error)}`)
    }
  }

  /** For a report that needs no spool, because the master would send its job again. */
  deliver(report: Report): Promise<void> {
    return this.#insist(report.jid, async () => void (await this.#upload(report)))
  }

  async #deliverSpooled(name: string): Promise<void> {
    const { records } = this.setup
    this.#underWay.add(name)
    await this.#insist(name, async () => {
      const report = await records.readReport(name)
      await records.markDelivered(name, report && (await this.#upload(report)))
    })
    this.#underWay.delete(name)
    this.wake()
  }

  /** Gives the generation of the store that took it, if one did. */
  async #upload(report: Report): Promise<string | undefined> {
    const { channel, log, signal } = this.setup
    try {
      return await upload(channel, report, { persist: true, signal })
    } catch (error) {
      if (!hasCode(error, 'denied')) throw error
      // It is another minion's, as after a change of id. Offering it for ever would hold up the reports behind it.
      log.error(`the master will never take the report of job ${report.jid}: ${error.message}`)
      return undefined
    }
  }

  #insist(name: string, attempt: () => Promise<void>): Promise<void> {
    const { options, log, signal } = this.setup
    const backoff = new Backoff(options.return_retry_timer * 1000, options.return_retry_timer_max * 1000)
    return insist(attempt, { trouble: `the report of job ${name} will be offered again`, backoff, log, signal })
  }
}
