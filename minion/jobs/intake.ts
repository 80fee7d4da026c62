import { Backoff } from '../../shared/base/async/backoff.ts'
import { describeError, messageOf } from '../../shared/base/errors/brine-error.ts'
import type { Result } from '../../shared/protocol/job.ts'
import type { Answer, JobOrder } from '../../shared/protocol/messages.ts'
import { retryUntilDone } from '../link/retry.ts'
import type { ReportSender, ReportSenderSetup } from './report-sender.ts'
import { interruptedReport, reportOf } from './reports.ts'

/** What runs functions for the daemon. */
export interface Executor {
  /** The result of a cheap, read-only function; undefined for any other. Running one twice does no harm. */
  answer(job: JobOrder): Promise<Result | undefined>
  /** Starts an admitted job, and resolves once its report is in the spool. */
  run(job: JobOrder): Promise<void>
  /** Calls `claim` when the job's turn has come, and then, if that gives true, `run`. */
  inTurn?(job: JobOrder, claim: () => Promise<boolean>, run: () => Promise<void>): Promise<void>
  /** Hears every order, also for a job that is under way, since one may now be cancelled or watched. */
  steer?(job: JobOrder): void
}

interface IntakeSetup extends ReportSenderSetup {
  readonly executor: Executor
  readonly reportSender: ReportSender
}

/** Takes each job that the master sends, however often it sends it, through to one start and one report. */
export class Intake {
  readonly #inHand = new Set<string>()

  constructor(private readonly setup: IntakeSetup) {}

  receive(job: JobOrder): void {
    this.setup.executor.steer?.(job)
    if (this.#inHand.has(job.jid)) return
    this.#inHand.add(job.jid)
    this.#handle(job)
      .catch((error: unknown) => this.setup.log.error(`job ${job.jid}: ${describeError(error)}`))
      .finally(() => this.#inHand.delete(job.jid))
  }

  async #handle(job: JobOrder): Promise<void> {
    const { executor, reportSender, records } = this.setup
    const answer = await executor.answer(job)
    if (answer !== undefined) return reportSender.deliver(reportOf({ jid: job.jid, origin: 'master' }, answer))

    const status = records.statusOf(job.jid)
    if (status === 'started') return
    if (status === 'finished') return this.#reportAgain(job.jid)
    if (status === 'unknown' && job.claimed)
      return reportSender.deliver(interruptedReport(job.jid, 'the minion claimed it, but has lost its record of it'))
    const claim = (): Promise<boolean> => this.#admitAndClaim(job.jid, status === 'admitted')
    const run = (): Promise<void> => executor.run(job)
    if (executor.inTurn !== undefined) await executor.inTurn(job, claim, run)
    else if (await claim()) await run()
    reportSender.sendSpooled()
  }

  async #admitAndClaim(jid: string, isAdmitted: boolean): Promise<boolean> {
    const { records, reportSender, signal } = this.setup
    if (signal.aborted) return false
    try {
      if (!isAdmitted) await records.admit(jid)
    } catch (error) {
      const value = `ERROR: the job was not started, because the minion cannot write its journal: ${messageOf(error)}`
      await reportSender.deliver(reportOf({ jid, origin: 'master' }, { value, retcode: 1 }))
      return false
    }
    const granted = await this.#claim(jid)
    if (signal.aborted) return false
    if (!granted) await records.withdraw(jid)
    return granted
  }

  /** The master still waits for a job that has run, so its store has gone back in time, or our report is on its way. */
  async #reportAgain(jid: string): Promise<void> {
    const { records, reportSender } = this.setup
    if (await records.offerAgain(jid)) reportSender.sendSpooled(jid)
    else
      await reportSender.deliver(interruptedReport(jid, 'it was run before, and the minion no longer has its result'))
  }

  async #claim(jid: string): Promise<boolean> {
    const { channel, options, log, signal } = this.setup
    const backoff = new Backoff(options.recon_default, options.recon_max)
    const claim = (): Promise<Answer<'claim'>> => channel.request('claim', { jid }, { persist: true, signal })
    const answer = await retryUntilDone(claim, { warning: `job ${jid} cannot start yet`, backoff, log, signal })
    return answer?.granted === true
  }
}
