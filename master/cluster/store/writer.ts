import { randomUUID } from 'node:crypto'
import type { Redis } from 'ioredis'
import { pause } from '../../../shared/base/async/wait.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { clock } from '../../core/clock.ts'
import { isReply, type RedisConnection, RedisUnreachable } from '../redis/connection.ts'
import { redisKey } from '../redis/keys.ts'
import { Durability, maxLagOf, NotDurable, tooFewReplicas } from '../redis/replicas.ts'
import type { ClusterSettings } from '../redis/settings.ts'
import { BATCH, TOO_FEW_REPLICAS } from './lua/batch.ts'
import { Script, toJson } from './script.ts'

const SCRIPT = new Script(BATCH)
const MAX_BATCH = { writes: 500, bytes: 2 * 2 ** 20 }
const RETRY_MS = 50
const SETTLE_MS = 250

/** Gives a write's body. Bytes go in as the number that `attach` gives them. */
export type WriteBody = (attach: (bytes: Uint8Array) => number) => object

/** The write reached Redis, or may have, and was never confirmed. */
export class OutcomeUnknown extends BrineError {
  override name = 'OutcomeUnknown'

  constructor(cause: BrineError) {
    super('unavailable', cause.message)
  }
}

interface Waiting {
  readonly name: string
  readonly body: WriteBody
  resolve(result: string[]): void
  reject(error: unknown): void
}

interface Batch {
  readonly number: number
  readonly writes: readonly Waiting[]
  readonly json: string
  readonly blobs: readonly Buffer[]
  /** Whether some try may have been applied. */
  inDoubt: boolean
}

export interface WriterSetup {
  readonly settings: ClusterSettings
  /** For this writer alone, since WAIT blocks it. */
  readonly connection: RedisConnection
  readonly stamp: string
  /** Gives the error that callers get for a fault other than an outage. */
  explain(error: unknown): Promise<BrineError>
  /** Called when the primary has changed, or has restarted. */
  onNewPrimary?(): void
}

/**
 * Sends Redis one batch at a time, and answers once enough replicas have it. What is asked in the meantime forms the
 * next, so a storm of reports costs few syncs and few round trips.
 */
export class Writer {
  /** The replication id under which the latest batch was acknowledged. A failover or a restart changes it. */
  primary = ''
  readonly #receipt = redisKey('writer', randomUUID())
  readonly #stop = new AbortController()
  readonly #durability: Durability
  /** The replication id in the latest answer, acknowledged or not. */
  #answeredBy = ''
  #waiting: Waiting[] = []
  #draining: Promise<void> | undefined
  #lastNumber = 0
  /** The last batch whose callers got their results. */
  #heard = 0
  #failingSince: number | undefined
  #unsettled = false

  constructor(private readonly setup: WriterSetup) {
    this.#durability = new Durability(setup.settings)
  }

  write(name: string, body: WriteBody): Promise<string[]> {
    return new Promise((resolve, reject) => {
      if (this.#stop.signal.aborted) throw new BrineError('unavailable', 'the master is stopping')
      // A full Redis lets a script go on only if its first write makes room.
      if (name === 'prune') this.#waiting.unshift({ name, body, resolve, reject })
      else this.#waiting.push({ name, body, resolve, reject })
      this.#wake()
    })
  }

  /** Keeps trying to get a batch through, if need be an empty one: that learns the primary, and ends what was in doubt. */
  settle(): void {
    this.#unsettled = true
    this.#wake()
  }

  async close(): Promise<void> {
    this.#stop.abort()
    await this.#draining
  }

  #wake(): void {
    this.#draining ??= Promise.resolve().then(() => this.#drain())
  }

  async #drain(): Promise<void> {
    const { signal } = this.#stop
    while (this.#waiting.length > 0 || (this.#unsettled && !signal.aborted)) {
      const batch = this.#nextBatch()
      this.#unsettled = false
      try {
        const results = await this.#sendWithRetries(batch)
        this.#heard = batch.number
        // Lua writes an empty list as an empty object.
        for (const [at, write] of batch.writes.entries()) write.resolve(Object.values(results[at] ?? []))
      } catch (error) {
        const fault = error instanceof BrineError ? error : await this.setup.explain(error)
        for (const write of batch.writes)
          write.reject(batch.inDoubt && fault === error ? new OutcomeUnknown(fault) : fault)
        this.#unsettled = fault.code === 'unavailable'
        if (this.#waiting.length === 0) await pause(SETTLE_MS, signal)
      }
    }
    this.#draining = undefined
  }

  #nextBatch(): Batch {
    const blobs: Buffer[] = []
    const encoded: string[] = []
    let bytes = 0
    const attach = ({ buffer, byteOffset, length }: Uint8Array): number => {
      bytes += length
      return blobs.push(Buffer.from(buffer, byteOffset, length))
    }
    for (const { name, body } of this.#waiting) {
      const json = toJson({ name, body: body(attach) })
      bytes += json.length
      encoded.push(json)
      if (encoded.length === MAX_BATCH.writes || bytes > MAX_BATCH.bytes) break
    }
    const writes = this.#waiting.splice(0, encoded.length)
    return { number: ++this.#lastNumber, writes, json: `[${encoded.join(',')}]`, blobs, inDoubt: false }
  }

  /** Retries through a failover. Once trouble has lasted `redis_timeout`, each batch gets one try, so that callers hear at once. */
  async #sendWithRetries(batch: Batch): Promise<string[][]> {
    const { connection, settings } = this.setup
    this.#failingSince ??= performance.now()
    const deadline = this.#failingSince + settings.timeoutMs
    for (;;) {
      try {
        const results = await connection.run((redis) => this.#send(redis, batch), deadline)
        this.#failingSince = undefined
        return results
      } catch (error) {
        const mayPass = error instanceof NotDurable || (error instanceof RedisUnreachable && error.interrupted)
        if (!mayPass || performance.now() >= deadline || this.#stop.signal.aborted) throw error
        await pause(RETRY_MS)
      }
    }
  }

  async #send(redis: Redis, batch: Batch): Promise<string[][]> {
    const { settings, stamp, onNewPrimary } = this.setup
    const terms = { receipt: this.#receipt, number: batch.number, heard: this.#heard, now: clock.now() }
    const wasInDoubt = batch.inDoubt
    batch.inDoubt = true
    const [primary, results, inStep] = (await SCRIPT.run(redis, [
      ...[stamp, toJson({ ...terms, minReplicas: settings.minReplicas, maxLag: maxLagOf(settings) }), batch.json],
      ...batch.blobs,
    ]).catch((error: unknown) => {
      if (!isReply(error)) throw error
      batch.inDoubt = wasInDoubt
      const [code, count] = error.message.split(' ')
      throw code === TOO_FEW_REPLICAS ? tooFewReplicas(settings, Number(count)) : error
    })) as [Buffer, Buffer, number]
    if (this.#answeredBy !== String(primary)) this.#durability.startOver()
    this.#answeredBy = String(primary)
    await this.#durability.confirm(redis, inStep)
    if (this.primary !== '' && this.primary !== String(primary)) onNewPrimary?.()
    this.primary = String(primary)
    return JSON.parse(String(results))
  }
}
