import { Backoff } from '../../shared/base/async/backoff.ts'
import { pause } from '../../shared/base/async/wait.ts'
import { remember } from '../../shared/base/collections/remember.ts'
import { describeError, hasCode, messageOf } from '../../shared/base/errors/brine-error.ts'
import type { Report } from '../../shared/protocol/messages.ts'
import { FaultLog } from '../../shared/system/log/fault-log.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MinionOptions } from '../config/minion-config.ts'
import type { Channel } from '../link/channel.ts'
import { retryUntilDone } from '../link/retry.ts'
import { isOwnEntry, type JobRecords } from './journal.ts'
import { upload } from './reports.ts'

/** A report above this size may hold a slow link for long, so such go one at a time. */
const SMALL_BYTES = 64 * 1024
const SMALL_AT_ONCE = 4
/** More reports than this, found at once, are left from an outage or wanted again after a restore. */
const MOST_THAT_ARE_NEW = 32

export interface ReportSenderSetup {
  readonly channel: Channel
  readonly records: JobRecords
  readonly options: MinionOptions
  readonly log: Logger
  readonly signal: AbortSignal
}

/** Sends the reports that it is given in order, `width` at a time. */
class Queue {
  readonly #waiting = new Set<string>()
  #busy = 0

  constructor(
    private readonly width: number,
    private readonly send: (name: string) => Promise<void>,
  ) {}

  add(name: string): void {
    this.#waiting.add(name)
    if (this.#busy < this.width) void this.#drain()
  }

  async #drain(): Promise<void> {
    this.#busy++
    // The loop also meets what is added meanwhile, and passes over what another has taken.
    for (const name of this.#waiting) {
      this.#waiting.delete(name)
      await this.send(name)
    }
    this.#busy--
  }
}

/**
 * Offers each report until the master acknowledges it. New and old reports, small and large, and those that the master
 * would not take, each have a queue, so that none waits for another kind.
 */
export class ReportSender {
  /** Made when first needed. */
  readonly #queues = new Map<string, Queue>()
  readonly #queued = new Set<string>()
  readonly #retryDelay: Backoff
  #retryMs = 0
  /** First attempts that all fail alike are logged once. */
  readonly #faults: FaultLog

  constructor(private readonly setup: ReportSenderSetup) {
    this.#retryDelay = this.#backoff()
    this.#faults = new FaultLog(setup.log, 'warning')
  }

  /** Looks for reports in the spool, unless the `expected` one is on its way already. */
  sendSpooled(expected?: string): void {
    const { records, log, signal } = this.setup
    if (signal.aborted || (expected !== undefined && this.#queued.has(expected))) return
    try {
      const found = records.undelivered().filter((name) => !this.#queued.has(name))
      for (const name of found) {
        // Nobody waits for the minion's own runs, which pile up one by one while the master is away.
        const age = found.length > MOST_THAT_ARE_NEW || isOwnEntry(name) ? 'old' : 'new'
        if (records.sizeOf(name) > SMALL_BYTES) this.#enqueue(name, `${age} and large`, 1)
        else this.#enqueue(name, `${age} and small`, SMALL_AT_ONCE)
      }
    } catch (error) {
      log.error(`cannot read the spool: ${describeError(error)}`)
    }
  }

  /** For a report that needs no spool, because the master would send its job again. */
  async deliver(report: Report): Promise<void> {
    const { log, signal } = this.setup
    const warning = `the report of job ${report.jid} will be offered again`
    await retryUntilDone(() => this.#upload(report), { warning, backoff: this.#backoff(), log, signal })
  }

  #enqueue(name: string, kind: string, width: number): void {
    this.#queued.add(name)
    const send = (next: string): Promise<void> =>
      kind === 'failed' ? this.#retry(next) : this.#send(next).then(() => {})
    remember(this.#queues, kind, () => new Queue(width, send)).add(name)
  }

  /** The wait is shared, so a master that can store nothing is not offered the whole spool over and over. */
  async #retry(name: string): Promise<void> {
    if (this.#retryMs > 0) await pause(this.#retryMs, this.setup.signal)
    this.#faults.clear()
    if (await this.#send(name)) {
      this.#retryDelay.reset()
      this.#retryMs = 0
    } else this.#retryMs = this.#retryDelay.next()
  }

  /** False if it is to be offered again. */
  async #send(name: string): Promise<boolean> {
    const { records, signal } = this.setup
    if (signal.aborted) return false
    try {
      const report = await records.readReport(name)
      await records.markDelivered(name, report && (await this.#upload(report)))
    } catch (error) {
      if (signal.aborted) return false
      const failure = messageOf(error)
      this.#faults.report(failure, `the report of job ${name} will be offered again: ${failure}`)
      this.#enqueue(name, 'failed', 1)
      return false
    }
    this.#queued.delete(name)
    if (this.#queued.size > 0) return true
    this.#faults.clear()
    // An acknowledgement may have shown that the store wants earlier reports again.
    this.sendSpooled()
    return true
  }

  /** Gives the generation of the store that took it, if one did. */
  async #upload(report: Report): Promise<string | undefined> {
    const { channel, log, signal } = this.setup
    try {
      return await upload(channel, report, { persist: true, signal })
    } catch (error) {
      if (!hasCode(error, 'denied')) throw error
      // It is another minion's, as after a change of id.
      log.error(`the master will never take the report of job ${report.jid}: ${error.message}`)
      return undefined
    }
  }

  #backoff(): Backoff {
    const { return_retry_timer, return_retry_timer_max } = this.setup.options
    return new Backoff(return_retry_timer * 1000, return_retry_timer_max * 1000)
  }
}
