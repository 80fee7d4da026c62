import type { ClusterHealth } from '../../cluster/master-member.ts'
import type { ReactorHealth } from '../../core/events/reactor-records.ts'
import type { ReturnerHealth } from '../../core/events/returner-records.ts'
import type { JobCounts } from '../../core/jobs/job-service.ts'
import type { PillarStats } from '../../core/pillar/service.ts'
import type { GitHealth } from '../../core/trees/git-mirrors.ts'
import type { ServerStats } from '../../transports/brine/server.ts'
import type { LaneStats } from '../../transports/lane.ts'

/** How much each of pillar's counts has grown. */
export type PillarGrowth = Record<
  'requests' | 'failures' | 'hits' | 'rendered' | 'timedOut' | 'crashes' | 'doneByWorkers' | 'lostByWorkers' | 'redone',
  number
>

export interface WebhookHealth {
  /** With no credentials. */
  readonly url: string
  readonly queued: number
  /** Why reports are waiting, if it is more than their turn. */
  readonly fault?: string
}

/** Counts are since the master started, except those called `recent`. Waits, delays and the like are recent. */
export interface Health extends Pick<ServerStats, 'clones' | 'openFiles'> {
  /** Those of Salt's ports have names that start with `salt-`. */
  readonly lanes: ServerStats['lanes'] & Readonly<Record<string, LaneStats>>
  /** How far back "recent" goes. */
  readonly windowSeconds: number
  readonly recentPillar: PillarGrowth
  readonly uptimeSeconds: number
  readonly memoryBytes: number
  readonly minions: {
    readonly accepted: number
    readonly connected: number
    readonly sessions: number
    readonly signIns: number
  }
  /** Missing on a single master. */
  readonly cluster?: ClusterHealth
  readonly pillar: PillarStats
  /** What cannot be read in `file_roots` and `pillar_roots`. */
  readonly treeFaults: readonly string[]
  /** Missing where no tree comes from git. */
  readonly git?: GitHealth
  readonly jobs: JobCounts
  readonly reactor?: ReactorHealth
  readonly returners?: readonly ReturnerHealth[]
  readonly webhook?: WebhookHealth
  readonly eventLoopDelayMs: { readonly p99: number; readonly max: number }
  readonly store: {
    readonly usedBytes: number
    readonly fileBytes: number
    readonly capBytes: number
    readonly diskFreeBytes: number
  }
}
