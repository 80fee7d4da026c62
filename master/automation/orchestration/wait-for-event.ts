import { Notifier } from '../../../shared/base/async/wait.ts'
import { remember } from '../../../shared/base/collections/remember.ts'
import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { oneOf, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems } from '../../../shared/data/values/value.ts'
import { change } from '../../../states/api/plan.ts'
import { defineState, type StateFunction } from '../../../states/api/state.ts'
import type { Chunk } from '../../../states/compile/lower.ts'
import { eventsAcrossRestarts } from '../../control/client/across-restarts.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { realDataOf } from '../../core/event.ts'
import type { EventBatch } from '../../core/events/event-bus.ts'

const DEFAULT_ID_KEY = 'id'

/** Begins to listen for all that a run will wait for, since an event may come before its state's turn. */
export async function listenAhead(chunks: readonly Chunk[], watches: EventWatches): Promise<void> {
  const waits = chunks.filter(({ module, fun }) => module === 'salt' && fun === 'wait_for_event')
  await Promise.all(waits.map(({ name, low }) => watches.open(name, str(low.get('event_id') ?? DEFAULT_ID_KEY))))
}

export function waitForEvent(watches: EventWatches): StateFunction {
  return defineState({
    name: 'salt.wait_for_event',
    summary: 'Wait until an event has come for each of some ids, counting from the start of the run.',
    params: {
      name: required(text, 'A wildcard on the tag.'),
      id_list: required(oneOrMore(text), 'The ids to wait for.'),
      event_id: defaulted(text, DEFAULT_ID_KEY, "The field of the event's data that holds the id."),
      timeout: defaulted(zeroOrMore, 300, 'Seconds to wait.'),
      node: defaulted(oneOf('master'), 'master', 'Only the master has a bus.'),
    },
    plan: ({ name, id_list, event_id, timeout }) =>
      change({
        comment: `Orchestration would wait for event '${name}'`,
        changes: {},
        async apply() {
          const startedAt = performance.now()
          const watch = await watches.open(name, event_id)
          const { seen, ...gaps } = await watch.waitFor(id_list, timeout * 1000)
          const changes = seen.length > 0 ? { minions_seen: seen } : {}
          const seconds = ((performance.now() - startedAt) / 1000).toFixed(3)
          if (seen.length === id_list.length) return { changes, comment: `All events seen in ${seconds} seconds.` }
          const heard = new Set(seen)
          const lacking = id_list.filter((id) => !heard.has(id)).join(', ')
          return {
            changes,
            failed: true,
            comment: `Timeout value reached. No event came for ${lacking}.${describeGaps(gaps)}`,
          }
        },
      }),
  })
}

function describeGaps({ missed, wasCutOff }: Omit<WaitResult, 'seen'>): string {
  return (
    (missed > 0 ? ` ${missed} events were dropped because they came too fast.` : '') +
    (wasCutOff ? ' Events may have been missed while the connection to the master was lost.' : '')
  )
}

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
  readonly #notifier = new Notifier()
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
      this.#notifier.notify()
    })
  }

  async waitFor(ids: readonly string[], timeoutMs: number): Promise<WaitResult> {
    const deadline = performance.now() + timeoutMs
    const lacking = new Set(ids.filter((id) => !this.#unclaimed.has(id)))
    for (const id of ids) this.#unclaimed.delete(id)
    this.#waits.add(lacking)
    while (lacking.size > 0 && this.#failure === undefined && performance.now() < deadline)
      await this.#notifier.wait(deadline - performance.now())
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
      this.#notifier.notify()
    }
  }

  #idsIn(data: Dict): string[] {
    const inner = data.get('data')
    const found = data.get(this.idKey) ?? (inner instanceof Dict ? inner.get(this.idKey) : undefined) ?? []
    return (sequenceItems(found) ?? [found]).map(str)
  }
}
