import { randomBytes, randomInt } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { Backoff } from '../../shared/async/backoff.ts'
import { Bell, pause } from '../../shared/async/bell.ts'
import { describeError, messageOf } from '../../shared/errors/brine-error.ts'
import type { Answer, Body, RequestType } from '../../shared/protocol/messages.ts'
import { type MasterAddress, masterAddresses, resolveMaster } from './address.ts'
import type { Channel, RequestOptions } from './channel.ts'
import { LinkError, shouldEvict } from './link-error.ts'
import { type Applicant, type Session, signIn } from './sign-in.ts'
import { unlessBusy } from './unless-busy.ts'

/** What a daemon does with a session while it lasts. */
export interface SessionUser {
  /** After each heartbeat, with the number of the master's latest publication. */
  heartbeat(published: number): void
  end(): void
}

export interface LinkSetup extends Omit<Applicant, 'instance'> {
  onSession?(session: Session): SessionUser
}

/** Keeps one signed-in connection to a master, for all callers, and replaces it whenever it is evicted. */
export class Link implements Channel {
  readonly #applicant: Applicant
  readonly #addresses: readonly MasterAddress[]
  readonly #backoff: Backoff
  readonly #stop = new AbortController()
  /** Rings when a session begins. */
  readonly #connected = new Bell()
  /** The problems of this outage that have been logged. */
  readonly #noted = new Set<string>()
  #session: Session | undefined
  /** What the master last asked for, which grows with its fleet. */
  #spreadMs = 0
  #lastProblem = 'not connected to a master yet'
  /** Counts on from a random start, so that minions spread over a list of masters. */
  #turn = randomInt(2 ** 20)

  constructor(private readonly setup: LinkSetup) {
    const { recon_default, recon_max, recon_randomize } = setup.options
    this.#applicant = { ...setup, instance: randomBytes(12).toString('base64url') }
    this.#addresses = masterAddresses(setup.options)
    this.#backoff = new Backoff(recon_default, recon_max, recon_randomize)
    setMaxListeners(0, this.#stop.signal)
  }

  /** Connects in the background, for as long as it takes. */
  start(): this {
    void this.#maintain()
    return this
  }

  /** Like `start`, but fails if no master takes us at the first try. */
  async startNow(): Promise<Session> {
    for (let left = this.#addresses.length; ; left--) {
      try {
        const session = await this.#dial()
        void this.#maintain(session)
        return session
      } catch (error) {
        if (left === 1) throw error
      }
    }
  }

  async request<T extends RequestType>(
    type: T,
    body: Body<T>,
    { persist, signal }: RequestOptions = {},
  ): Promise<Answer<T>> {
    const { request_channel_timeout, request_channel_tries } = this.setup.options
    const timeoutMs = request_channel_timeout * 1000
    const attempt = async (): Promise<Answer<T>> =>
      (await this.#live(timeoutMs, signal)).connection.request(type, body, timeoutMs, signal)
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
    this.#connected.ring()
    await this.#session?.connection.leave()
  }

  async #live(timeoutMs: number, signal?: AbortSignal): Promise<Session> {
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
    for (let ready = first; !signal.aborted; ready = undefined) {
      let established = false
      try {
        const session = ready ?? (await this.#dial())
        established = true
        await this.#serve(session)
      } catch (error) {
        if (signal.aborted) return
        this.#note(error)
        await pause(this.#delayAfter(error, established), signal)
      }
    }
  }

  async #dial(): Promise<Session> {
    const count = this.#addresses.length
    const address = this.#addresses[this.#turn % count] as MasterAddress
    try {
      const endpoints = await resolveMaster(address, Math.floor(this.#turn / count), this.setup.options.ipv6)
      return await signIn(this.#applicant, endpoints, this.#stop.signal)
    } catch (error) {
      this.#turn++
      throw error
    }
  }

  /** Returns when the session is due for renewal. It goes on serving requests until its successor is signed in. */
  async #serve(session: Session): Promise<void> {
    const { connection } = session
    const { signal } = this.#stop
    if (signal.aborted) return connection.leave()
    this.#session?.connection.retire()
    this.#session = session
    this.#lastProblem = 'the connection to the master was lost'
    this.#noted.clear()
    this.setup.log.info(`signed in to the master at ${connection.endpoints.name}`)
    const user = this.setup.onSession?.(session)
    this.#connected.ring()
    try {
      const intervalMs = this.setup.options.heartbeat_interval * 1000
      for (;;) {
        await connection.rest(intervalMs, signal)
        // One interval of waiting and two of silence make three.
        const beat = await unlessBusy(() => connection.request('heartbeat', {}, 2 * intervalMs, signal), signal)
        this.#backoff.reset()
        this.#spreadMs = beat.spreadMs
        if (beat.renew) return
        user?.heartbeat(beat.published)
      }
    } finally {
      user?.end()
    }
  }

  #delayAfter(error: unknown, established: boolean): number {
    const delay = this.#backoff.next()
    if (!established) return delay
    if (error instanceof LinkError && error.fault === 'deadline') {
      this.#turn++
      return delay
    }
    // The whole fleet sees a master stop in the same instant, whereas deadlines fall apart by themselves.
    return Math.max(delay, Math.random() * Math.max(this.setup.options.random_reauth_delay * 1000, this.#spreadMs))
  }

  /** An outage is logged once for each master, not at every attempt. */
  #note(error: unknown): void {
    const problem = messageOf(error)
    if (this.#noted.has(problem)) this.setup.log.debug(problem)
    else this.setup.log.warning(describeError(error))
    this.#noted.add(problem)
    this.#lastProblem = problem
  }
}
