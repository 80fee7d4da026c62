import { Subscriber } from 'zeromq'
import { coalesce } from '../../shared/async/coalesce.ts'
import { unseal } from '../../shared/crypto/keys.ts'
import { messageOf } from '../../shared/errors/brine-error.ts'
import type { Logger } from '../../shared/log/logger.ts'
import { unpack } from '../../shared/protocol/frames.ts'
import { CHUNK_BYTES } from '../../shared/protocol/limits.ts'
import type { Answer, JobOrder, Publication } from '../../shared/protocol/messages.ts'
import type { MinionOptions } from '../config/minion-config.ts'
import type { SessionUser } from './link.ts'
import type { Session } from './sign-in.ts'
import { unlessBusy } from './unless-busy.ts'

export interface SubscriptionSetup {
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
  #ended = false
  /** The latest number seen on the bus. */
  #heard = 0
  /** Every publication up to this number has been dealt with; negative until the master has said what is owed. */
  #settled = -1
  #publishedAtLastHeartbeat = 0
  readonly #catchUp = coalesce(() => this.#askWhatIsOwed().catch((error: unknown) => this.#putOff(error)))

  constructor(private readonly setup: SubscriptionSetup) {
    this.#subscribe()
    void this.#catchUp()
  }

  heartbeat(published: number): void {
    // What was published a whole heartbeat ago is not merely on its way.
    if (this.#heard < this.#publishedAtLastHeartbeat) this.#subscribe()
    this.#publishedAtLastHeartbeat = published
    if (this.#settled < published) void this.#catchUp()
  }

  end(): void {
    this.#ended = true
    this.#socket?.close()
  }

  #subscribe(): void {
    const { session, options } = this.setup
    const heartbeatMs = Math.ceil(options.heartbeat_interval * 1000)
    this.#socket?.close()
    this.#socket = new Subscriber({
      ipv6: session.connection.endpoints.ipv6,
      linger: 0,
      maxMessageSize: CHUNK_BYTES,
      reconnectInterval: Math.ceil(options.recon_default),
      reconnectMaxInterval: Math.ceil(options.recon_max),
      // Keeps firewalls from dropping a flow that may otherwise be silent for hours.
      heartbeatInterval: heartbeatMs,
      heartbeatTimeout: 2 * heartbeatMs,
    })
    this.#socket.subscribe(Buffer.from(session.topic))
    this.#socket.connect(session.connection.endpoints.bus)
    this.#listen(this.#socket).catch((error: unknown) => this.#putOff(error))
  }

  async #listen(socket: Subscriber): Promise<void> {
    for await (const [, sealed] of socket) {
      const opened = sealed && unseal(sealed, this.setup.session.busKey)
      if (opened !== undefined) this.#take(unpack(opened) as Publication)
    }
  }

  #take({ number, job }: Publication): void {
    this.#heard = Math.max(this.#heard, number)
    if (number <= this.#settled) return
    if (job !== undefined && number === this.#settled + 1) {
      this.#settled = number
      this.setup.onJob(job)
    } else void this.#catchUp()
  }

  async #askWhatIsOwed(): Promise<void> {
    const { session, options, grains, onJob } = this.setup
    const { connection } = session
    const timeoutMs = options.request_channel_timeout * 1000
    if (this.#settled < 0) await unlessBusy(() => connection.request('grains', { grains: grains() }, timeoutMs))
    const pageAfter = (after: string): Promise<Answer<'owed'>> =>
      unlessBusy(() => connection.request('owed', { after }, timeoutMs))
    const first = await pageAfter('')
    for (let page = first; !this.#ended; page = await pageAfter(page.jobs.at(-1)?.jid ?? '')) {
      for (const job of page.jobs) onJob(job)
      if (!page.more) break
    }
    this.#settled = Math.max(this.#settled, first.published)
  }

  /** The gap is still there at the next heartbeat, which asks again. */
  #putOff(error: unknown): void {
    if (this.setup.session.connection.closedBy === undefined)
      this.setup.log.warning(`cannot fetch jobs: ${messageOf(error)}`)
  }
}
