import { FaultLog } from '../../../shared/system/log/fault-log.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import { RedisConnection } from '../redis/connection.ts'
import { redisKey } from '../redis/keys.ts'
import { requireReplicas } from '../redis/replicas.ts'
import { SealedMessages } from '../redis/seal.ts'
import type { ClusterSettings } from '../redis/settings.ts'

/** Names the stream's key, its seal and its connections. Masters of other releases share the first two, so it is fixed. */
const STREAM_NAME = 'news'

export const STREAM_KEY = redisKey(STREAM_NAME)

const BLOCK_MS = 1000
const ENTRIES_PER_READ = 64
const REPLICA_CHECK_MS = 1000
/** A master that falls further behind than either of these reads the store again instead. */
const KEPT_MS = 120_000
const KEPT_BYTES_PER_MASTER = 32 * 2 ** 20

/** One entry of the stream. One without items is a heartbeat. */
export interface PeerBatch {
  readonly from: string
  /** Counts the sender's batches. */
  readonly serial: number
  /** How many items the sender sent before these, so that a loss or a repeat shows. */
  readonly offset: number
  readonly items: readonly Uint8Array[]
  /** The sender is stopping. */
  readonly last: boolean
}

/** The Redis stream that all masters append to and read. It is sealed, since jobs' arguments and events pass through it. */
export class PeerStream {
  readonly #writer: RedisConnection
  readonly #reader: RedisConnection
  readonly #faults: FaultLog
  readonly #batches: SealedMessages<PeerBatch>
  /** This master's entries that are still kept, oldest first. */
  readonly #written: { readonly id: string; readonly bytes: number; readonly at: number }[] = []
  #writtenBytes = 0
  #keptFrom = '0'
  #cursor = '0-0'
  #replicasSeenAt = Number.NEGATIVE_INFINITY
  #reconnected = false

  static async open(settings: ClusterSettings, log: Logger): Promise<PeerStream> {
    const stream = new PeerStream(settings, log)
    try {
      stream.#cursor = await stream.#newestId()
    } catch (error) {
      stream.close()
      throw error
    }
    stream.#reader.client.on('close', () => {
      stream.#reconnected = true
    })
    return stream
  }

  private constructor(
    private readonly settings: ClusterSettings,
    log: Logger,
  ) {
    this.#faults = new FaultLog(log)
    this.#writer = new RedisConnection(settings, { name: `${STREAM_NAME}-writer` })
    this.#reader = new RedisConnection(settings, { name: STREAM_NAME, log, blocksForMs: BLOCK_MS })
    this.#batches = new SealedMessages(settings, STREAM_NAME)
  }

  async append(batch: PeerBatch): Promise<void> {
    await this.#checkReplicas()
    const sealed = this.#batches.seal(batch)
    const id = await this.#writer.run((redis) => redis.xadd(STREAM_KEY, 'MINID', '~', this.#keptFrom, '*', 'b', sealed))
    const at = performance.now()
    this.#written.push({ id: String(id), bytes: sealed.length, at })
    this.#writtenBytes += sealed.length
    for (let [oldest] = this.#written; oldest !== undefined; [oldest] = this.#written) {
      if (this.#writtenBytes <= KEPT_BYTES_PER_MASTER && at - oldest.at < KEPT_MS) break
      this.#written.shift()
      this.#writtenBytes -= oldest.bytes
      this.#keptFrom = oldest.id
    }
  }

  /** Waits a moment for what comes next. `reconnected` means that the node may now be another, which has less. */
  async read(): Promise<PeerBatch[] | 'reconnected'> {
    if (this.#reconnected) {
      // A new primary whose clock is behind gives out ids that the cursor has already passed.
      const newest = await this.#newestId()
      if (isBefore(newest, this.#cursor)) this.#cursor = newest
      this.#reconnected = false
      return 'reconnected'
    }
    const reply = await this.#reader.run((redis) =>
      redis.xreadBuffer('COUNT', ENTRIES_PER_READ, 'BLOCK', BLOCK_MS, 'STREAMS', STREAM_KEY, this.#cursor),
    )
    const entries = reply?.[0]?.[1] ?? []
    this.#cursor = entries.at(-1)?.[0].toString() ?? this.#cursor
    return entries.flatMap(([, [, sealed]]) => this.#unseal(sealed) ?? [])
  }

  close(): void {
    this.#writer.close()
    this.#reader.close()
  }

  /** Beside a primary that has been replaced, a master would read only its own messages, and take itself for the last of the cluster. */
  async #checkReplicas(): Promise<void> {
    if (performance.now() - this.#replicasSeenAt < REPLICA_CHECK_MS) return
    await this.#writer.run((redis) => requireReplicas(redis, this.settings))
    this.#replicasSeenAt = performance.now()
  }

  async #newestId(): Promise<string> {
    const [newest] = await this.#reader.run((redis) => redis.xrevrangeBuffer(STREAM_KEY, '+', '-', 'COUNT', 1))
    return newest?.[0].toString() ?? '0-0'
  }

  #unseal(sealed: Uint8Array = new Uint8Array()): PeerBatch | undefined {
    const batch = this.#batches.open(sealed)
    if (batch === undefined)
      this.#faults.report(`${STREAM_KEY} has an entry that the cluster secret does not open; ignoring it`)
    return batch
  }
}

function isBefore(id: string, other: string): boolean {
  return id.localeCompare(other, 'en', { numeric: true }) < 0
}
