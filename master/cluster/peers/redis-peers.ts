import { randomBytes } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import { Notifier, pause } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { BrineError, describeError, messageOf } from '../../../shared/base/errors/brine-error.ts'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import type { Logger } from '../../../shared/system/log/logger.ts'
import type { Connection } from '../../core/minion-transport.ts'
import type { PeerMessages } from '../../core/peer-messages.ts'
import type { PeerEvents, PeerListener, Peers } from '../../core/peers.ts'
import { NEXT_STEP } from '../redis/connection.ts'
import { type ClusterSettings, showStore } from '../redis/settings.ts'
import { type PeerBatch, PeerStream } from './peer-stream.ts'
import { SendBuffer } from './send-buffer.ts'

const BEAT_MS = 1000
/** Silence is counted in this master's own beats as they come back, so neither its stall nor Redis's is held against a peer. */
const SILENT_BEATS = 6
const BEATS_TO_MEET_ALL = 3
const RECHECK_MS = 2000
const RETRY_MS = 200
const LAST_MESSAGE_MS = 1000

/** The masters of a cluster, which hear each other, and themselves, through one Redis stream. */
export class RedisPeers implements Peers {
  readonly recheckMs = RECHECK_MS
  /** Sorts by age. */
  readonly self = `${Date.now()}-${randomBytes(6).toString('hex')}`
  readonly #listeners = new Map<string, PeerListener<keyof PeerEvents>[]>()
  readonly #buffer = new SendBuffer()
  /** Each live peer, and for how many beats it has been silent. */
  readonly #live = new Map<string, number>()
  /** The number of the next item due from each peer. One that is gone may be back. */
  readonly #due = new LRUCache<string, number>({ max: 1000 })
  /** Listeners that are still reading the store. */
  readonly #readings = new Set<Promise<void>>()
  readonly #toSend = new Notifier()
  readonly #progress = new Notifier()
  readonly #stop = new AbortController()
  #serial = 0
  #echo = { serial: 0, total: 0, at: performance.now() }
  #beats = { count: 0, at: performance.now() }
  #echoWanted = false
  #leaving = false
  #behind = false
  #caughtUpAt = Number.NEGATIVE_INFINITY
  /** Why Redis did not take the latest batch. */
  #fault: unknown
  #sending: Promise<void> | undefined

  static async open(settings: ClusterSettings, log: Logger): Promise<RedisPeers> {
    return new RedisPeers(await PeerStream.open(settings, log), settings, log)
  }

  private constructor(
    private readonly stream: PeerStream,
    private readonly settings: ClusterSettings,
    private readonly log: Logger,
  ) {}

