import { randomBytes } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { Notifier } from '../../../shared/base/async/wait.ts'
import { compileGlob, type GlobMatcher } from '../../../shared/data/python/glob.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { fromPlain, type Plain } from '../../../shared/data/values/convert.ts'
import { maskEventAgain, type RealEvent } from '../../../shared/secrets/events.ts'
import { Secrets } from '../../../shared/secrets/secrets.ts'
import { BoundedQueue } from '../bounded-queue.ts'
import { type BusEvent, maskedEvent, realTagOf, sizeOf } from '../event.ts'
import { NO_PEERS, type Peers } from '../peers.ts'

export interface NewEvent {
  readonly tag: string
  /** Called only if someone listens, or in a cluster. */
  data(): Plain
  /** Where the sender has masked `tag` or `data`. Called just when `data` is. */
  real?(): RealEvent | undefined
  /** Needed only if it differs. */
  readonly realTag?: string
  readonly depth?: number
  /** For an event that may be fired again, through any master: a repeat of a recent id fires nothing. */
  readonly id?: string
}

export interface EventBatch {
  readonly events: readonly BusEvent[]
  /** How many events after these were dropped because the listener, or its master, did not keep up. */
  readonly missed: number
}

const MAX_QUEUED_EVENTS = 20_000
const MAX_QUEUED_BYTES = 32 * 2 ** 20
const IDS_REMEMBERED = 50_000

class Listener {
  readonly notifier = new Notifier()
  readonly #matchers: readonly GlobMatcher[]
  #batch = { events: [] as BusEvent[], missed: 0 }
  #bytes = 0

  constructor(
    patterns: readonly string[],
    private readonly unmask: boolean,
  ) {
    this.#matchers = patterns.map(compileGlob)
  }

  get isEmpty(): boolean {
    return this.#batch.events.length + this.#batch.missed === 0
  }

  wants(tag: string): boolean {
    return this.#matchers.some((matches) => matches(tag))
  }

  offer(whole: BusEvent): void {
    const event = this.unmask ? whole : maskedEvent(whole)
    if (!this.wants(realTagOf(event))) return
    if (this.#batch.events.length >= MAX_QUEUED_EVENTS || this.#bytes > MAX_QUEUED_BYTES) this.#batch.missed++
    else {
      this.#batch.events.push(event)
      this.#bytes += sizeOf(event)
    }
    this.notifier.notify()
  }

  miss(count: number): void {
    this.#batch.missed += count
    this.notifier.notify()
  }

  take(): EventBatch {
    const batch = this.#batch
    this.#batch = { events: [], missed: 0 }
    this.#bytes = 0
    return batch
  }
}

/**
 * Passes events to those who listen now, on any master. Each listener has a bounded queue, so one that stalls loses
 * events and harms nobody.
 */
export class EventBus {
  readonly #listeners = new Set<Listener>()
  readonly #recent = new LRUCache<string, true>({ max: IDS_REMEMBERED })
  /** Other masters' events keep their order, although some must first be read from the store. */
  readonly #arrivals = new BoundedQueue(1, MAX_QUEUED_EVENTS)
  readonly #idPrefix = randomBytes(9).toString('hex')
  /** It learns none, so it masks only by key and by form, at a cost that no sender can raise. */
  readonly #secrets: Secrets
  #fired = 0

  constructor(
    private readonly peers: Peers = NO_PEERS,
    secretKeys: readonly string[] = [],
  ) {
    this.#secrets = new Secrets(secretKeys)
    peers.on('event', (event) => {
      const tag = this.isWanted(event.tag) ? event.tag : realTagOf(event)
      if (this.#isNew(event.id)) this.relay(tag, async () => event, sizeOf(event))
    })
    peers.on('missed', ({ count }) => this.#miss(count))
  }

  isWanted(tag: string): boolean {
    return [...this.#listeners].some((listener) => listener.wants(tag))
  }

  fire({ tag, data, real, realTag = tag, depth = 0, id }: NewEvent): void {
    if (id !== undefined && !this.#isNew(id)) return
    const build = (): BusEvent => ({
      id: id ?? `${this.#idPrefix}-${++this.#fired}`,
      depth,
      firedAt: Date.now(),
      ...maskEventAgain({ tag, data: encodeValue(fromPlain(data())), real: real?.() }, this.#secrets),
    })
    const event = this.isWanted(tag) || this.isWanted(realTag) ? build() : undefined
    this.peers.send('event', event ?? build)
    if (event !== undefined) this.show(event)
  }

  /** Only to those who listen on this master. */
  show(event: BusEvent): void {
    for (const listener of this.#listeners) listener.offer(event)
  }

  /** Shows another master's event in its turn. `fetch` is called only if someone listens. */
  relay(tag: string, fetch: () => Promise<BusEvent | undefined>, bytes = 0): void {
    if (!this.isWanted(tag)) return
    const fetchAndShow = async (): Promise<void> => {
      try {
        const event = await fetch()
        if (event !== undefined) this.show(event)
      } catch {
        this.#miss(1, tag)
      }
    }
    const isQueued = this.#arrivals.add(fetchAndShow, bytes)
    if (!isQueued) this.#miss(1, tag)
  }

  /** The first batch is empty, and says that listening has begun. `unmask` is for one that acts on the events. */
  async *listen(patterns: readonly string[], signal: AbortSignal, { unmask = false } = {}): AsyncGenerator<EventBatch> {
    const listener = new Listener(patterns, unmask)
    this.#listeners.add(listener)
    try {
      while (!signal.aborted) {
        yield listener.take()
        while (listener.isEmpty && !signal.aborted) await listener.notifier.wait(undefined, signal)
      }
    } finally {
      this.#listeners.delete(listener)
    }
  }

  #isNew(id: string): boolean {
    const isNew = !this.#recent.has(id)
    this.#recent.set(id, true)
    return isNew
  }

  #miss(count: number, tag?: string): void {
    if (count === 0) return
    for (const listener of this.#listeners) if (tag === undefined || listener.wants(tag)) listener.miss(count)
  }
}
