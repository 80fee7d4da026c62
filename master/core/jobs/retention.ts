import type { SteadyClock } from '../clock.ts'
import type { MasterOptions } from '../config.ts'
import type { Retention } from '../store.ts'

/** Dropping cannot be undone, so the clock must first have run this long without a step. */
const PROVEN_MS = 3600_000

/** What the store may drop now. */
export function retentionOf(
  { keep_jobs_seconds, keep_jobs_megabytes }: Pick<MasterOptions, 'keep_jobs_seconds' | 'keep_jobs_megabytes'>,
  clock: SteadyClock,
): Retention {
  const [now, steadyMs, keepMs] = [clock.now(), clock.steadyMs(), keep_jobs_seconds * 1000]
  // Once the clock has run for `keepMs`, whatever is older than its start is due, even if it is wrong.
  const dropsByAge = keepMs > 0 && steadyMs >= Math.min(keepMs, PROVEN_MS)
  return {
    endedBefore: dropsByAge ? now - keepMs : 0,
    expiredBy: steadyMs >= PROVEN_MS ? now : 0,
    maxBytes: keep_jobs_megabytes * 2 ** 20,
  }
}