  get outOfTouchMs(): number {
    return Math.max(0, performance.now() - this.#echo.at - BEAT_MS)
  }

  get areAllKnown(): boolean {
    return this.#beats.count >= BEATS_TO_MEET_ALL && this.outOfTouchMs < this.settings.timeoutMs
  }

  get isOldest(): boolean {
    return this.outOfTouchMs < this.settings.timeoutMs && [...this.#live.keys()].every((peer) => this.self < peer)
  }

  send<K extends keyof PeerMessages>(kind: K, message: PeerMessages[K] | (() => PeerMessages[K])): void {
    this.#buffer.add(encodeMessage(kind, typeof message === 'function' ? message() : message))
    this.#toSend.notify()
  }

  invalidate<K extends 'key' | 'grains'>(kind: K, message: PeerMessages[K]): void {
    this.send(kind, message)
    this.#emit<'key' | 'grains'>(kind, message, this.self)
  }

  on<K extends keyof PeerEvents>(kind: K, listener: PeerListener<K>): void {
    remember(this.#listeners, kind, () => []).push(listener as PeerListener<keyof PeerEvents>)
  }

  /** `sync` waits for a listener that reads the store, and a read that fails is made up for. */
  #track(reading: Promise<void>): void {
    if (this.#readings.has(reading)) return
    this.#readings.add(reading)
    void reading
      .catch((error: unknown) => {
        this.#behind = true
        if (!(error instanceof BrineError)) this.log.error(`cannot catch up with the cluster: ${describeError(error)}`)
      })
      .finally(() => {
        this.#readings.delete(reading)
        this.#progress.notify()
      })
  }

  async sync(): Promise<void> {
    const deadline = performance.now() + this.settings.timeoutMs
    const [serial, total] = [this.#serial, this.#buffer.total]
    this.#echoWanted = true
    this.#toSend.notify()
    await this.#until(() => this.#echo.serial > serial && this.#echo.total >= total && !this.#behind, deadline)
    const readings = [...this.#readings]
    await this.#until(() => !readings.some((reading) => this.#readings.has(reading)) && !this.#behind, deadline)
  }

  start(): void {
    this.#sending = this.#keepSending()
    void this.#keepReading()
  }

  async close(): Promise<void> {
    this.#leaving = true
    this.#toSend.notify()
    await Promise.race([this.#sending, pause(LAST_MESSAGE_MS, this.#stop.signal)])
    this.#stop.abort()
    this.stream.close()
  }

  async #until(isDone: () => boolean, deadline: number): Promise<void> {
    while (!isDone()) {
      // An outage that has already lasted is not waited for again.
      if (this.#fault !== undefined && this.outOfTouchMs >= this.settings.timeoutMs) throw this.#unavailable()
      if (performance.now() >= deadline) throw this.#unavailable()
      await this.#progress.wait(deadline - performance.now())
    }
  }

  #unavailable(): BrineError {
    if (this.#fault instanceof BrineError) return this.#fault
    const reason = this.#fault === undefined ? 'does not answer' : `refuses: ${messageOf(this.#fault)}`
    return new BrineError('unavailable', `${showStore(this.settings)} ${reason}. ${NEXT_STEP}`)
  }

  async #keepSending(): Promise<void> {
    const { signal } = this.#stop
    while (!signal.aborted) {
      const { offset, items } = this.#buffer.batch()
      const last = this.#leaving && offset + items.length === this.#buffer.total
      this.#echoWanted = false
      try {
        await this.stream.append({ from: this.self, serial: ++this.#serial, offset, items, last })
        this.#buffer.dropBefore(offset + items.length)
        this.#fault = undefined
        if (last) return
        if (this.#buffer.isEmpty && !this.#echoWanted && !this.#leaving) await this.#toSend.wait(BEAT_MS, signal)
        // What is sent in one turn of the event loop goes together.
        await setImmediate()
      } catch (error) {
        this.#fault = error
        this.#progress.notify()
        await pause(RETRY_MS, signal)
      }
    }
  }

  async #keepReading(): Promise<void> {
    const { signal } = this.#stop
    while (!signal.aborted) {
      const batches = await this.stream.read().catch(() => pause(RETRY_MS, signal))
      if (signal.aborted || batches === undefined) continue
      if (batches === 'reconnected') this.#startOver()
      else for (const batch of batches) this.#read(batch)
      this.#progress.notify()
    }
  }

  /** The others lost Redis too, and take a moment each to find it again. */
  #startOver(): void {
    this.#behind = true
    for (const peer of this.#live.keys()) this.#live.set(peer, 0)
  }

  #read(batch: PeerBatch): void {
    if (batch.from === this.self) this.#readOwn(batch)
    else this.#readPeer(batch)
  }

  #readOwn({ serial, offset, items }: PeerBatch): void {
    const at = performance.now()
    this.#echo = { serial, total: offset + items.length, at }
    if (this.#behind && at - this.#caughtUpAt >= BEAT_MS) {
      this.#behind = false
      this.#caughtUpAt = at
      this.#emit('missed', { count: 0 }, this.self)
    }
    if (at - this.#beats.at < BEAT_MS * 0.9) return
    this.#beats = { count: this.#beats.count + 1, at }
    for (const [peer, silence] of this.#live) {
      if (silence < SILENT_BEATS) this.#live.set(peer, silence + 1)
      else this.#part(peer, false)
    }
  }

  #readPeer({ from, offset, items, last }: PeerBatch): void {
    const due = this.#due.get(from)
    const isGap = offset > (due ?? 0)
    const isNew = !this.#live.has(from)
    this.#live.set(from, 0)
    this.#due.set(from, Math.max(due ?? 0, offset + items.length))
    if (isNew || isGap) this.#emit('met', undefined, from)
    if (isGap) this.#emit('missed', { count: offset - (due ?? offset) }, from)
    for (const item of items.slice(Math.max(0, (due ?? 0) - offset))) {
      const [kind, message] = decodeMessage(item)
      this.#emit(kind, message, from)
    }
    if (last) this.#part(from, true)
  }

  #part(peer: string, stopped: boolean): void {
    this.#live.delete(peer)
    if (!stopped) this.log.warning(`another master has been silent for ${SILENT_BEATS} s; its minions count as away`)
    this.#emit('gone', { stopped }, peer)
    // It may have changed the store, and ended before it could say so.
    this.#emit('missed', { count: 0 }, peer)
  }

  #emit<K extends keyof PeerEvents>(kind: K, message: PeerEvents[K], peer: string): void {
    for (const listener of this.#listeners.get(kind) ?? []) {
      try {
        const outcome = listener(message, peer)
        if (outcome !== undefined) this.#track(outcome)
      } catch (error) {
        this.log.error(`cannot handle '${kind}' from another master: ${describeError(error)}`)
      }
    }
  }
}

// On the stream, two kinds have other names. Masters of two releases share it while a cluster is upgraded.

function encodeMessage(kind: keyof PeerMessages, message: PeerMessages[keyof PeerMessages]): Uint8Array {
  if (kind === 'notification') return pack(['doorbell', message])
  if ('connections' in message) return pack(['seats', { seats: message.connections, asking: message.asking }])
  return pack([kind, message])
}

function decodeMessage(item: Uint8Array): [keyof PeerMessages, PeerMessages[keyof PeerMessages]] {
  const [kind, message] = unpack(item) as [string, PeerMessages[keyof PeerMessages]]
  if (kind === 'doorbell') return ['notification', message]
  if (kind !== 'seats') return [kind as keyof PeerMessages, message]
  const { seats, asking } = message as unknown as { seats: Connection[]; asking: boolean }
  return ['connections', { connections: seats, asking }]
}
