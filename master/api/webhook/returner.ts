import { randomInt } from 'node:crypto'
import { Backoff } from '../../../shared/base/async/backoff.ts'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError, describeError } from '../../../shared/base/errors/brine-error.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import { outcomesOf, unlessDropped } from '../../control/client/jobs.ts'
import type { DeliveryKey, JobRecord, Outcome } from '../../core/store.ts'
import { wasRefused } from '../../store/job-rules.ts'
import { type Failure, Receiver } from './receiver.ts'
import { FAULT_RECORD } from './status.ts'

const POLL_MS = 500
const PAGE = 100
const MAX_RETRY_MS = 30_000
/** When this many are refused, it is the receiver that is at fault, and the rest wait. */
const MAX_SET_ASIDE = 1000
const MAX_REFUSED_RETRY_MS = 3_600_000
/** After this many failures in a row, another report is tried, to tell whether the fault is with the first. */
const PROBE_AFTER = 3
const PROBE_AMONG = 2000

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
  #failuresInARow = 0

  constructor(private readonly own: RunnerCaller) {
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
    for await (const [job, outcome] of this.#read(due)) {
      const failure = await this.#post(job, outcome)
      if (failure === undefined) continue
      const isOwnFault = failure.blames === 'report' || this.#refused.has(nameOf(outcome))
      if (isOwnFault && failure.blames !== 'receiver') this.#setAside(outcome, failure)
      else if (failure.blames === undefined && (await this.#takesAnother(outcome))) {
        this.#setAside(outcome, failure)
        // The other may be in hand, and must not be posted again.
        break
      } else throw new BrineError('unavailable', failure.fault)
    }
    await this.#note([...this.#refused.values()].at(-1)?.fault)
    return due.length > 0
  }

  async *#read(keys: readonly DeliveryKey[]): AsyncGenerator<[JobRecord, Outcome]> {
    const { master } = this.own
    for (const jid of new Set(keys.map((key) => key.jid))) {
      const deliveries = keys.filter((key) => key.jid === jid)
      const minions = deliveries.map(({ minion }) => minion)
      const found = await master.ask('job', { jid }).catch(unlessDropped)
      if (found === undefined) await master.ask('clearOutbox', { deliveries })
      // Read before posting, so that a slow receiver does not keep a request to the master open.
      else
        for (const outcome of await outcomesOf(jid, master, { minions })) {
          // It says nothing of the host, which a receiver would show as failing.
          if (wasRefused(found.job, outcome))
            await master.ask('clearOutbox', { deliveries: [{ jid, minion: outcome.minion }] })
          else yield [found.job, outcome]
        }
    }
  }

  async #post(job: JobRecord, outcome: Outcome): Promise<Failure | undefined> {
    const failure = await this.#receiver.post(job, outcome)
    this.#failuresInARow = failure === undefined ? 0 : this.#failuresInARow + 1
    if (failure !== undefined) return failure
    this.#refused.delete(nameOf(outcome))
    await this.own.master.ask('clearOutbox', { deliveries: [{ jid: outcome.jid, minion: outcome.minion }] })
    return undefined
  }

  /** The other is picked at random, since a report's neighbours are likely to share its fault. */
  async #takesAnother(failing: DeliveryKey): Promise<boolean> {
    if (this.#failuresInARow < PROBE_AFTER) return false
    const waiting = (await this.own.master.ask('outbox', { limit: PROBE_AMONG })) ?? []
    const others = waiting.filter((key) => nameOf(key) !== nameOf(failing) && !this.#refused.has(nameOf(key)))
    const picked = others.length === 0 ? [] : others.splice(randomInt(others.length), 1)
    for await (const [job, outcome] of this.#read(picked)) return (await this.#post(job, outcome)) === undefined
    return false
  }

  #setAside(key: DeliveryKey, failure: Failure): void {
    const fault =
      failure.blames === 'report'
        ? failure.fault
        : `the report of ${key.minion} for job ${key.jid} is not taken: ${failure.fault}`
    const backoff = this.#refused.get(nameOf(key))?.backoff ?? new Backoff(2000, MAX_REFUSED_RETRY_MS)
    this.#refused.set(nameOf(key), { backoff, fault, retryAt: performance.now() + backoff.next() })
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
