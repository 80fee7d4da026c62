import { pause } from '../../../shared/base/async/bell.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { askSentinel } from '../redis/connection.ts'
import { type Address, type ClusterSettings, parseAddress } from '../redis/settings.ts'
import type { ClusterStatus, SentinelView } from '../status/cluster-status.ts'
import { readSentinel } from '../status/probes.ts'
import { type Component, judgeRemoving, needsReset } from './safety.ts'

const POLL_MS = 250
/** A Sentinel hears from its peers every 2 s, and asks the primary for its replicas every 10 s. */
const RELEARNING_MS = 45_000

export interface Reset {
  readonly settings: ClusterSettings
  readonly primaryName: string
  readonly components: readonly Component[]
  survey(): Promise<ClusterStatus>
  onProgress(message: string): void
}

/**
 * Makes the Sentinels forget `components`. A reset makes one forget everything, so they go one at a time: each must have
 * found all that is alive again, and the cluster be judged afresh, before the next. It can be stopped and run again.
 */
export async function resetSentinels({ settings, primaryName, components, survey, onProgress }: Reset): Promise<void> {
  const remembers = ({ peers, replicas }: SentinelView): boolean =>
    [...peers, ...replicas].some(({ address }) => components.some(({ name }) => name === address))
  const done = new Set<string>()
  for (;;) {
    const cluster = await survey()
    const sentinel = cluster.sentinels.find(({ view }) => view !== undefined && remembers(view))
    if (sentinel?.view === undefined) return
    const { address, view } = sentinel
    const { safe, reason } = judgeRemoving(
      cluster,
      components.filter((component) => needsReset(cluster, component)),
    )
    if (!safe) throw interrupted(reason)
    if (done.has(address))
      throw interrupted(
        `${address} has heard of it again; a frozen replica stays connected to the primary for a minute`,
      )
    done.add(address)
    onProgress(`resetting the Sentinel ${address}, and waiting until it has found the others again`)
    await askSentinel(settings, parseAddress(address) as Address, async (redis) => {
      await redis.call('SENTINEL', 'RESET', primaryName.replace(/[*?[\]\\]/g, '\\$&'))
      const deadline = performance.now() + RELEARNING_MS
      while (!knowsAsMany((await readSentinel(redis, primaryName)).view, view)) {
        if (performance.now() > deadline) throw interrupted(`${address} has not found the others again`)
        await pause(POLL_MS)
      }
    })
  }
}

function knowsAsMany(now: SentinelView, before: SentinelView): boolean {
  return (['peers', 'replicas'] as const).every(
    (kind) => now[kind].filter(({ down }) => !down).length >= before[kind].filter(({ down }) => !down).length,
  )
}

function interrupted(reason: string): BrineError {
  return new BrineError('failed', `the removal is not complete: ${reason}. See cluster.status, then run it again`)
}
