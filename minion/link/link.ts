import { randomBytes, randomInt } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { Backoff } from '../../shared/base/async/backoff.ts'
import { Notifier, pause } from '../../shared/base/async/wait.ts'
import { describeError, messageOf } from '../../shared/base/errors/brine-error.ts'
import { type MasterAddress, masterAddresses } from '../../shared/config/master-addresses.ts'
import type { Answer, Body, RequestType } from '../../shared/protocol/messages.ts'
import { FaultLog } from '../../shared/system/log/fault-log.ts'
import type { Logger } from '../../shared/system/log/logger.ts'
import type { MinionConfig } from '../config/minion-config.ts'
import { resolveMaster } from './address.ts'
import type { Channel, RequestOptions } from './channel.ts'
import { loadCredentials } from './credentials.ts'
import { LinkError, shouldEvict } from './link-error.ts'
import { unlessBusy } from './retry.ts'
import { type Session, type SignInSetup, signIn } from './sign-in.ts'

/** What a daemon does with a session while it lasts. */
export interface SessionUser {
  heartbeat(answer: Answer<'heartbeat'>): void
  end(): void
}

export interface LinkSetup extends Omit<SignInSetup, 'instance'> {
  onSession?(session: Session): SessionUser
}

/** Keeps one signed-in connection to a master, for all callers, and replaces it whenever it is evicted. */
export class Link implements Channel {
  readonly #signInSetup: SignInSetup
  readonly #addresses: readonly MasterAddress[]
  readonly #backoff: Backoff
  readonly #stop = new AbortController()
  /** Rings when a session begins. */
  readonly #connected = new Notifier()
  readonly #faults: FaultLog
  #session: Session | undefined
  /** What the master last asked for, which grows with its fleet. */
  #spreadMs = 0
  #lastProblem = 'not connected to a master yet'
  /** Counts on from a random start, so that minions spread over the addresses of a name. */
  #turn = randomInt(2 ** 20)

