import type { SteadyClock } from '../clock.ts'
import type { MasterOptions } from '../config.ts'
import type { Retention } from '../store.ts'

/** Dropping cannot be undone, so the clock must first have run this long without a step. */
const PROVEN_MS = 3600_000

type Limits = Pick<MasterOptions, `keep_${'jobs' | 'events'}_${'seconds' | 'megabytes'}`>

/** What the store may drop now. */
export function retentionOf(limits: Limits, clock: SteadyClock): Retention {
  const [now, steadyMs] = [clock.now(), clock.steadyMs()]
  // Once the clock has run for `keepMs`, whatever is older than its start is due, even if it is wrong.
  const dueBefore = (keepMs: number): number =>
    keepMs > 0 && steadyMs >= Math.min(keepMs, PROVEN_MS) ? now - keepMs : 0
  return {
    endedBefore: dueBefore(limits.keep_jobs_seconds * 1000),
    expiredBy: steadyMs >= PROVEN_MS ? now : 0,
    maxBytes: limits.keep_jobs_megabytes * 2 ** 20,
    firedBefore: dueBefore(limits.keep_events_seconds * 1000),
    maxEventBytes: limits.keep_events_megabytes * 2 ** 20,
  }
}
