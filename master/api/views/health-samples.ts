import { pause } from '../../../shared/base/async/wait.ts'
import { messageOf } from '../../../shared/base/errors/brine-error.ts'
import type { RunnerCaller } from '../../automation/runner.ts'
import type { Health } from '../../control/protocol/health.ts'
import type { LaneName } from '../../transports/brine/dispatcher.ts'
import type { HealthSample } from '../shapes.ts'

export const SAMPLE_INTERVAL_MS = 5000
const KEPT = 3_600_000 / SAMPLE_INTERVAL_MS

/** The last hour of the master's health, so that a page which has just been opened has something to draw. */
export class HealthSamples {
  #samples: HealthSample[] = []

  since(time: number): HealthSample[] {
    return this.#samples.filter(({ at }) => at > time)
  }

  /** Never ends. */
  async collect({ master, log }: RunnerCaller): Promise<void> {
    for (let before: Health | undefined; ; await pause(SAMPLE_INTERVAL_MS)) {
      try {
        const now = await master.ask('health', {})
        this.#samples = [...this.#samples, sampleOf(now, before ?? now)].slice(-KEPT)
        before = now
      } catch (error) {
        log.debug(`cannot sample the master's health: ${messageOf(error)}`)
      }
    }
  }
}

function sampleOf(now: Health, before: Health): HealthSample {
  const growth = (read: (health: Health) => number): number => read(now) - read(before)
  const renders = growth(({ pillar }) => pillar.renders.count)
  const hits = growth(({ pillar: { parts } }) => parts.reused + parts.joined)
  const parts = hits + growth(({ pillar }) => pillar.parts.rendered)
  const lanes = (Object.keys(now.lanes) as LaneName[]).map((name) => {
    const { waiting, running, waitMs } = now.lanes[name]
    const served = growth(({ lanes }) => lanes[name].served)
    return [name, { waiting, running, served, busy: growth(({ lanes }) => lanes[name].busy), waitMs: waitMs.p99 }]
  })
  return {
    at: Date.now(),
    connected: now.minions.connected,
    accepted: now.minions.accepted,
    memoryBytes: now.memoryBytes,
    eventLoopDelayMs: now.eventLoopDelayMs.p99,
    lanes: Object.fromEntries(lanes),
    pillar: {
      requests: growth(({ pillar }) => pillar.requests),
      renders,
      renderMs: renders === 0 ? null : growth(({ pillar }) => pillar.renders.totalMs) / renders,
      hitRate: parts === 0 ? null : hits / parts,
    },
  }
}
