import { pause } from '../../../shared/base/async/wait.ts'
import { hasCode } from '../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { isWithheld } from '../../../shared/protocol/payload.ts'
import { isStateRun } from '../../../shared/secrets/unmask.ts'
import type { MasterClient } from '../../control/client/client.ts'
import { type BusEvent, dataOf, realDataOf, realTagOf } from '../../core/event.ts'
import type { RunnerCaller } from '../runner.ts'

/** How long a read that does not block may take over events that are known to be there. */
const CATCH_UP_MS = 5000
const RETRY_MS = 500

export async function endOfLog(master: MasterClient): Promise<number> {
  return (await master.ask('events', { patterns: ['*'] })).position
}

/**
 * The next events after a position, or none if none come in time. A master that is away only delays them, since
 * they wait in its store.
 */
export async function eventsAfter(after: number, waitMs: number, caller: RunnerCaller): Promise<Dict> {
  const { master, log } = caller
  let position = after
  const deadline = performance.now() + waitMs
  do {
    try {
      const end = await endOfLog(master)
      const leftMs = Math.max(Math.ceil(deadline - performance.now()), end > position ? CATCH_UP_MS : 0)
      if (leftMs <= 0) break
      const listening = { patterns: ['*'], after: position, unmask: true }
      for await (const batch of master.stream('events', listening, AbortSignal.timeout(leftMs))) {
        position = batch.position
        if (batch.missed > 0) log.warning('a listener has missed events, because the store no longer has them')
        const events = batch.events.map((event) => heard(event, caller))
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

/** With such real values as the master lets this user have. A script's state reports stay masked, as from `cmd`. */
function heard(event: BusEvent, { secrets }: RunnerCaller): Dict {
  if (event.payload !== undefined && isWithheld(event.payload)) return Dict.of({ data: dataOf(event), tag: event.tag })
  const data = realDataOf(event, secrets).set('_id', event.position)
  const isMaskedReport = secrets === undefined && event.payload !== undefined && isStateRun(str(data.get('fun') ?? ''))
  return Dict.of({ data: isMaskedReport ? dataOf(event) : data, tag: realTagOf(event) })
}
