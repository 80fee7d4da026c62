// Pillars that are costly for a whole fleet to ask for at once.
import { join } from 'node:path'
import type { Fleet } from '../../scripts/fleet/fleet.ts'
import { withFleetIn } from '../measure/benchmark.ts'
import { runJob } from '../measure/jobs.ts'
import { cpuMsDuring, peakMegabytesDuring } from '../measure/process-tree.ts'
import { figure } from '../measure/statistics.ts'
import { numberedIds, Swarm } from '../simulated/swarm.ts'
import { pidOf, writeFile } from './real-minions.ts'
import { type Finding, findingOf, limitOf, type Study } from './series.ts'

/** The default of `pillar_cache_megabytes`. */
const CACHE_MEGABYTES = 256
const CERTIFICATE_BYTES = 2000

/** Pillars of 2 MB. One that all share is rendered once, and is then ready for all in the same moment. */
export async function growLargePillars({ folder, sizes }: Study): Promise<Finding> {
  const counts = sizes(15, 150)
  const peaksWith = (kind: string, seed: string): Promise<number[]> => {
    const template = `certificates:
{%- for n in range(1000) %}
  site{{ n }}: {{ (${seed} ~ n).ljust(${CERTIFICATE_BYTES}, 'x') }}
{%- endfor %}
`
    return atEachFleet(join(folder, kind), counts, template, async (fleet, run) => {
      const master = [pidOf(fleet.master)]
      const idle = await peakMegabytesDuring(master, async () => {})
      return (await peakMegabytesDuring(master, () => run('state.apply'))) - idle
    })
  }
  const [own, shared] = [await peaksWith('own', 'grains.id'), await peaksWith('shared', "'all'")]
  const readings = own.map((peak, step) => ({ own: peak, shared: shared[step] ?? 0 }))
  const finding = findingOf('minions with 2 MB of pillar', counts, readings, {
    own: ["Master's peak above its idle size, each with its own", 'MB', 'linear'],
    shared: ['The same, all with one', 'MB', 'linear'],
  })
  const what = `With ${figure(Math.max(...counts))} large pillars, the master's peak above its idle size`
  return { ...finding, limit: limitOf(what, Math.max(...own, ...shared), 2 * CACHE_MEGABYTES, ' MB') }
}

/** Each minion's pillar lists the address of every other, so the pillars together grow with the square of the fleet. */
export async function growMine({ folder, sizes }: Study): Promise<Finding> {
  const counts = sizes(60, 600)
  const template = `hosts:
{%- for id, address in salt['mine.get']('*', 'address').items() %}
  {{ id }}: {{ address }}
{%- endfor %}
`
  const readings = await atEachFleet(folder, counts, template, async (fleet, run) => {
    await run('mine.update')
    return { cpu: await cpuMsDuring(pidOf(fleet.master), () => run('state.apply')) }
  })
  return findingOf("minions whose pillar reads all the others' mine", counts, readings, {
    cpu: ['Master CPU for all their pillars', 'ms', 'linear'],
  })
}

async function atEachFleet<T>(
  folder: string,
  counts: readonly number[],
  pillar: string,
  body: (fleet: Fleet, run: (fun: string) => Promise<void>) => Promise<T>,
): Promise<T[]> {
  const readings: T[] = []
  for (const [step, count] of counts.entries()) {
    const reading = await withFleetIn(join(folder, String(step)), {}, async (fleet) => {
      writeFile(join(fleet.pillar, 'top.sls'), "base: {'*': [site]}\n")
      writeFile(join(fleet.pillar, 'site.sls'), pillar)
      const master = await fleet.master.start()
      const ids = numberedIds('sim', count)
      const swarm = new Swarm({ ids, settings: { master: `127.0.0.1:${fleet.port}` } }).launch()
      try {
        await swarm.signedIn(master)
        return await body(fleet, async (fun) => {
          const outcomes = await runJob(master.client, { minions: ids, fun })
          const successes = outcomes.filter(({ status }) => status === 'succeeded').length
          if (successes !== count) throw new Error(`${fun} succeeded on ${successes} of ${count} minions`)
        })
      } finally {
        await swarm.kill()
      }
    })
    readings.push(reading)
  }
  return readings
}
