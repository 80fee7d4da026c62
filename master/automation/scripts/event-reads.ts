import { pause } from '../../../shared/base/async/wait.ts'
import { hasCode } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { dataOf } from '../../core/event.ts'
import type { RunnerCaller } from '../runner.ts'

/** How long a read that does not block may take over events that are known to be there. */
const CATCH_UP_MS = 5000
const RETRY_MS = 500

export async function endOfLog(master: MasterClient): Promise<number> {
  return (await master.ask('events', { patterns: ['*'] })).position
}

/**
 * The next events after a position, masked, or none if none come in time. A master that is away only delays them, since
 * they wait in its store.
 */
export async function eventsAfter(after: number, waitMs: number, { master, log }: RunnerCaller): Promise<Dict> {
  let position = after
  const deadline = performance.now() + waitMs
  do {
    try {
      const end = await endOfLog(master)
      const leftMs = Math.max(Math.ceil(deadline - performance.now()), end > position ? CATCH_UP_MS : 0)
      if (leftMs <= 0) break
      const listening = { patterns: ['*'], after: position }
      for await (const batch of master.stream('events', listening, AbortSignal.timeout(leftMs))) {
        position = batch.position
        if (batch.missed > 0) log.warning('a listener has missed events, because the store no longer has them')
        const events = batch.events.map((event) => Dict.of({ data: dataOf(event), tag: event.tag }))
        const isLate = position >= end && performance.now() >= deadline
        if (events.length > 0 || isLate) return Dict.of({ events, position })
      }
    } catch (error) {
      if (!hasCode(error, 'unavailable')) throw error
      await pause(Math.max(0, Math.min(RETRY_MS, deadline - performance.now())))
    }
  } while (performance.now() < deadline)
  return Dict.of({ events: [], position })
}
