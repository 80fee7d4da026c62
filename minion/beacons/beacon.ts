import type { MaybePromise } from '../../shared/base/async/maybe-promise.ts'
import { pause } from '../../shared/base/async/wait.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import type { Logger } from '../../shared/system/log/logger.ts'

export interface BeaconRun {
  /** The beacon's own settings. */
  readonly settings: Dict
  readonly intervalMs: number
  readonly signal: AbortSignal
  readonly log: Logger
  /** `suffix` ends the tag: `salt/beacon/ID/NAME/suffix`. */
  emit(suffix: string, data: Dict): void
}

/** Watches until `signal` aborts. Throws at once if its settings are wrong. */
export type Beacon = (run: BeaconRun) => Promise<void>

export async function poll({ intervalMs, signal }: BeaconRun, look: () => MaybePromise<void>): Promise<void> {
  for (; !signal.aborted; await pause(intervalMs, signal)) await look()
}