  constructor(private readonly setup: LinkSetup) {
    const { recon_default, recon_max, recon_randomize } = setup.options
    this.#signInSetup = { ...setup, instance: randomBytes(12).toString('base64url') }
    this.#addresses = shuffled(masterAddresses(setup.options))
    this.#backoff = new Backoff(recon_default, recon_max, recon_randomize)
    this.#faults = new FaultLog(setup.log, 'warning')
    setMaxListeners(0, this.#stop.signal)
  }

  /** Connects in the background, for as long as it takes. */
  start(): this {
    void this.#maintain()
    return this
  }

  /** Like `start`, but fails if no master takes us at the first try. */
  async startNow(): Promise<Session> {
    const session = await this.#dialAny(() => {})
    void this.#maintain(session)
    return session
  }

  async request<T extends RequestType>(
    type: T,
    body: Body<T>,
    { persist, signal }: RequestOptions = {},
  ): Promise<Answer<T>> {
    const { request_channel_timeout, request_channel_tries } = this.setup.options
    const timeoutMs = request_channel_timeout * 1000
    const attempt = async (): Promise<Answer<T>> =>
      (await this.#waitForSession(timeoutMs, signal)).connection.request(type, body, timeoutMs, signal)
    // A failed attempt evicts the connection, so the next waits for the redial, which backs off.
    for (let tries = 1; ; tries++) {
      try {
        return await unlessBusy(attempt, signal)
      } catch (error) {
        if (!shouldEvict(error) || (!persist && tries >= request_channel_tries)) throw error
      }
    }
  }

  async close(): Promise<void> {
    this.#stop.abort()
    this.#connected.notify()
    await this.#session?.connection.leave()
  }

  async #waitForSession(timeoutMs: number, signal?: AbortSignal): Promise<Session> {
    const deadline = performance.now() + timeoutMs
    for (;;) {
      if (this.#stop.signal.aborted || signal?.aborted) throw new LinkError('cancelled', 'the request was cancelled')
      if (this.#session !== undefined && this.#session.connection.closedBy === undefined) return this.#session
      if (performance.now() >= deadline) throw new LinkError('deadline', this.#lastProblem)
      await this.#connected.wait(deadline - performance.now(), signal)
    }
  }

  async #maintain(first?: Session): Promise<void> {
    const { signal } = this.#stop
    for (let ready = first; !signal.aborted; ) {
      let session = ready
      ready = undefined
      try {
        session ??= await this.#dialAny((error) => this.#note(error))
        ready = await this.#serve(session)
      } catch (error) {
        if (signal.aborted) return
        this.#note(error)
        await pause(this.#delayAfter(error, session !== undefined), signal)
      }
    }
  }

  /** Tries each master once, and throws what the last one does. */
  async #dialAny(onFailure: (error: unknown) => void): Promise<Session> {
    for (let left = this.#addresses.length; ; left--) {
      try {
        return await this.#dial()
      } catch (error) {
        if (left === 1 || this.#stop.signal.aborted) throw error
        onFailure(error)
      }
    }
  }

  async #dial(): Promise<Session> {
    const count = this.#addresses.length
    const address = this.#addresses[this.#turn % count] as MasterAddress
    try {
      const endpoints = await resolveMaster(address, Math.floor(this.#turn / count), this.setup.options.ipv6)
      return await signIn(this.#signInSetup, endpoints, this.#stop.signal)
    } catch (error) {
      this.#turn++
      throw error
    }
  }

  /**
   * Returns when the session is due for renewal, or with the one that another master has given in its place. It goes on
   * serving requests until its successor is signed in.
   */
  async #serve(session: Session): Promise<Session | undefined> {
    const { connection } = session
    const { signal } = this.#stop
    if (signal.aborted) return connection.leave().then(() => undefined)
    this.#session?.connection.retire()
    this.#session = session
    this.#lastProblem = 'the connection to the master was lost'
    this.#faults.clear()
    this.setup.log.info(`signed in to the master at ${connection.endpoints.name}`)
    const user = this.setup.onSession?.(session)
    this.#connected.notify()
    try {
      const intervalMs = this.setup.options.heartbeat_interval * 1000
      const moves = { backoff: new Backoff(intervalMs, 6 * intervalMs), dueAt: 0 }
      for (;;) {
        await connection.rest(intervalMs, signal)
        // One interval of waiting and two of silence make three.
        const beat = await unlessBusy(() => connection.request('heartbeat', {}, 2 * intervalMs, signal), signal)
        this.#backoff.reset()
        this.#spreadMs = beat.spreadMs
        if (beat.renew) return undefined
        user?.heartbeat(beat)
        if (!beat.move || performance.now() < moves.dueAt) continue
        const successor = await this.#dialElsewhere()
        if (successor !== undefined) return successor
        moves.dueAt = performance.now() + moves.backoff.next()
      }
    } finally {
      user?.end()
    }
  }

  async #dialElsewhere(): Promise<Session | undefined> {
    const note = (error: unknown): undefined => {
      this.setup.log.debug(`cannot move: ${messageOf(error)}`)
    }
    this.#turn++
    return this.#dialAny(note).catch(note)
  }

  #delayAfter(error: unknown, established: boolean): number {
    const delay = this.#backoff.next()
    if (!established) return delay
    const fault = error instanceof LinkError ? error.fault : undefined
    const hasChoice = this.#addresses.length > 1
    if (fault === 'deadline' || (fault === 'closed' && hasChoice)) this.#turn++
    // Three heartbeats have been spent on this master already.
    if (fault === 'deadline') return hasChoice ? 0 : delay
    // The whole fleet sees a master stop in the same instant, whereas deadlines fall apart by themselves.
    return Math.max(delay, Math.random() * Math.max(this.setup.options.random_reauth_delay * 1000, this.#spreadMs))
  }

  /** An outage is logged once for each master, not at every attempt. */
  #note(error: unknown): void {
    const problem = messageOf(error)
    if (!this.#faults.report(problem, describeError(error))) this.setup.log.debug(problem)
    this.#lastProblem = problem
  }
}

/** Each minion has its own order, so that those of a master that dies spread over all the others. */
function shuffled<T>(items: readonly T[]): T[] {
  return items
    .map((item) => ({ item, rank: Math.random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item)
}

/** A link that only makes requests, beside the daemon's. It is not started yet. */
export async function clientLink({ id, options }: MinionConfig, log: Logger): Promise<Link> {
  return new Link({ id, role: 'client', options, log, credentials: await loadCredentials(options.pki_dir) })
}
