import { zeroOrMore } from '../../../shared/config/common-options.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { oneOf, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { change } from '../../../states/api/plan.ts'
import { defineState, type StateFunction } from '../../../states/api/state.ts'
import type { Chunk } from '../../../states/compile/lower.ts'
import type { EventWatches, WaitResult } from './event-watch.ts'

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
