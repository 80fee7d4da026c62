import { pause } from '../../../shared/base/async/wait.ts'
import { isOpen, type JobStatus } from '../../../shared/protocol/job.ts'
import type { JobProgress } from '../../../shared/protocol/messages.ts'
import type { Delivery, Store } from '../store.ts'
import type { JobService } from './job-service.ts'

/** A status, with the open ones told apart: `held` by a rollout, or `absent` because the minion is not connected. */
export type LiveStatus = JobStatus | 'held' | 'absent'

export interface ProgressUpdate {
  readonly counts: Readonly<Partial<Record<LiveStatus, number>>>
  /** The minions that have been running longest. */
  readonly slowest: readonly {
    readonly minion: string
    readonly forMs: number
    /** Set if no master remembers its start, so that the time counts from when this watcher began. */
    readonly atLeast?: true
    readonly state?: JobProgress['state']
  }[]
  /** What commands have written since the last update. */
  readonly output: readonly { readonly minion: string; readonly text: string }[]
  /** Characters of output that were dropped because the watcher did not keep up. */
  readonly dropped: number
}

const INTERVAL_MS = 200
const SLOWEST = 50
const MAX_HELD_OUTPUT = 4 * 2 ** 20

/** Tells how a job stands, a few times a second, until it has ended everywhere. */
export async function* watchJob(
  jid: string,
  jobs: JobService,
  store: Store,
  signal: AbortSignal,
): AsyncGenerator<ProgressUpdate> {
  const { deliveries: targets } = await jobs.find(jid)
  const latest = new Map<string, { since?: number; wasRunning: boolean; state?: JobProgress['state'] }>(
    targets.map(({ minion, status }) => [minion, { wasRunning: status === 'running' }]),
  )
  let pending = { output: [] as { minion: string; text: string }[], held: 0, dropped: 0 }

  const stopWatching = jobs.watchers.watch(jid, (minion, { state, output: text }) => {
    const known = latest.get(minion)
    if (known === undefined) return
    known.state = state
    if (!text) return
    pending.held += text.length
    if (pending.held > MAX_HELD_OUTPUT) pending.dropped += text.length
    else pending.output.push({ minion, text })
  })

  function update(deliveries: readonly Delivery[]): ProgressUpdate {
    const now = performance.now()
    const counts: Partial<Record<LiveStatus, number>> = {}
    const running: ProgressUpdate['slowest'][number][] = []
    for (const { minion, status, held } of deliveries) {
      const live = liveStatus(status, held, jobs.isConnected(minion))
      counts[live] = (counts[live] ?? 0) + 1
      const known = latest.get(minion)
      if (live !== 'running' || known === undefined) continue
      known.since ??= now
      const start = jobs.watchers.startOf({ jid, minion })
      const atLeast = (start === undefined && known.wasRunning) || undefined
      running.push({ minion, forMs: now - (start ?? known.since), atLeast, state: known.state })
    }
    const { output, dropped } = pending
    pending = { output: [], held: 0, dropped: 0 }
    return { counts, output, dropped, slowest: running.sort((a, b) => b.forMs - a.forMs).slice(0, SLOWEST) }
  }

  try {
    jobs.notify(targets.filter(({ status, held }) => isOpen(status) && !held))
    while (!signal.aborted) {
      const deliveries = await store.deliveries(jid)
      const hasEnded = !deliveries.some(({ status }) => isOpen(status))
      // Its last words may still be on their way from another master.
      if (hasEnded) await jobs.peers.sync()
      yield update(deliveries)
      if (hasEnded) return
      await pause(INTERVAL_MS, signal)
    }
  } finally {
    stopWatching()
  }
}

function liveStatus(status: JobStatus, held: boolean, connected: boolean): LiveStatus {
  if (!isOpen(status)) return status
  if (held) return 'held'
  return connected ? status : 'absent'
}
