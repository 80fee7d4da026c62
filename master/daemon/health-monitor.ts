import { statfs } from 'node:fs/promises'
import { type WebhookHealth, webhookHealth } from '../api/webhook/status.ts'
import type { ClusterHealth } from '../cluster/master-member.ts'
import type { JobCounts } from '../core/jobs/job-events.ts'
import type { PillarStats } from '../core/pillar/service.ts'
import { Recent, RecentDurations } from '../core/recent.ts'
import type { Dispatcher, LaneName } from '../transports/brine/dispatcher.ts'
import type { OpenFileStats, OpenFiles } from '../transports/brine/open-files.ts'
import type { LaneStats } from '../transports/lane.ts'
import type { Services } from './services.ts'

/** Each sample wakes the main thread, which is most of what a master with nothing to do costs. */
const SAMPLE_MS = 100

/** How much each of pillar's counts has grown. */
export type PillarGrowth = ReturnType<typeof pillarCounts>

/** Counts are since the master started, except those called `recent`. Waits, delays and the like are recent. */
export interface Health {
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
  readonly clones: readonly string[]
  readonly lanes: Readonly<Record<LaneName, LaneStats>>
  readonly pillar: PillarStats
  /** What cannot be read in `file_roots` and `pillar_roots`. */
  readonly treeFaults: readonly string[]
  readonly jobs: JobCounts
  readonly webhook?: WebhookHealth
  readonly eventLoopDelayMs: { readonly p99: number; readonly max: number }
  readonly openFiles: OpenFileStats
  readonly store: {
    readonly usedBytes: number
    readonly fileBytes: number
    readonly capBytes: number
    readonly diskFreeBytes: number
  }
}

export class HealthMonitor {
  readonly #loopDelays: RecentDurations
  /** The counts as they stood at the start of each step of the window. */
  readonly #earlier: Recent<PillarGrowth>

  constructor(
    private readonly services: Services,
    private readonly dispatcher: Dispatcher,
    private readonly openFiles: OpenFiles,
  ) {
    const windowMs = services.config.options.health_window * 1000
    this.#loopDelays = new RecentDurations(windowMs)
    this.#earlier = new Recent(windowMs, () => pillarCounts(services.pillar.stats()))
    this.#earlier.current()
    let sampledAt = performance.now()
    setInterval(() => {
      const now = performance.now()
      this.#loopDelays.record(now - sampledAt - SAMPLE_MS)
      sampledAt = now
      this.#earlier.current()
    }, SAMPLE_MS).unref()
  }

  async read(): Promise<Health> {
    const { config, store, ring, sessions, signIns, pillar, member } = this.services
    const [size, disk] = await Promise.all([store.size(), statfs(config.options.data_dir)])
    const pillarStats = pillar.stats()
    return {
      windowSeconds: config.options.health_window,
      recentPillar: growth(this.#earlier.all()[0] ?? this.#earlier.current(), pillarCounts(pillarStats)),
      uptimeSeconds: process.uptime(),
      memoryBytes: process.memoryUsage.rss(),
      minions: { accepted: ring.acceptedIds().length, ...sessions.counts, signIns: signIns.signIns },
      cluster: member?.health(),
      clones: signIns.clones,
      lanes: this.dispatcher.stats(),
      pillar: pillarStats,
      treeFaults: await this.services.files.faults(),
      jobs: this.services.jobEvents.counts,
      webhook: await webhookHealth(config.options, store),
      eventLoopDelayMs: this.#loopDelays.percentiles(),
      openFiles: this.openFiles.stats(),
      store: {
        ...size,
        capBytes: config.options.keep_jobs_megabytes * 2 ** 20,
        diskFreeBytes: disk.bavail * disk.bsize,
      },
    }
  }
}

function pillarCounts({ requests, failures, parts, queue: { timedOut, crashes, remote } }: PillarStats) {
  return {
    requests,
    failures,
    hits: parts.reused + parts.joined,
    rendered: parts.rendered,
    timedOut,
    crashes,
    doneByWorkers: remote?.completed ?? 0,
    lostByWorkers: remote?.lost ?? 0,
    redone: (remote?.takenBack ?? 0) + (remote?.discarded ?? 0),
  }
}

function growth(before: PillarGrowth, now: PillarGrowth): PillarGrowth {
  const grown = { ...now }
  for (const name of Object.keys(now) as (keyof PillarGrowth)[]) grown[name] -= before[name]
  return grown
}
