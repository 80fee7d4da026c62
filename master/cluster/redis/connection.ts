import { Redis, type RedisOptions, ReplyError } from 'ioredis'
import { Notifier } from '../../../shared/base/async/wait.ts'
import { BrineError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { type Logger, silentLogger } from '../../../shared/system/log/logger.ts'
import { nodeOptions, primaryOptions, sentinelOptions, shouldEvict } from './client-options.ts'
import { type Address, type ClusterSettings, showAddress, showStore } from './settings.ts'

/** Replies that pass once Redis has recovered, or someone has made room. */
const BUSY = /(?:^| -)(LOADING|BUSY|NOREPLICAS|OOM|MISCONF|TRYAGAIN)\b/
const BAD_LOGIN = /^(WRONGPASS|NOAUTH|NOPERM)\b/

/** Redis gave no answer, so a write that was sent may or may not have been applied. */
export class RedisUnreachable extends BrineError {
  override name = 'RedisUnreachable'

  constructor(
    message: string,
    /** Whether the link broke under this very request. Otherwise there was none, and nothing was sent. */
    readonly interrupted = false,
  ) {
    super('unavailable', message)
  }
}

export interface ConnectionSetup {
  /** Shows in CLIENT LIST and in the log. */
  readonly name: string
  /** Each outage is logged here once, and so is its end. */
  readonly log?: Logger
  /** For a connection that blocks, as in XREAD: the longest that it does so at a time. */
  readonly blocksForMs?: number
}

/** A connection that follows the primary. It connects at once, and again whenever the link breaks, until it is closed. */
export class RedisConnection {
  /** For listening to events. Commands go through `run`. */
  readonly client: Redis
  readonly #changed = new Notifier()
  readonly #heartbeat: NodeJS.Timeout
  #downSince: number | undefined = performance.now()
  #cause: Error | undefined
  #closed = false

  constructor(
    private readonly settings: ClusterSettings,
    { name, log = silentLogger, blocksForMs = 0 }: ConnectionSetup,
  ) {
    const socketTimeout = settings.timeoutMs + blocksForMs
    this.client = new Redis({ ...primaryOptions(settings), socketTimeout, connectionName: `brine-${name}` })
    let reported = false
    this.client.on('error', (error: Error) => {
      this.#cause = error
    })
    this.client.on('close', () => {
      if (this.#downSince !== undefined || this.#closed) return
      this.#downSince = performance.now()
      log.warning(`the ${name} connection to ${showStore(settings)} broke: ${this.#reason()}`)
      reported = true
    })
    // The client gives up for good if it is interrupted while it asks the Sentinels.
    this.client.on('end', () => {
      if (!this.#closed) this.client.connect().catch(() => {})
    })
    this.client.on('ready', () => {
      this.#downSince = undefined
      this.#cause = undefined
      if (reported) log.warning(`the ${name} connection to Redis is back, to ${this.peer}`)
      this.#changed.notify()
    })
    // Silence shows only while an answer is due, and a connection that merely listens asks nothing.
    this.#heartbeat = setInterval(() => void this.client.ping().catch(() => {}), settings.timeoutMs / 3).unref()
  }

  get connected(): boolean {
    return this.client.status === 'ready' && this.client.stream.writable
  }

  /** The address of the node at the other end. */
  get peer(): string {
    const { remoteAddress = '', remotePort = 0 } = this.client.stream ?? {}
    return showAddress({ host: remoteAddress, port: remotePort })
  }

  /**
   * Runs commands once. A short outage is waited out, up to `deadline`; once one has lasted `redis_timeout`, callers
   * are refused at once. Whatever may pass is an `unavailable` error that names the store and the next step.
   */
  async run<T>(work: (redis: Redis) => Promise<T>, deadline = Number.POSITIVE_INFINITY): Promise<T> {
    if (!this.connected) await this.#whenConnected(deadline)
    try {
      return await work(this.client)
    } catch (error) {
      throw this.#explain(error)
    }
  }

  /** Throws the connection away and connects again. */
  reconnect(): void {
    if (this.connected) this.client.disconnect(true)
  }

  close(): void {
    clearInterval(this.#heartbeat)
    this.#closed = true
    this.client.disconnect()
    this.#changed.notify()
  }

  async #whenConnected(deadline: number): Promise<void> {
    const limit = Math.min(deadline, (this.#downSince ?? performance.now()) + this.settings.timeoutMs)
    while (!this.connected) {
      if (performance.now() >= limit || this.#closed) throw this.#unreachable(false)
      await this.#changed.wait(limit - performance.now())
    }
  }

  #explain(error: unknown): unknown {
    if (isReply(error)) {
      if (shouldEvict(error)) return this.#unreachable(true, error.message)
      if (!BUSY.test(error.message)) return error
      const refusal = error.message.replace(/^ERR .*? -(?=[A-Z])| script: .*/gs, '').replace(/\.$/, '')
      return new BrineError('unavailable', `${showStore(this.settings)} refuses: ${refusal}. ${NEXT_STEP}`)
    }
    return error instanceof BrineError || this.connected ? error : this.#unreachable(true)
  }

  #unreachable(interrupted: boolean, reason = this.#reason()): RedisUnreachable {
    const step = BAD_LOGIN.test(reason) ? "Check the password in 'redis_url' or 'redis_password'" : NEXT_STEP
    return new RedisUnreachable(
      `${showStore(this.settings)} is unreachable: ${reason.replace(/\.$/, '')}. ${step}`,
      interrupted,
    )
  }

  #reason(): string {
    if (this.#cause !== undefined) return describeCause(this.#cause)
    return /^connect/.test(this.client.status) ? 'it does not answer' : 'the connection was closed'
  }
}

export const NEXT_STEP = 'Next: brine-run cluster.status'

/** Asks one Redis node, whatever its role, over a connection of its own. It tries once, and ends within `timeoutMs` of silence. */
export function askNode<T>(
  settings: ClusterSettings,
  address: Address,
  work: (redis: Redis) => Promise<T>,
): Promise<T> {
  return askOnce(
    { ...nodeOptions(settings, address), enableReadyCheck: false },
    `Redis at ${showAddress(address)}`,
    work,
  )
}

export function askSentinel<T>(
  settings: ClusterSettings,
  address: Address,
  work: (sentinel: Redis) => Promise<T>,
): Promise<T> {
  return askOnce(sentinelOptions(settings, address), `the Sentinel at ${showAddress(address)}`, work)
}

async function askOnce<T>(options: RedisOptions, subject: string, work: (redis: Redis) => Promise<T>): Promise<T> {
  const client = new Redis({ ...options, lazyConnect: true })
  let cause: unknown
  client.on('error', (error) => {
    cause ??= error
  })
  try {
    await client.connect()
    return await work(client)
  } catch (error) {
    if (error instanceof BrineError || client.status === 'ready') throw error
    throw new RedisUnreachable(`${subject} is unreachable: ${describeCause(cause ?? error)}`)
  } finally {
    client.disconnect()
  }
}

/** The fields of an INFO reply. */
export function parseInfo(text: string): Map<string, string> {
  return new Map(Array.from(text.matchAll(/^([^#:\r\n]+):(.*)$/gm), ([, name = '', value = '']) => [name, value]))
}

export function isReply(error: unknown): error is Error {
  return error instanceof ReplyError
}

function describeCause(error: unknown): string {
  // A name with several addresses fails with one error for each, and no message of its own.
  const message = messageOf(error instanceof AggregateError ? error.errors[0] : error)
  if (/^Socket timeout|ETIMEDOUT/.test(message)) return 'it does not answer'
  if (!message.startsWith('All sentinels are unreachable')) return message
  if (/WRONGPASS|NOAUTH/.test(message)) return "the Sentinels refuse the login in 'redis_sentinel_password'"
  // The client keeps to itself why a Sentinel could not be reached.
  return message.includes('No such master')
    ? "no Sentinel knows the name in 'redis_primary_name'"
    : 'no Sentinel answers'
}
