// `npm run bench:git`: what idle branches cost a run, and whether a master's memory stays level as it fetches.
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { Command } from 'commander'
import type { Fleet } from '../scripts/fleet/fleet.ts'
import { check, describeMachine, note, temporaryFolder, wholeNumber, withFleetIn } from './measure/benchmark.ts'
import { runJob } from './measure/jobs.ts'
import { cpuMsDuring, pssMegabytesOf } from './measure/process-tree.ts'
import { figure, median, millisecondsOf, repeat, seconds } from './measure/statistics.ts'

const flags = new Command('bench:git')
  .option('--branches <count>', 'branches, each with a commit of its own', wholeNumber, 500)
  .option('--files <count>', 'files in each', wholeNumber, 50_000)
  .option('--runs <count>', 'highstates to measure', wholeNumber, 30)
  .option('--fetches <count>', 'fetches, each of a new commit', wholeNumber, 1000)
  .option('--run-every <count>', 'fetches between highstates', wholeNumber, 20)
  .parse()
  .opts<Record<'branches' | 'files' | 'runs' | 'fetches' | 'runEvery', number>>()

const STATES = 100
const WARM_UP_RUNS = 5
const MAX_COST_RATIO = 1.25
const MAX_MEMORY_RATIO = 1.1

/** Takes commits as `git fast-import` reads them. */
class Repository {
  constructor(readonly path: string) {
    execFileSync('git', ['init', '--quiet', '--bare', path])
  }

  static commit(branch: string, from: string | undefined, files: Iterable<readonly [string, string]>): string {
    const changes = Array.from(files, ([path, text]) => `M 100644 inline ${path}\ndata ${text.length}\n${text}\n`)
    const head = `commit refs/heads/${branch}\ncommitter Bench <bench@example.org> 0 +0000\ndata 0\n`
    return `${head}${from === undefined ? '' : `from refs/heads/${from}^0\n`}${changes.join('')}\n`
  }

  import(commits: readonly string[]): void {
    execFileSync('git', ['--git-dir', this.path, 'fast-import', '--quiet'], { input: commits.join('') })
  }
}

function* siteFiles(): Generator<[string, string]> {
  const state = (index: number): string =>
    `s${index}: {file.managed: [name: '{{ opts.cachedir }}/out/${index}', source: 'salt://files/${index}/0', makedirs: true]}`
  yield ['salt/top.sls', "base: {'*': [site]}"]
  yield ['salt/site.sls', Array.from({ length: STATES }, (_, index) => state(index)).join('\n')]
  yield ['pillar/top.sls', "base: {'*': [site]}"]
  yield ['pillar/site.sls', 'site: {{ grains.id }}']
  for (let index = 0; index < flags.files; index++)
    yield [`salt/files/${index % STATES}/${Math.floor(index / STATES)}`, `file ${index}\n`.repeat(40)]
}

/** The master's defaults: each branch is an environment, and a highstate looks for a top file in them all. */
async function measure(folder: string, branches: number): Promise<number> {
  const site = new Repository(join(folder, 'site.git'))
  site.import([Repository.commit('master', undefined, siteFiles())])
  const topic = (index: number) => Repository.commit(`topic-${index}`, 'master', [['salt/topic', `${index}`]])
  site.import(Array.from({ length: branches - 1 }, (_, index) => topic(index)))
  const url = `file://${site.path}`
  const settings = {
    fileserver_backend: ['gitfs'],
    gitfs_remotes: [{ [url]: [{ root: 'salt' }, { update_interval: 3600 }] }],
    ext_pillar: [{ git: [{ [`__env__ ${url}`]: [{ root: 'pillar' }, { update_interval: 3600 }] }] }],
  }
  return withFleetIn(join(folder, 'fleet'), settings, async (fleet) => {
    await fleet.master.start()
    await fleet.addMinion('web1').start()
    await fetch(fleet)
    const firstMs = await millisecondsOf(() => highstate(fleet))
    await repeat(WARM_UP_RUNS, () => highstate(fleet))
    const pid = fleet.master.daemon?.child.pid ?? 0
    // The median, because the garbage of the first listing is collected during some later run.
    const cpuMs = median(await repeat(flags.runs, () => cpuMsDuring(pid, () => highstate(fleet))))
    const memory = `${figure(pssMegabytesOf(pid))} MB`
    note(
      `${branches} branches: the first run takes ${seconds(firstMs)}, a later one ${figure(cpuMs)} ms of CPU; ${memory}`,
    )
    if (branches > 1) await fetchMany(fleet, site, pid)
    return cpuMs
  })
}

async function fetchMany(fleet: Fleet, site: Repository, pid: number): Promise<void> {
  const times: number[] = []
  const megabytes = await repeat(flags.fetches, async (index) => {
    site.import([Repository.commit('master', 'master', [['salt/files/0/0', `release ${index}`]])])
    times.push(await millisecondsOf(() => fetch(fleet)))
    if (index % flags.runEvery === 0) await highstate(fleet)
    return pssMegabytesOf(pid)
  })
  const quarters = [0, 1, 2, 3].map((index) =>
    median(megabytes.slice((index * megabytes.length) / 4, ((index + 1) * megabytes.length) / 4)),
  )
  const [, second = 0, , last = 0] = quarters
  note(`a fetch takes ${figure(median(times))} ms`)
  check(
    last <= second * MAX_MEMORY_RATIO,
    `memory is level over ${flags.fetches} fetches`,
    `${quarters.map(figure).join(', ')} MB by quarter`,
  )
}

async function fetch({ master }: Fleet): Promise<void> {
  const fault = (await master.client.ask('updateGit', {})).remotes.find((each) => each.fault)?.fault
  if (fault !== undefined) throw new Error(fault)
}

async function highstate({ master }: Fleet): Promise<void> {
  const [outcome] = await runJob(master.client, { minions: ['web1'], fun: 'state.apply', ttlMs: 60_000 })
  if (outcome?.status !== 'succeeded') throw new Error(`a highstate ended as ${outcome?.status}`)
}

async function main(): Promise<void> {
  console.log(`${describeMachine()}\n`)
  const folder = temporaryFolder()
  const one = await measure(join(folder, 'one'), 1)
  const many = await measure(join(folder, 'many'), flags.branches)
  const claim = `with ${flags.branches} branches and ${flags.files} files, a run costs the master what it does with one branch`
  check(many <= one * MAX_COST_RATIO, claim, `${figure(many)} ms against ${figure(one)} ms`)
  rmSync(folder, { recursive: true, maxRetries: 5 })
}

await main()
