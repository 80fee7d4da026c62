import { BrineError, describeError, hasCode, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { type Logger, silentLogger } from '../../../shared/system/log/logger.ts'
import type { Store, StoreOptions } from '../../core/store.ts'
import { isReply, parseInfo, RedisConnection, RedisUnreachable } from '../redis/connection.ts'
import { type ClusterSettings, showStore } from '../redis/settings.ts'
import { admit, type PreviousStore } from './admission.ts'
import { Codec } from './codec.ts'
import { checkMembership, type Header, stampOf } from './header.ts'
import { upgradeHighstates } from './highstates.ts'
import { READS } from './lua/reads.ts'
import { type Ask, reads } from './reads.ts'
import { isFenced, Script, toJson } from './script.ts'
import { checkServer } from './server-checks.ts'
import { Writer } from './writer.ts'
import { writes } from './writes.ts'

const READ_SCRIPT = new Script(READS)

/** The name of the connection that every open store has, by which a migration sees that masters are running. */
export const WRITER_NAME = 'store'

export interface RedisStoreSetup extends StoreOptions {
  readonly log?: Logger
  /** What this machine remembers of the store that it used before. */
  readonly previous?: PreviousStore
  /** The cap on the history, to compare with Redis's own. */
  readonly keptBytes?: number
}

/** The store of a cluster. A master that may not join it has changed nothing when it is refused. */
export async function openRedisStore(settings: ClusterSettings, setup: RedisStoreSetup = {}): Promise<Store> {
  const { log = silentLogger, previous, keptBytes } = setup
  const reading = new RedisConnection(settings, { name: 'reads' })
  const writing = new RedisConnection(settings, { name: WRITER_NAME, log })
  const check = async (): Promise<void> => {
    for (const warning of await writing.run((redis) => checkServer(redis, settings, keptBytes))) log.warning(warning)
  }
  try {
    await check()
    const header = await writing.run((redis) => admit(redis, settings, previous))
    // The node that a failover promotes may be set up differently. Stopping then would only make things worse.
    writing.client.on('ready', () => void check().catch((error: unknown) => log.error(describeError(error))))
    return await new RedisStore(settings, header, reading, writing).open(setup)
  } catch (error) {
    reading.close()
    writing.close()
    throw isReply(error) ? new BrineError('failed', `${showStore(settings)} cannot be used: ${error.message}`) : error
  }
}

class RedisStore {
  readonly #writer: Writer
  readonly #stamp: string
  readonly #failed: Promise<never>
  #announceFailure: (error: BrineError) => void = () => {}

  constructor(
    private readonly settings: ClusterSettings,
    private readonly header: Header,
    private readonly reading: RedisConnection,
    private readonly writing: RedisConnection,
  ) {
    this.#stamp = stampOf(header)
    this.#failed = new Promise((_resolve, reject) => {
      this.#announceFailure = reject
    })
    // Every caller is told too, so nobody is obliged to listen here.
    this.#failed.catch(() => {})
    this.#writer = new Writer({
      settings,
      connection: writing,
      stamp: this.#stamp,
      explain: (error) => this.#explain(error),
      // A former primary goes on answering reads, with what it last heard.
      onNewPrimary: () => reading.reconnect(),
    })
    writing.client.on('ready', () => this.#writer.settle())
  }

  async open(options: StoreOptions): Promise<Store> {
    const { secretKey, epoch } = this.header
    const codec = new Codec(secretKey)
    this.#writer.primary =
      parseInfo(await this.writing.run((redis) => redis.info('replication'))).get('master_replid') ?? ''
    await this.#upgrade(codec)
    const written = writes(this.#writer, codec, options)
    return {
      ...reads(this.#ask, codec),
      ...written,
      prune: (retention) => this.#upgrade(codec).then(() => written.prune(retention)),
      identity: async () => ({ secretKey, epoch }),
      generation: () => `${epoch}-${this.#writer.primary}`,
      failed: this.#failed,
      backup: async (path) => {
        const { backUpCluster } = await import('./transfer.ts')
        await backUpCluster(this.settings, path)
      },
      close: async () => {
        await this.#writer.close()
        this.reading.close()
        this.writing.close()
      },
    }
  }

  /** A store that takes no writes now is still opened, and one that is full must still be pruned. The next prune tries again. */
  async #upgrade(codec: Codec): Promise<void> {
    try {
      await this.reading.run((redis) => upgradeHighstates(redis, this.#writer, codec))
    } catch (error) {
      if (!hasCode(error, 'unavailable')) throw error
    }
  }

  readonly #ask: Ask = async <Reply>(name: string, question: object = {}): Promise<Reply> => {
    const deadline = performance.now() + this.settings.timeoutMs
    const args = [this.#stamp, name, toJson(question)]
    for (;;) {
      try {
        return (await this.reading.run((redis) => READ_SCRIPT.run(redis, args), deadline)) as Reply
      } catch (error) {
        if (error instanceof RedisUnreachable && error.interrupted && performance.now() < deadline) continue
        throw isFenced(error) ? await this.#explain(error) : error
      }
    }
  }

  /** A store that is empty or being filled may yet come back. After any other fault this master must not go on. */
  async #explain(error: unknown): Promise<BrineError> {
    const subject = showStore(this.settings)
    const found = isFenced(error) ? await checkMembership(this.settings, this.reading).catch((cause) => cause) : error
    if (hasCode(found, 'unavailable')) return found
    if (!(found instanceof Error) && stampOf(found) === this.#stamp)
      return new BrineError('unavailable', `${subject} has only just come back; try again`)
    const failure = new BrineError('failed', whyUnusable(found, subject))
    this.#announceFailure(failure)
    return failure
  }
}

/** `found` is an error, or the header that has taken the place of this master's. */
function whyUnusable(found: unknown, subject: string): string {
  if (found instanceof BrineError) return found.message
  if (found instanceof Error) return `${subject} cannot be used: ${messageOf(found)}`
  return `${subject} was replaced while this master ran, as cluster.recover does. Start the master again`
}
