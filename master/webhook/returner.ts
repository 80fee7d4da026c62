import { Backoff } from '../../shared/async/backoff.ts'
import { pause } from '../../shared/async/bell.ts'
import { describeError } from '../../shared/errors/brine-error.ts'
import { unlessDropped } from '../jobs/dropped.ts'
import { outcomesOf } from '../runners/job-access.ts'
import type { Caller } from '../runners/runner.ts'
import type { DeliveryKey, JobRecord, Outcome } from '../store/store.ts'
import { Receiver } from './receiver.ts'
import { FAULT_RECORD } from './status.ts'

const POLL_MS = 500
const PAGE = 100
const MAX_RETRY_MS = 30_000
/** When this many are refused, it is the receiver that is at fault, and the rest wait. */
const MAX_SET_ASIDE = 1000
const MAX_REFUSED_RETRY_MS = 3_600_000

interface Refusal {
  readonly backoff: Backoff
  readonly retryAt: number
  readonly fault: string
}

/**
 * Empties the store's outbox into the webhook, oldest first. A report leaves the outbox only once it has been taken, so
 * a crash in between posts it twice and never loses it.
 */
export class Returner {
  readonly #receiver: Receiver
  /** Reports that the receiver would not take. They stay in the outbox, and hold up no others. */
  #refused = new Map<string, Refusal>()
  /** Null until it is known, since an earlier process may have left one. */
  #fault: string | undefined | null = null

  constructor(private readonly own: Caller) {
    this.#receiver = new Receiver(own.config.options)
  }

  /** Never ends. */
  async run(): Promise<void> {
    const backoff = new Backoff(POLL_MS, MAX_RETRY_MS)
    for (;;) {
      try {
        const isBusy = await this.#round()
        backoff.reset()
        if (!isBusy) await pause(POLL_MS)
      } catch (error) {
        await this.#note(describeError(error))
        await pause(backoff.next())
      }
    }
  }

  /** False if there was nothing to do. */
  async #round(): Promise<boolean> {
    const waiting = await this.own.master.ask('outbox', { limit: PAGE + Math.min(this.#refused.size, MAX_SET_ASIDE) })
    if (waiting === null) {
      // Another master of the cluster is seeing to it, and may note faults of its own.
      this.#fault = null
      return false
    }
    const names = new Set(waiting.map(nameOf))
    this.#refused = new Map([...this.#refused].filter(([name]) => names.has(name)))
    const due = waiting.filter((key) => (this.#refused.get(nameOf(key))?.retryAt ?? 0) <= performance.now())
    for (const jid of new Set(due.map((key) => key.jid)))
      await this.#postJob(
        jid,
        due.filter((key) => key.jid === jid),
      )
    await this.#note([...this.#refused.values()].at(-1)?.fault)
    return due.length > 0
  }

  async #postJob(jid: string, deliveries: readonly DeliveryKey[]): Promise<void> {
    const { master } = this.own
    const found = await master.ask('job', { jid }).catch(unlessDropped)
    if (found === undefined) return void (await master.ask('clearOutbox', { deliveries }))
    // Read before posting, so that a slow receiver does not keep a request to the master open.
    for (const outcome of await outcomesOf(
      jid,
      master,
      deliveries.map(({ minion }) => minion),
    ))
      await this.#post(found.job, outcome)
  }

  async #post(job: JobRecord, outcome: Outcome): Promise<void> {
    const { jid, minion } = outcome
    const name = nameOf(outcome)
    const status = await this.#receiver.post(job, outcome)
    if (status === undefined) {
      this.#refused.delete(name)
      return void (await this.own.master.ask('clearOutbox', { deliveries: [{ jid, minion }] }))
    }
    const backoff = this.#refused.get(name)?.backoff ?? new Backoff(2000, MAX_REFUSED_RETRY_MS)
    const fault = `the report of ${minion} for job ${jid} was refused with HTTP status ${status}`
    this.#refused.set(name, { backoff, fault, retryAt: performance.now() + backoff.next() })
  }

  /** A fault that lasts is logged once. */
  async #note(fault: string | undefined): Promise<void> {
    const { master, log } = this.own
    if (fault === this.#fault) return
    if (fault !== undefined) log.warning(`the webhook is behind, and will try again: ${fault}`)
    else if (this.#fault !== null) log.info('the webhook is taking reports again')
    this.#fault = fault
    const noted =
      fault === undefined
        ? master.ask('deleteRecord', FAULT_RECORD)
        : master.ask('putRecord', { ...FAULT_RECORD, value: Buffer.from(fault) })
    await noted.catch((error: unknown) => log.debug(`cannot note how the webhook stands: ${describeError(error)}`))
  }
}

function nameOf({ jid, minion }: DeliveryKey): string {
  return `${jid}/${minion}`
}
