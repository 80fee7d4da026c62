import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { cpuMsDuring, pssMegabytesOf } from '../measure/process-tree.ts'
import { mean } from '../measure/statistics.ts'
import { ALL_CHANGED, NONE_CHANGED } from './commands.ts'
import { filesWritten } from './files-written.ts'
import { type Contender, type RowName, SALT_CACHED } from './rows.ts'
import { Site } from './site.ts'
import type { System } from './systems.ts'
import type { Product, Trial } from './trial.ts'

const HIGHSTATE_ROWS: RowName[] = ['highstate', 'highstate-cpu']
const MEMORY_ROWS: RowName[] = ['minion-memory', 'master-memory']
const PING_RUNS = 11
const PILLAR_RUNS = 3
/** One of Salt's takes most of a minute. */
const HIGHSTATE_RUNS = { Brine: 5, Salt: 2 }
/** Each run of the pillar row costs the master at least this, so that the kernel's ticks of 10 ms do not show. */
const PILLAR_SAMPLE_MS = 500

/** All the rows that need a master and real minions share one fleet. */
export async function measureWithMaster(trial: Trial, system: System): Promise<void> {
  if (!trial.wants('ping', ...HIGHSTATE_ROWS, ...MEMORY_ROWS, 'pillar', 'pillar-unshared')) return
  await Site.run(system, trial.folderFor(system.name, 'site'), trial.choices.minions, async (site) => {
    await measurePing(trial, site)
    if (trial.wants(...HIGHSTATE_ROWS, ...MEMORY_ROWS)) await converge(trial, site)
    await measureHighstates(trial, site, system.name)
    await measureMemory(trial, site)
    await measureWarmPillar(trial, site, system.name)
    await measureUnsharedPillar(trial, site)
    if (system.name !== 'Salt' || !trial.wants(...HIGHSTATE_ROWS, 'pillar')) return

    await site.restartMaster({ pillar_cache: true })
    // Fills the cache, and has the new workers load all that a highstate asks of them.
    await site.onAll(['state.show_top'], /^ +- site$/)
    await measureHighstates(trial, site, SALT_CACHED)
    await measureWarmPillar(trial, site, SALT_CACHED)
  })
}

/** Salt's minions run throughout: under Salt's master, and then under Brine's. */
export async function measureStockMinions(trial: Trial, salt: System): Promise<void> {
  if (!trial.wants('stock', 'stock-cpu')) return
  await Site.run(salt, trial.folderFor('stock', 'site'), trial.choices.minions, async (site) => {
    async function measureUnder(master: Contender): Promise<Product> {
      for (const id of site.ids) rmSync(site.sandboxOf(id), { recursive: true, force: true })
      await site.onAll(['state.apply'], ALL_CHANGED)
      const { times, costs } = await runHighstates(trial, site)
      trial.record('stock', master, times)
      trial.record('stock-cpu', master, costs)
      return filesOfAll(site)
    }
    const underSalt = await measureUnder('Salt')
    await site.swapInBrine()
    trial.produced('files of the stock minions', 'Brine', await measureUnder('Brine'))
    trial.produced('files of the stock minions', 'Salt', underSalt)
  })
}

async function measurePing(trial: Trial, site: Site): Promise<void> {
  await trial.measure('ping', site.system.name, PING_RUNS, () => site.command(['web1', 'test.ping'], { line: /True/ }))
}

/** The first highstate, which is also the warm-up. */
async function converge(trial: Trial, site: Site): Promise<void> {
  await site.onAll(['state.apply'], ALL_CHANGED)
  trial.produced('files of the highstates', site.system.name, filesOfAll(site))
}

function filesOfAll(site: Site): Map<string, string> {
  return new Map(
    site.ids.flatMap((id) => [...filesWritten(site.sandboxOf(id))].map(([name, file]) => [join(id, name), file])),
  )
}

async function measureHighstates(trial: Trial, site: Site, who: Contender): Promise<void> {
  if (!trial.wants(...HIGHSTATE_ROWS)) return
  const { times, costs } = await runHighstates(trial, site)
  trial.record('highstate', who, times)
  trial.record('highstate-cpu', who, costs)
}

/** Gives each run's time, and the master's CPU time for each minion. */
async function runHighstates(trial: Trial, site: Site): Promise<{ times: number[]; costs: number[] }> {
  const times: number[] = []
  const costs: number[] = []
  while (times.length < trial.runs(HIGHSTATE_RUNS[site.system.name])) {
    const highstate = async () => times.push(await site.onAll(['state.apply'], NONE_CHANGED))
    costs.push((await cpuMsDuring(site.pidOf('master'), highstate)) / site.ids.length)
  }
  return { times, costs }
}

async function measureMemory(trial: Trial, site: Site): Promise<void> {
  if (!trial.wants(...MEMORY_ROWS)) return
  await sleep(trial.choices.rest * 1000)
  trial.record('minion-memory', site.system.name, [mean(site.ids.map((id) => pssMegabytesOf(site.pidOf(id))))])
  trial.record('master-memory', site.system.name, [pssMegabytesOf(site.pidOf('master'))])
}

/** One job fetches the pillar many times in a row. What a job costs that fetches it once is taken off. */
async function measureWarmPillar(trial: Trial, site: Site, who: Contender): Promise<void> {
  if (!trial.wants('pillar')) return
  const costOf = (fetches: number): Promise<number> => {
    // Naming an environment makes both systems ask the master each time.
    const fetch = "{% if salt['pillar.items'](pillarenv='base')['users'] | length == 500 %}x{% endif %}"
    const template = `string=got {% for _ in range(${fetches}) %}${fetch}{% endfor %}`
    const line = new RegExp(`^ +got x{${fetches}}$`)
    return cpuMsDuring(site.pidOf('master'), () => site.command(['web1', 'slsutil.renderer', template], { line }))
  }
  await costOf(1)
  let fetches = 16
  while ((await costOf(fetches)) < PILLAR_SAMPLE_MS) fetches *= 2
  await trial.measure(
    'pillar',
    who,
    PILLAR_RUNS,
    async () => ((await costOf(1 + fetches)) - (await costOf(1))) / fetches,
  )
}

/**
 * The large file is made to read the minion's id. It is edited before each run, because Brine would otherwise keep each
 * minion's own render. What a job costs that reads no pillar is taken off.
 */
async function measureUnsharedPillar(trial: Trial, site: Site): Promise<void> {
  if (!trial.wants('pillar-unshared')) return
  const path = join(site.folder, 'pillar/users.sls')
  const shared = readFileSync(path, 'utf8')
  const costOf = (args: string[], line: RegExp): Promise<number> =>
    cpuMsDuring(site.pidOf('master'), () => site.onAll(args, line))
  const renderForEach = (edition: string): Promise<number> => {
    writeFileSync(path, `{% set reader = grains['id'] %}${shared}\n${edition}: {{ reader }}\n`)
    return costOf(['pillar.ls'], new RegExp(`^ +- ${edition}$`))
  }
  await renderForEach('warm_up')
  const jobAlone = await costOf(['test.true'], /^ +True$/)
  const read = async (run: number) => ((await renderForEach(`run${run}`)) - jobAlone) / site.ids.length
  await trial.measure('pillar-unshared', site.system.name, PILLAR_RUNS, read)
  writeFileSync(path, shared)
}
