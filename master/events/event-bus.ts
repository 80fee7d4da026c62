import { Bell } from '../../shared/async/bell.ts'
import { compileGlob, type GlobMatcher } from '../../shared/python/glob.ts'
import { encodeValue } from '../../shared/values/codec.ts'
import { fromPlain, type Plain } from '../../shared/values/convert.ts'
import type { BusEvent } from './event.ts'

export interface NewEvent {
  readonly tag: string
  /** Called only if someone listens. */
  data(): Plain
  readonly depth?: number
  readonly payload?: Uint8Array
}

export interface EventBatch {
  readonly events: readonly BusEvent[]
  /** How many events after these were dropped because the listener did not keep up. */
  readonly missed: number
}

const MAX_QUEUED_EVENTS = 20_000
const MAX_QUEUED_BYTES = 32 * 2 ** 20

class Listener {
  readonly bell = new Bell()
  readonly #matchers: readonly GlobMatcher[]
  #batch = { events: [] as BusEvent[], missed: 0 }
  #bytes = 0

  constructor(patterns: readonly string[]) {
    this.#matchers = patterns.map(compileGlob)
  }

  get isEmpty(): boolean {
    return this.#batch.events.length === 0
  }

  wants(tag: string): boolean {
    return this.#matchers.some((matches) => matches(tag))
  }

  offer(event: BusEvent): void {
    if (this.#batch.events.length >= MAX_QUEUED_EVENTS || this.#bytes > MAX_QUEUED_BYTES) this.#batch.missed++
    else {
      this.#batch.events.push(event)
      this.#bytes += event.data.length + (event.payload?.length ?? 0)
    }
    this.bell.ring()
  }

  take(): EventBatch {
    const batch = this.#batch
    this.#batch = { events: [], missed: 0 }
    this.#bytes = 0
    return batch
  }
}

/** Passes events to those who listen now. Each listener has a bounded queue, so one that stalls loses events and harms nobody. */
export class EventBus {
  readonly #listeners = new Set<Listener>()

  isWanted(tag: string): boolean {
    return [...this.#listeners].some((listener) => listener.wants(tag))
  }

  fire({ tag, data, depth = 0, payload }: NewEvent): void {
    const listeners = [...this.#listeners].filter((listener) => listener.wants(tag))
    if (listeners.length === 0) return
    const event = { tag, depth, payload, firedAt: Date.now(), data: encodeValue(fromPlain(data())) }
    for (const listener of listeners) listener.offer(event)
  }

  /** The first batch is empty, and says that listening has begun. */
  async *listen(patterns: readonly string[], signal: AbortSignal): AsyncGenerator<EventBatch> {
    const listener = new Listener(patterns)
    this.#listeners.add(listener)
    try {
      while (!signal.aborted) {
        yield listener.take()
        while (listener.isEmpty && !signal.aborted) await listener.bell.wait(undefined, signal)
      }
    } finally {
      this.#listeners.delete(listener)
    }
  }
}
