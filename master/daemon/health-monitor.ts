import { statfs } from 'node:fs/promises'
import { webhookHealth } from '../api/webhook/status.ts'
import type { MasterMember } from '../cluster/master-member.ts'
import type { Health, PillarGrowth } from '../control/protocol/health.ts'
import type { MasterOptions } from '../core/config.ts'
import { reactorHealth } from '../core/events/reactor-records.ts'
import { returnerHealth } from '../core/events/returner-records.ts'
import type { ConnectionRegistry } from '../core/fleet/connections.ts'
import type { JobService } from '../core/jobs/job-service.ts'
import type { KeyRing } from '../core/keys/key-ring.ts'
import type { PillarService, PillarStats } from '../core/pillar/service.ts'
import { Recent, RecentDurations } from '../core/recent.ts'
import type { Store } from '../core/store.ts'
import type { FileServer } from '../core/trees/file-server.ts'
import type { GitMirrors } from '../core/trees/git-mirrors.ts'
import type { BrineServer } from '../transports/brine/server.ts'
import type { SaltServer } from '../transports/salt/server.ts'

/** Each sample wakes the main thread, which is most of what a master with nothing to do costs. */
const SAMPLE_MS = 100

interface Monitored {
  readonly options: MasterOptions
  readonly store: Store
  readonly ring: KeyRing
  readonly connections: ConnectionRegistry
  readonly server: BrineServer
  readonly saltServer: SaltServer | undefined
  readonly jobs: JobService
  readonly files: FileServer
  readonly mirrors: GitMirrors | undefined
  readonly pillar: PillarService
  readonly member: MasterMember | undefined
}

/** Gathers the figures that `doctor`, the metrics and the console show. */
export class HealthMonitor {
  readonly #loopDelays: RecentDurations
  /** The counts as they stood at the start of each step of the window. */
  readonly #earlier: Recent<PillarGrowth>

  constructor(private readonly parts: Monitored) {
    const windowMs = parts.options.health_window * 1000
    this.#loopDelays = new RecentDurations(windowMs)
    this.#earlier = new Recent(windowMs, () => pillarCounts(parts.pillar.stats()))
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
    const { options, store, ring, connections, server, saltServer, jobs, files, pillar, member } = this.parts
    const { sessions, signIns: ownSignIns, lanes, ...transport } = server.stats()
    const salt = saltServer?.stats()
    const signIns = ownSignIns + (salt?.signIns ?? 0)
    const [size, disk] = await Promise.all([store.size(), statfs(options.data_dir)])
    const pillarStats = pillar.stats()
    return {
      windowSeconds: options.health_window,
      recentPillar: growth(this.#earlier.all()[0] ?? this.#earlier.current(), pillarCounts(pillarStats)),
      uptimeSeconds: process.uptime(),
      memoryBytes: process.memoryUsage.rss(),
      minions: { accepted: ring.acceptedIds().length, connected: connections.local().length, sessions, signIns },
      cluster: member?.health(),
      ...transport,
      lanes: { ...lanes, ...salt?.lanes },
      pillar: pillarStats,
      treeFaults: await files.faults(),
      git: this.parts.mirrors?.health(),
      jobs: jobs.counts,
      reactor: await reactorHealth(options, store),
      returners: await returnerHealth(options, store),
      webhook: await webhookHealth(options, store),
      eventLoopDelayMs: this.#loopDelays.percentiles(),
      store: {
        ...size,
        capBytes: options.keep_jobs_megabytes * 2 ** 20,
        diskFreeBytes: disk.bavail * disk.bsize,
      },
    }
  }
}

function pillarCounts({ requests, failures, parts, queue: { timedOut, crashes, remote } }: PillarStats): PillarGrowth {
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
