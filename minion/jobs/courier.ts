import { Backoff } from '../../shared/async/backoff.ts'
import { pause } from '../../shared/async/bell.ts'
import { messageOf } from '../../shared/errors/brine-error.ts'
import type { Logger } from '../../shared/log/logger.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import type { MinionOptions } from '../config/minion-config.ts'
import type { Channel } from '../link/channel.ts'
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
    for (const name of this.setup.records.undelivered()) {
      if (this.#underWay.size >= MAX_UPLOADS || this.setup.signal.aborted) return
      if (!this.#underWay.has(name)) void this.#deliverSpooled(name)
    }
  }

  /** For a report that needs no spool, because the master would send its job again. */
  deliver(report: Report): Promise<void> {
    return this.#insist(report.jid, () => this.#upload(report))
  }

  async #deliverSpooled(name: string): Promise<void> {
    const { records } = this.setup
    this.#underWay.add(name)
    await this.#insist(name, async () => {
      const report = await records.readReport(name)
      if (report !== undefined) await this.#upload(report)
      await records.markDelivered(name)
    })
    this.#underWay.delete(name)
    this.wake()
  }

  #upload(report: Report): Promise<void> {
    return upload(this.setup.channel, report, { persist: true, signal: this.setup.signal })
  }

  /** The link deals with outages. What is left for here is a master that answers with an error, such as a full disk. */
  async #insist(name: string, attempt: () => Promise<void>): Promise<void> {
    const { options, log, signal } = this.setup
    const backoff = new Backoff(options.return_retry_timer * 1000, options.return_retry_timer_max * 1000)
    while (!signal.aborted) {
      try {
        return await attempt()
      } catch (error) {
        if (!signal.aborted) log.warning(`the report of job ${name} will be offered again: ${messageOf(error)}`)
        await pause(backoff.next(), signal)
      }
    }
  }
}
