import { builtIn, type Provider } from '../../../modules/api/catalog.ts'
import type { StateFunction } from '../../../states/api/state.ts'
import type { RunnerCaller } from '../runner.ts'
import type { EventWatches } from './event-watch.ts'
import { onMaster } from './on-master.ts'
import { onMinions } from './on-minions.ts'
import { waitForEvent } from './wait-for-event.ts'

/** The `salt` states of one orchestration. */
export function saltStates(caller: RunnerCaller, watches: EventWatches): Provider<StateFunction> {
  return builtIn<StateFunction>({
    salt: async () => ({ ...onMinions(caller), ...onMaster(caller), waitForEvent: waitForEvent(watches) }),
  })
}
