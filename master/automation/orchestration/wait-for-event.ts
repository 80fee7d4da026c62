import { MAX_TIMER_MS } from '../../../shared/base/async/wait.ts'
import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { oneOf, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { sequenceItems, type Value } from '../../../shared/data/values/value.ts'
import { change } from '../../../states/api/plan.ts'
import { defineState, type StateFunction } from '../../../states/api/state.ts'
import { eventsAcrossRestarts } from '../../control/client/across-restarts.ts'
import { realDataOf } from '../../core/event.ts'
import type { RunnerCaller } from '../runner.ts'

export function waitForEvent(watches: EventWatches): StateFunction {
  return defineState({
    name: 'salt.wait_for_event',
    summary: 'Wait until an event has come for each of some ids, counting from the start of the run.',
    params: {
      name: required(text, 'A wildcard on the tag.'),
      id_list: required(oneOrMore(text), 'The ids to wait for.'),
      event_id: defaulted(text, 'id', "The field of the event's data that holds the id."),
      timeout: defaulted(zeroOrMore, 300, 'Seconds to wait.'),
      node: defaulted(oneOf('master'), 'master', 'Only the master has a bus.'),
    },
    plan: ({ name, id_list, event_id, timeout }) =>
      change({
        comment: `Orchestration would wait for event '${name}'`,
        changes: {},
        async apply() {
          const startedAt = performance.now()
          const { seen, missed } = await watches.waitFor(
            { pattern: name, idKey: event_id, ids: id_list },
            timeout * 1000,
          )
          const changes = seen.length > 0 ? { minions_seen: seen } : {}
          const seconds = ((performance.now() - startedAt) / 1000).toFixed(3)
          if (seen.length === id_list.length) return { changes, comment: `All events seen in ${seconds} seconds.` }
          const heard = new Set(seen)
          const lacking = id_list.filter((id) => !heard.has(id)).join(', ')
          const gap = missed ? ' Some events left the store before they were read.' : ''
          return { changes, failed: true, comment: `Timeout value reached. No event came for ${lacking}.${gap}` }
        },
      }),
  })
}

interface Wait {
  readonly pattern: string
  /** The field of an event that says who it is about. */
  readonly idKey: string
  readonly ids: readonly string[]
}

/** Reads the event log for one run's waits, from where it stood when the run began. */
export class EventWatches {
  #start = 0
  /** By pattern, key and id: where the log stood when a wait last counted it. So a second reboot is waited for too. */
  readonly #counted = new Map<string, number>()

  constructor(private readonly caller: RunnerCaller) {}

  /** Before any state, since an event may come before its wait's turn. */
  async begin(): Promise<void> {
    this.#start = Number(await this.#once('start', () => this.#endOfLog()))
  }

  async waitFor(wait: Wait, timeoutMs: number): Promise<{ seen: string[]; missed: boolean }> {
    const [counted, missed] = (await this.#once(JSON.stringify(wait), () => this.#listen(wait, timeoutMs))) as [
      Dict,
      boolean,
    ]
    for (const [id, position] of counted) this.#counted.set(nameOf(wait, str(id)), Number(position))
    return { seen: wait.ids.filter((id) => counted.has(id)), missed }
  }

  /** Gives the ids that came, each with where it was counted, and whether events were missed. */
  async #listen(wait: Wait, timeoutMs: number): Promise<[Dict, boolean]> {
    const { master, job } = this.caller
    const countsAfter = new Map(wait.ids.map((id) => [id, this.#counted.get(nameOf(wait, id)) ?? this.#start]))
    const end = await this.#endOfLog()
    const after = [...countsAfter.values()].reduce((a, b) => Math.min(a, b), end)
    const late = new AbortController()
    const signal = job === undefined ? late.signal : AbortSignal.any([late.signal, job.cancelled])
    const counted = new Dict()
    let missed = false
    let timer: NodeJS.Timeout | undefined
    try {
      for await (const batch of eventsAcrossRestarts(
        { patterns: [wait.pattern], after, unmask: true },
        master,
        signal,
      )) {
        missed ||= batch.missed > 0
        for (const event of batch.events) {
          for (const id of idsIn(realDataOf(event), wait.idKey)) {
            if (event.position <= (countsAfter.get(id) ?? event.position)) continue
            countsAfter.delete(id)
            counted.set(id, Math.max(end, event.position))
          }
        }
        if (countsAfter.size === 0) break
        // What is in the log already counts, however short the timeout.
        if (batch.position >= end) timer ??= setTimeout(() => late.abort(), Math.min(timeoutMs, MAX_TIMER_MS))
      }
    } finally {
      clearTimeout(timer)
    }
    job?.cancelled.throwIfAborted()
    return [counted, missed]
  }

  async #endOfLog(): Promise<number> {
    return (await this.caller.master.ask('events', { patterns: [] })).position
  }

  /** A resumed run must count from the same places, so these are in the journal. */
  #once(name: string, run: () => Promise<Value>): Promise<Value> {
    return this.caller.job?.journal.step({ name, matchBy: 'order', run }) ?? run()
  }
}

function nameOf({ pattern, idKey }: Wait, id: string): string {
  return JSON.stringify([pattern, idKey, id])
}

function idsIn(data: Dict, idKey: string): string[] {
  const inner = data.get('data')
  const found = data.get(idKey) ?? (inner instanceof Dict ? inner.get(idKey) : undefined) ?? []
  return (sequenceItems(found) ?? [found]).map(str)
}
