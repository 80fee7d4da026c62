import { Subscriber } from 'zeromq'
import { Backoff } from '../../shared/base/async/backoff.ts'
import { coalesce } from '../../shared/base/async/coalesce.ts'
import { pause } from '../../shared/base/async/wait.ts'
import { messageOf } from '../../shared/base/errors/brine-error.ts'
import { unpack } from '../../shared/protocol/frames.ts'
import { grainsReport } from '../../shared/protocol/grains-report.ts'
import { CHUNK_BYTES } from '../../shared/protocol/limits.ts'
import type { Answer, Body, JobOrder, Publication, RequestType } from '../../shared/protocol/messages.ts'
import { unseal } from '../../shared/system/crypto/keys.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MinionOptions } from '../config/minion-config.ts'
import { watchSocket } from './connection.ts'
import type { SessionUser } from './link.ts'
import { retryUntilDone, unlessBusy } from './retry.ts'
import type { Session } from './sign-in.ts'

interface SubscriptionSetup {
  readonly session: Session
  readonly options: MinionOptions
  readonly log: Logger
  /** This minion's grains, which the master must have before it sends a job. */
  grains(): Uint8Array
  /** May be told of a job more than once. */
  onJob(job: JobOrder): void
}

/** Brings a session's jobs. The bus is only the quick way: whatever it drops shows as a gap in the numbers, and is asked for. */
export class Subscription implements SessionUser {
  #socket: Subscriber | undefined
  /** The latest number seen on the bus. */
  #heard = 0
  /** Every publication up to this number has been dealt with; negative until the master has listed the pending jobs. */
  #settled = -1
  #publishedAtLastHeartbeat = 0
  #generation: string
  readonly #stop = new AbortController()
  readonly #redials: Backoff
  readonly #grainsSent: Promise<unknown>
  readonly #catchUp = coalesce(() => this.#retry('cannot fetch jobs', () => this.#fetchPendingJobs()))

  constructor(private readonly setup: SubscriptionSetup) {
    this.#generation = setup.session.generation
    this.#redials = this.#backoff()
    const sendGrains = (): Promise<unknown> =>
      this.#ask('grains', { grains: grainsReport(setup.grains(), setup.options) })
    // Grains that the master cannot take must not keep jobs away, such as the one that would mend them.
    this.#grainsSent = sendGrains().catch(() => void this.#retry('cannot send the grains', sendGrains))
    void this.#staySubscribed()
    void this.#catchUp()
  }

  heartbeat({ published, generation }: Answer<'heartbeat'>): void {
    // What was published a whole heartbeat ago is not merely on its way.
    if (this.#heard < this.#publishedAtLastHeartbeat) this.#socket?.close()
    this.#publishedAtLastHeartbeat = published
    // After a failover the store may wait again for jobs that it had seen end.
    if (this.#settled < published || generation !== this.#generation) void this.#catchUp()
    this.#generation = generation
  }

  end(): void {
    this.#stop.abort()
    this.#socket?.close()
  }

  /** ZeroMQ could dial again by itself, but at a flat rate wherever a proxy takes the connection and then drops it. */
  async #staySubscribed(): Promise<void> {
    const { signal } = this.#stop
    while (!signal.aborted) {
      await this.#listen().catch((error: unknown) => this.setup.log.warning(`cannot use the bus: ${messageOf(error)}`))
      this.#socket?.close()
      await pause(this.#redials.next(), signal)
    }
  }

  /** Returns when its one connection has ended. */
  async #listen(): Promise<void> {
    const { session, options } = this.setup
    const heartbeatMs = Math.ceil(options.heartbeat_interval * 1000)
    const socket = new Subscriber({
      ipv6: session.connection.endpoints.ipv6,
      linger: 0,
      maxMessageSize: CHUNK_BYTES,
      reconnectInterval: -1,
      // Keeps firewalls from dropping a flow that may otherwise be silent for hours.
      heartbeatInterval: heartbeatMs,
      heartbeatTimeout: 2 * heartbeatMs,
    })
    this.#socket = socket
    const close = (): void => socket.close()
    watchSocket(socket, close).catch(close)
    socket.subscribe(Buffer.from(session.topic))
    socket.connect(session.connection.endpoints.bus)
    for await (const [, sealed] of socket) {
      const opened = sealed && unseal(sealed, session.busKey)
      if (opened !== undefined) this.#take(unpack(opened) as Publication)
    }
  }

  #take({ number, job }: Publication): void {
    this.#redials.reset()
    this.#heard = Math.max(this.#heard, number)
    if (number <= this.#settled) return
    if (job !== undefined && number === this.#settled + 1) {
      this.#settled = number
      this.setup.onJob(job)
    } else void this.#catchUp()
  }

  async #fetchPendingJobs(): Promise<void> {
    await this.#grainsSent
    const pageAfter = (after: string): Promise<Answer<'owed'>> => this.#ask('owed', { after })
    const first = await pageAfter('')
    for (let page = first; !this.#stop.signal.aborted; page = await pageAfter(page.jobs.at(-1)?.jid ?? '')) {
      for (const job of page.jobs) this.setup.onJob(job)
      if (!page.more) break
    }
    this.#settled = Math.max(this.#settled, first.published)
  }

  async #ask<T extends RequestType>(type: T, body: Body<T>): Promise<Answer<T>> {
    const { connection } = this.setup.session
    const { signal } = this.#stop
    const timeoutMs = this.setup.options.request_channel_timeout * 1000
    try {
      return await unlessBusy(() => connection.request(type, body, timeoutMs, signal), signal)
    } finally {
      // The next session starts afresh.
      if (connection.closedBy !== undefined) this.end()
    }
  }

  #retry(warning: string, attempt: () => Promise<unknown>): Promise<unknown> {
    return retryUntilDone(attempt, {
      warning,
      backoff: this.#backoff(),
      log: this.setup.log,
      signal: this.#stop.signal,
    })
  }

  #backoff(): Backoff {
    const { recon_default, recon_max, recon_randomize } = this.setup.options
    return new Backoff(recon_default, recon_max, recon_randomize)
  }
}
