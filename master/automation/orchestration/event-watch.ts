import { Bell } from '../../../shared/base/async/bell.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems } from '../../../shared/data/values/value.ts'
import { eventsAcrossRestarts } from '../../control/client/across-restarts.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { realDataOf } from '../../core/event.ts'
import type { EventBatch } from '../../core/events/event-bus.ts'

export interface WaitResult {
  readonly seen: readonly string[]
  /** Events that the master dropped because this listener fell behind. */
  readonly missed: number
  /** Whether there was a time without a master, whose events cannot be counted. */
  readonly wasCutOff: boolean
}

/** Listens for one run's events, from before the states that cause them. */
export class EventWatches {
  readonly #watches = new Map<string, Promise<EventWatch>>()
  readonly #closing = new AbortController()

  constructor(private readonly master: MasterClient) {}

  /** Resolves once the master is listening. `idKey` is the field of an event that says who it is about. */
  open(pattern: string, idKey: string): Promise<EventWatch> {
    return remember(this.#watches, JSON.stringify([pattern, idKey]), async () => {
      const watch = new EventWatch(idKey)
      await watch.start(pattern, this.master, this.#closing.signal)
      return watch
    })
  }

  close(): void {
    this.#closing.abort()
  }
}

class EventWatch {
  /** Ids that were heard while nobody waited for them. Each serves one wait, so that a second reboot is waited for too. */
  readonly #unclaimed = new Set<string>()
  /** What each wait that is under way still lacks. */
  readonly #waits = new Set<Set<string>>()
  readonly #bell = new Bell()
  #missed = 0
  #wasCutOff = false
  #failure: unknown

  constructor(private readonly idKey: string) {}

  async start(pattern: string, master: MasterClient, signal: AbortSignal): Promise<void> {
    const onLink = (link: 'up' | 'lost'): void => {
      if (link === 'lost') this.#wasCutOff = true
    }
    const batches = eventsAcrossRestarts({ pattern, unmask: true, onLink, signal }, master)
    await batches.next()
    this.#listen(batches).catch((error: unknown) => {
      this.#failure = error
      this.#bell.ring()
    })
  }

  async waitFor(ids: readonly string[], timeoutMs: number): Promise<WaitResult> {
    const deadline = performance.now() + timeoutMs
    const lacking = new Set(ids.filter((id) => !this.#unclaimed.has(id)))
    for (const id of ids) this.#unclaimed.delete(id)
    this.#waits.add(lacking)
    while (lacking.size > 0 && this.#failure === undefined && performance.now() < deadline)
      await this.#bell.wait(deadline - performance.now())
    this.#waits.delete(lacking)
    if (lacking.size > 0 && this.#failure !== undefined) throw this.#failure
    return { seen: ids.filter((id) => !lacking.has(id)), missed: this.#missed, wasCutOff: this.#wasCutOff }
  }

  async #listen(batches: AsyncIterable<EventBatch>): Promise<void> {
    for await (const { events, missed } of batches) {
      for (const id of events.flatMap((event) => this.#idsIn(realDataOf(event)))) {
        const served = [...this.#waits].filter((lacking) => lacking.has(id))
        for (const lacking of served) lacking.delete(id)
        if (served.length === 0) this.#unclaimed.add(id)
      }
      this.#missed += missed
      this.#bell.ring()
    }
  }

  #idsIn(data: Dict): string[] {
    const inner = data.get('data')
    const found = data.get(this.idKey) ?? (inner instanceof Dict ? inner.get(this.idKey) : undefined) ?? []
    return (sequenceItems(found) ?? [found]).map(str)
  }
}
