import type { GitLayout, GitPins } from '../files/git-pins.ts'
import type { Logger } from '../log/logger.ts'
import { snapshotOf } from './environments.ts'
import type { Origin } from './fetch.ts'
import { Mirror, type MirrorState, refsOrReason } from './mirror.ts'

export interface GitSettings {
  readonly layout: GitLayout
  /** One for each mirror. */
  readonly origins: readonly Origin[]
  readonly silenceMs: number
}

/** How long a run waits for a silent remote when it has commits of it already. */
const PATIENCE_MS = 3000

/** Without a master, each run fetches for itself. */
export async function fetchForRun({ layout, origins, silenceMs }: GitSettings, log: Logger): Promise<GitPins> {
  const mirrors = await Promise.all(
    origins.map(async (origin) => {
      const state = await refresh(new Mirror(layout.folder, origin), silenceMs)
      if (state.failure !== undefined && state.fetchedAt !== undefined) {
        const when = new Date(state.fetchedAt).toISOString()
        log.warning(`cannot fetch ${origin.label}, so it is used as it was at ${when}: ${state.failure.reason}`)
      }
      return [origin.mirror, refsOrReason(state)] as const
    }),
  )
  return { layout, snapshot: snapshotOf(Object.fromEntries(mirrors)) }
}

/** A remote that hung is left alone for its update interval. */
async function refresh(mirror: Mirror, silenceMs: number): Promise<MirrorState> {
  const before = await mirror.state()
  if (before.refs === undefined) return mirror.fetch({ silenceMs })
  if (before.failure?.wasSilent && Math.abs(Date.now() - before.failure.at) < mirror.origin.intervalMs) return before
  const state = await mirror.fetch({ silenceMs: Math.min(silenceMs, PATIENCE_MS) })
  if (JSON.stringify(state.refs) !== JSON.stringify(before.refs)) await mirror.tidy()
  return state
}
