import { randomUUID } from 'node:crypto'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { isWithheld, realOfPayload, resultPayload } from '../../shared/protocol/payload.ts'
import type { Secrets } from '../../shared/secrets/secrets.ts'
import type { MasterClient } from '../control/client/client.ts'
import { unlessDropped } from '../control/client/jobs.ts'
import type { MatchBy, RepeatableClient } from '../control/client/repeatable-client.ts'
import { MAX_RECORD_BYTES } from '../control/server/master-handlers.ts'
import type { Shutdown } from './shutdown.ts'

const collection = 'job-journals-v1'
const PAGE = 100
/** A journal is deleted when its job ends. This is for one whose master died just then. */
const KEPT_MS = 30 * 86_400_000

export interface Step {
  /** The same in each attempt. Steps of one name are told apart by their order. */
  readonly name: string
  readonly matchBy: MatchBy
  run(): Promise<Value>
  /** Set if it must not start twice: the result of one that an earlier attempt began, and did not finish. */
  readonly interrupted?: Value
  /** A smaller form of a result that is too large to keep. */
  shorten?(result: Value): Value
}

/**
 * What one of the master's jobs has done, so that an attempt after a crash goes on from there. The first to write an entry
 * wins, so two attempts that overlap, as when a frozen master wakes, agree on every step.
 */
export class Journal {
  constructor(
    private readonly jid: string,
    /** Reaches the store with the master's own rights, and waits while it is away. */
    private readonly records: MasterClient,
    private readonly client: RepeatableClient,
    private readonly secrets: Secrets,
    private readonly shutdown: Shutdown,
  ) {}

  /** Gives the step's result, from the journal if it has run. */
  step(step: Step): Promise<Value> {
    return this.client.within(step.name, step.matchBy, async (key) => {
      const kept = await this.#read(key)
      if (kept !== undefined) return kept
      const { interrupted } = step
      if (interrupted === undefined) return this.#keep(key, step, await step.run())
      return this.shutdown.holdFor(async () => {
        if (!(await this.#begin(`${key}/begun`))) return this.#keep(key, step, interrupted)
        // Another attempt may have run this step, ended the job, and deleted the journal.
        if (!(await isRunning(this.jid, this.records))) throw new BrineError('failed', 'the job has already ended')
        return this.#keep(key, step, await step.run())
      })
    })
  }

  /** Counts the attempts that have been made after the first, and gives the number of this one. */
  async countResumption(): Promise<number> {
    for (let count = 1; ; count++) if (await this.#begin(`resumed/${count}`)) return count
  }

  async delete(): Promise<void> {
    const prefix = `${this.jid}/`
    for (;;) {
      const page = await this.records.ask('records', { collection, after: prefix, limit: PAGE })
      const own = page.filter(({ key }) => key.startsWith(prefix))
      await Promise.all(own.map(({ key }) => this.records.ask('deleteRecord', { collection, key })))
      if (own.length < PAGE) return
    }
  }

  /** Gives the result that the journal then has. */
  async #keep(key: string, { name, shorten }: Step, result: Value): Promise<Value> {
    const whole = this.#pack(result)
    const entry = fits(whole) || shorten === undefined ? whole : this.#pack(shorten(result))
    if (!fits(entry))
      throw new BrineError(
        'limit',
        `the result of the step '${name}' may take up to ${MAX_RECORD_BYTES} bytes compressed`,
      )
    return (await this.#write(key, entry)) ? result : ((await this.#read(key)) ?? result)
  }

  /** True for one caller only. A write whose answer was lost is sent again, so the entry says whose it is. */
  async #begin(key: string): Promise<boolean> {
    const mark = randomUUID()
    return (await this.#write(key, this.#pack(mark))) || (await this.#read(key)) === mark
  }

  #pack(real: Value): Uint8Array {
    return resultPayload({ value: null, real: { value: real, secrets: this.secrets.separate(real).hidden } })
  }

  async #read(key: string): Promise<Value | undefined> {
    const record = await this.records.ask('record', { collection, key: `${this.jid}/${key}` })
    if (record === null) return undefined
    const { value, secrets } = realOfPayload(record.value)
    this.secrets.add(secrets)
    return value
  }

  #write(key: string, value: Uint8Array): Promise<boolean> {
    const terms = { expected: null, expiresAt: Date.now() + KEPT_MS }
    return this.records.ask('putRecord', { collection, key: `${this.jid}/${key}`, value, ...terms })
  }
}

/** A payload that is far too large leaves its value out. */
function fits(entry: Uint8Array): boolean {
  return entry.length <= MAX_RECORD_BYTES && !isWithheld(entry)
}

export async function isRunning(jid: string, records: MasterClient): Promise<boolean> {
  const { deliveries = [] } = (await records.ask('job', { jid }).catch(unlessDropped)) ?? {}
  return deliveries.some(({ status }) => status === 'running')
}
