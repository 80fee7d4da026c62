import { Backoff } from '../../shared/async/backoff.ts'
import { describeError, messageOf } from '../../shared/errors/brine-error.ts'
import type { Result } from '../../shared/protocol/job.ts'
import type { Answer, JobOrder, Report } from '../../shared/protocol/messages.ts'
import { insist } from '../link/insist.ts'
import type { Courier, CourierSetup } from './courier.ts'
import { interruptedReport, reportOf } from './reports.ts'

/** What runs functions for the daemon. */
export interface Executor {
  /** The result of a cheap, read-only function; undefined for any other. Running one twice does no harm. */
  answer(job: JobOrder): Promise<Result | undefined>
  /** Starts an admitted job, and resolves once its report is in the spool. */
  run(job: JobOrder): Promise<void>
  /** Hears every order, also for a job that is under way, since one may now be cancelled or watched. */
  steer?(job: JobOrder): void
}

interface IntakeSetup extends CourierSetup {
  readonly executor: Executor
  readonly courier: Courier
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
    const { executor, courier, records } = this.setup
    const answer = await executor.answer(job)
    if (answer !== undefined) return courier.deliver(reportOf({ jid: job.jid, origin: 'master' }, answer))

    const standing = records.standing(job.jid)
    if (standing === 'started') return
    if (standing === 'finished') return this.#reportAgain(job.jid)
    if (standing === 'unknown') {
      const obstacle = await this.#admit(job)
      if (obstacle !== undefined) return courier.deliver(obstacle)
    }
    const granted = await this.#claim(job.jid)
    if (this.setup.signal.aborted) return
    if (!granted) return records.withdraw(job.jid)
    await executor.run(job)
    courier.wake()
  }

  /** Gives the report that says why the job cannot start, if it cannot. */
  async #admit({ jid, claimed }: JobOrder): Promise<Report | undefined> {
    if (claimed) return interruptedReport(jid, 'the minion claimed it, but has lost its record of it')
    try {
      await this.setup.records.admit(jid)
      return undefined
    } catch (error) {
      const value = `ERROR: the job was not started, because the minion cannot write its journal: ${messageOf(error)}`
      return reportOf({ jid, origin: 'master' }, { value, retcode: 1 })
    }
  }

  /** The master still waits for a job that has run, so its store has gone back in time, or our report is on its way. */
  async #reportAgain(jid: string): Promise<void> {
    const { records, courier } = this.setup
    if (await records.offerAgain(jid)) courier.wake()
    else await courier.deliver(interruptedReport(jid, 'it was run before, and the minion no longer has its result'))
  }

  async #claim(jid: string): Promise<boolean> {
    const { channel, options, log, signal } = this.setup
    const backoff = new Backoff(options.recon_default, options.recon_max)
    const claim = (): Promise<Answer<'claim'>> => channel.request('claim', { jid }, { persist: true, signal })
    return (await insist(claim, { trouble: `job ${jid} cannot start yet`, backoff, log, signal }))?.granted === true
  }
}
