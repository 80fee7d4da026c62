import { setTimeout as sleep } from 'node:timers/promises'
import type { Fleet } from '../../scripts/fleet/fleet.ts'
import { withFleetIn } from '../measure/benchmark.ts'
import { pingMs } from '../measure/jobs.ts'
import { cpuMsDuring, pssMegabytesOf } from '../measure/process-tree.ts'
import { figure, repeat } from '../measure/statistics.ts'
import { numberedIds, Swarm } from '../simulated/swarm.ts'
import type { Point } from './plot.ts'
import { medianOf, pidOf } from './real-minions.ts'
import { type Finding, findingOf, limitOf, type Study } from './series.ts'

const WARM_UPS = 3
const RUNS = { all: 5, one: 51 }
/** Two rounds of heartbeats. */
const IDLE_MS = 20_000
const IDLE_LIMIT_PERCENT = 3

/** Simulated minions join one master, in steps. */
export function growFleet({ folder, sizes }: Study): Promise<Finding> {
  const pair = sizes(500, 5000)
  const steps = new Set(sizes(100, 500, 1000, 2000, 3000, 4000, 5000))
  const [idleMs] = sizes(IDLE_MS) as [number]
  return withFleetIn(folder, {}, async (fleet) => {
    const master = await fleet.master.start()
    const swarms: Swarm[] = []
    const points: Point[] = []
    try {
      for (const size of steps) {
        const ids = numberedIds('sim', size).slice(points.at(-1)?.minions)
        const swarm = new Swarm({ ids, settings: { master: `127.0.0.1:${fleet.port}` } }).launch()
        swarms.push(swarm)
        await swarm.signedIn(master)
        points.push(await measureAt(fleet, size))
      }
      const idlePercent = (100 * (await cpuMsDuring(pidOf(master), () => sleep(idleMs)))) / idleMs
      const readings = points.filter(({ minions }) => pair.includes(minions))
      const finding = findingOf('simulated minions', pair, readings, {
        pingAllMs: ['Ping of all', 'ms', 'linear'],
        pingOneMs: ['Ping of one', 'ms', 'flat'],
        megabytes: ["Master's memory (PSS)", 'MB', 'linear'],
      })
      const idle = `The share of a core that an idle master with ${figure(Math.max(...steps))} minions uses`
      return { ...finding, points, limit: limitOf(idle, idlePercent, IDLE_LIMIT_PERCENT, '%') }
    } finally {
      await Promise.all(swarms.map((swarm) => swarm.kill()))
    }
  })
}

async function measureAt({ master }: Fleet, minions: number): Promise<Point> {
  const { client } = master
  const pingAll = (): Promise<number> => pingMs(client, '*', minions)
  await repeat(WARM_UPS, pingAll)
  return {
    minions,
    pingAllMs: await medianOf(pingAll, RUNS.all),
    pingOneMs: await medianOf(() => pingMs(client, 'sim0000', 1), RUNS.one),
    megabytes: pssMegabytesOf(pidOf(master)),
  }
}
