import { readdir, readFile, statfs } from 'node:fs/promises'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import type { ClusterHealth } from '../cluster/members/master-member.ts'
import type { Services } from '../daemon/services.ts'
import type { JobCounts } from '../events/job-events.ts'
import type { PillarStats } from '../pillar/service.ts'
import type { Dispatcher, LaneName } from '../transport/dispatcher.ts'
import type { LaneStats } from '../transport/lane.ts'
import { type WebhookHealth, webhookHealth } from '../webhook/status.ts'

/** Each sample wakes the main thread, which is most of what a master with nothing to do costs. */
const SAMPLE_MS = 100

/** Counts and waits are since the master started. */
export interface Health {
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
  readonly jobs: JobCounts
  readonly webhook?: WebhookHealth
  readonly eventLoopDelayMs: { readonly p99: number; readonly max: number }
  readonly openFiles: { readonly used: number; readonly limit: number }
  readonly store: {
    readonly usedBytes: number
    readonly fileBytes: number
    readonly capBytes: number
    readonly diskFreeBytes: number
  }
}

export class HealthMonitor {
  readonly #loopDelay = monitorEventLoopDelay({ resolution: SAMPLE_MS })

  constructor(
    private readonly services: Services,
    private readonly dispatcher: Dispatcher,
  ) {
    this.#loopDelay.enable()
  }

  async read(): Promise<Health> {
    const { config, store, ring, sessions, gate, pillar, member } = this.services
    const [size, disk, openFiles] = await Promise.all([store.size(), statfs(config.options.data_dir), countOpenFiles()])
    // Each sample includes the interval between samples.
    const delayMs = (nanoseconds: number): number => Math.max(0, nanoseconds / 1e6 - SAMPLE_MS)
    return {
      uptimeSeconds: process.uptime(),
      memoryBytes: process.memoryUsage.rss(),
      minions: { accepted: ring.acceptedIds().length, ...sessions.counts, signIns: gate.signIns },
      cluster: member?.health(),
      clones: gate.clones,
      lanes: this.dispatcher.stats(),
      pillar: pillar.stats(),
      jobs: this.services.jobEvents.counts,
      webhook: await webhookHealth(config.options, store),
      eventLoopDelayMs: { p99: delayMs(this.#loopDelay.percentile(99)), max: delayMs(this.#loopDelay.max) },
      openFiles,
      store: {
        ...size,
        capBytes: config.options.keep_jobs_megabytes * 2 ** 20,
        diskFreeBytes: disk.bavail * disk.bsize,
      },
    }
  }
}

async function countOpenFiles(): Promise<Health['openFiles']> {
  const [descriptors, limits] = await Promise.all([readdir('/proc/self/fd'), readFile('/proc/self/limits', 'latin1')])
  return { used: descriptors.length, limit: Number(/^Max open files +(\d+)/m.exec(limits)?.[1]) }
}
