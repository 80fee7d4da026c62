import { connect } from 'node:net'
import { expect, onTestFailed, onTestFinished, test } from 'vitest'
import type { Master, Settings } from '../../scripts/fleet/fleet.ts'
import type { Command } from '../../scripts/fleet/processes.ts'
import { CLUSTER_SECRET, type RedisServer } from '../../scripts/fleet/redis.ts'
import { startWorker } from '../../scripts/fleet/worker.ts'
import { decodeDict } from '../../shared/data/values/codec.ts'
import { toPlain } from '../../shared/data/values/convert.ts'
import { type ClusterSetup, startCluster } from '../support/cluster-fleet.ts'
import { json, until } from '../support/fleet.ts'
import { health, Ledger, outcome, run, submit, succeeded } from '../support/jobs.ts'
import { type Files, scratch, writeFiles } from '../support/scratch.ts'
import { problemsOf, QUICK_HEARTBEATS, statusOnce } from './status.ts'

const TOP = { 'top.sls': "base: {'*': [site]}" }

/** One master with a minion, and a worker that keeps its own copy of the trees at other paths. */
async function startWithWorker(setup: ClusterSetup & { pillar: Files }) {
  const cluster = await startCluster({ masters: 1, ...setup, master: { ...QUICK_HEARTBEATS, ...setup.master } })
  const { fleet, redis } = cluster
  const copy = { pillar: scratch(setup.pillar), states: scratch(setup.states) }
  const machine = (name: string, settings: Settings = {}) =>
    fleet.addMaster(name, fleet.port, {
      ...{ ...redis.settings, ...QUICK_HEARTBEATS, ...setup.master, cluster_node_name: name },
      ...{ pillar_roots: { base: [copy.pillar] }, file_roots: { base: [copy.states] }, ...settings },
    })
  const [worker] = await Promise.all([startWorker(machine('far')), cluster.minion('web1').start()])
  onTestFailed(() => console.log(`--- worker\n${worker.stderr}`))
  await fleet.master.sees('web1')
  await workerIsFit(fleet.master)
  return { ...cluster, master: fleet.master, copy, machine, worker }
}

const remote = async (master: Master) => (await health(master)).pillar.queue.remote
const site = (master: Master) => run(master, 'web1', 'pillar.get', 'site')

const workerIsFit = (master: Master) => until('a fit worker', async () => (await remote(master))?.workers === 1)

test("a worker renders what misses the cache, and never answers for a tree that is not the master's", async () => {
  const template = "{% from 'names.jinja' import name %}site: {{ name }}-{{ grains.id }}"
  const pillar = { ...TOP, 'site.sls': template, 'names.jinja': "{% set name = 'north' %}" }
  const { fleet, master, copy, machine } = await startWithWorker({ pillar })
  const explain = async () => json(await master.run('pillar.explain', 'web1', '--out=json')).parts.at(-1)
  expect(await explain()).toMatchObject({ file: 'site.sls', status: 'rendered', worker: 'far:worker' })
  expect(await site(master)).toEqual(succeeded('north-web1'))
  expect(await explain()).toMatchObject({ status: 'reused' })

  // No digest has had time to show these edits.
  const edit = { 'names.jinja': "{% set name = 'south' %}" }
  writeFiles(fleet.pillar, edit)
  expect(await site(master)).toEqual(succeeded('south-web1'))
  expect(await explain()).not.toHaveProperty('worker')

  const differing = await statusOnce(master, 'the difference to show', ({ state }) => state === 'degraded')
  expect(problemsOf(differing)).toMatch(/^the worker far:worker gets no work: its pillar tree differs/)
  expect((await master.run('doctor')).stdout).toMatch(/LOOK {2}trees .*far:worker gets no work/)
  await master.daemon?.logs(/far:worker gets no work/)

  writeFiles(copy.pillar, edit)
  await workerIsFit(master)
  await startWorker(machine('odd', { pillar_merge_lists: true }))
  await statusOnce(master, 'other options to show', (status) =>
    /^the worker odd:worker gets no work: its pillar configuration differs/.test(problemsOf(status)),
  )
})

test('an answer is thrown away if the worker read a file that digests do not cover, and it differs', async () => {
  const pillar = { ...TOP, 'site.sls': "site: {{ salt['cp.get_file_str']('salt://site.txt') }}" }
  const { master, copy } = await startWithWorker({ pillar, states: { 'site.txt': 'north' } })
  writeFiles(copy.states, { 'site.txt': 'stale' })
  expect(await site(master)).toEqual(succeeded('north'))
  expect(await remote(master)).toMatchObject({ discarded: 1 })
  expect(master.log).toMatch(/its copy of .*site\.txt differs/)
})

test('a command that reads the pillar tree does not run on a copy that differs', async () => {
  const pillar = {
    ...TOP,
    'site.sls': "site: {{ salt['cmd.run']('cat ' ~ opts.pillar_roots.base[0] ~ '/site') }}",
    site: 'north',
  }
  // Slow, so that the edit is unlikely to show in a heartbeat first.
  const { master, copy } = await startWithWorker({ pillar, master: { cluster_heartbeat_interval: 5 } })
  expect(await site(master)).toEqual(succeeded('north'))
  expect(await remote(master)).toMatchObject({ completed: 3 })
  writeFiles(copy.pillar, { site: 'stale' })
  expect(await site(master)).toEqual(succeeded('north'))
  expect(await remote(master)).toMatchObject({ completed: 3, discarded: 0 })
})

test('errors, deadlines and the mine are as they are on a master', async () => {
  const pillar = {
    'top.sls': "base: {'*': [{{ grains.case | default('none') }}]}",
    'broken.sls': 'site: {{ missing.name }}',
    'endless.sls': "site: {{ salt['cmd.run']('sleep 100') }}",
    'mine.sls': "site: {{ salt['mine.get']('*', 'test.ping') | json }}",
    'picky.sls': `{% if salt['cmd.shell']('grep -c brine-worker /proc/$PPID/cmdline') == '1' %}{{ missing.name }}{% endif %}site: north`,
    'none.sls': '',
  }
  const setup = { pillar, master: { pillar_render_timeout: 6 } }
  const { master } = await startWithWorker(setup)
  await run(master, 'web1', 'mine.send', 'test.ping')
  async function siteIn(name: string) {
    expect((await run(master, 'web1', 'grains.setval', 'case', name, 'refresh_pillar=False'))?.status).toBe('succeeded')
    return site(master)
  }
  expect(await siteIn('mine')).toEqual(succeeded({ web1: true }))
  expect(master.log).toMatch(/it reads the mine/)
  expect(await siteIn('picky')).toEqual(succeeded('north'))
  expect(master.log).toMatch(/it failed there/)

  const failed = (cause: RegExp) => ({ status: 'failed', value: expect.stringMatching(cause) })
  expect(await siteIn('broken')).toEqual(failed(/Pillar failed to render: SLS 'broken'.*broken\.sls/s))
  // It outlasts the silence after which a master takes a render back, but its worker says that it is working.
  expect(await siteIn('endless')).toEqual(failed(/SLS 'endless'.*took longer than 6 s/s))
  expect(await remote(master)).toMatchObject({ lost: 1, takenBack: 0, discarded: 2 })
})

test('a worker that is frozen, killed or stopped in the middle of a render costs only a delay', async () => {
  const ledger = new Ledger()
  const where = `if grep -q brine-worker /proc/$PPID/cmdline; then ${ledger.hold('worker')}; else ${ledger.write('master')}; fi`
  const setup = { pillar: {}, master: { ext_pillar: [{ cmd_yaml: `${where}; echo 'site: north'` }] } }
  const { master, machine, worker, redis } = await startWithWorker(setup)
  async function interrupt(victim: Command, signal: NodeJS.Signals): Promise<void> {
    await workerIsFit(master)
    const before = ledger.entries.length
    const jid = await submit(master, 'web1', ['pillar.get', 'site'])
    await until('the render to start', () => ledger.entries.length > before)
    victim.child.kill(signal)
    expect(await outcome(master, jid)).toEqual(succeeded('north'))
    expect(ledger.entries.slice(before)).toEqual(['worker', 'master'])
    // The next does not wait for it again.
    expect(await remote(master)).toMatchObject({ workers: 0 })
  }
  await interrupt(worker, 'SIGSTOP')
  worker.child.kill('SIGCONT')
  await interrupt(worker, 'SIGKILL')
  const dead = await statusOnce(master, 'the worker to be missed', ({ state }) => state === 'degraded')
  expect(dead.findings).toMatchObject([{ next: expect.stringContaining('cluster.remove far:worker') }])
  expect(await master.run('cluster.remove', 'far:worker')).toMatchObject({ status: 0 })

  const successor = await startWorker(machine('near'))
  await interrupt(successor, 'SIGTERM')
  expect(await successor.exited).toBe(0)
  expect(json(await master.run('cluster.status', '--out=json'))).toMatchObject({ state: 'healthy', workers: [] })
  expect(await redis.nodes[0]?.call('KEYS', '*:render-*')).toEqual([])
})

test('nothing of a render can be read in Redis, and with Redis down the master renders', async () => {
  const secret = 'hunter2-in-the-pillar'
  const pillar = { ...TOP, 'site.sls': `site: ${secret}-{{ pillar.zone }}` }
  const master = { ext_pillar_first: true, ext_pillar: [{ cmd_yaml: 'echo zone: hunter3-from-a-source' }] }
  const cluster = await startWithWorker({ pillar, master })
  const [node] = cluster.redis.nodes as [RedisServer]
  // MONITOR also shows what is only published, and what is stored for a moment.
  const watcher = connect(node.port, '127.0.0.1').on('error', () => {})
  onTestFinished(() => void watcher.destroy())
  let seen = ''
  watcher.setEncoding('latin1').on('data', (text) => {
    seen += text
  })
  watcher.write('MONITOR\r\n')
  await until('MONITOR to start', () => seen.includes('+OK'))
  expect(await site(cluster.master)).toEqual(succeeded(`${secret}-hunter3-from-a-source`))
  await node.call('ECHO', 'the-end')
  await until('MONITOR to catch up', () => seen.includes('the-end'))
  const requests = Array.from(seen.matchAll(/sealed\\":\\"([\w+/=]+)/g), ([, text = '']) => Buffer.from(text, 'base64'))
  expect(requests.length).toBeGreaterThan(2)
  expect(seen).toMatch(/"publish" "brine:v1:renders:/)
  expect([seen, ...requests].join()).not.toMatch(new RegExp(`hunter|site\\.sls|${CLUSTER_SECRET}`))

  node.freeze()
  const explained = await cluster.master.client.ask('explainPillar', { id: 'web1' })
  expect(toPlain(decodeDict(explained))).toMatchObject({ keys: 2 })
})

test('a worker with the wrong secret, or no cluster, does not start', async () => {
  const { fleet, redis } = await startCluster({ masters: 1 })
  const start = (name: string, settings: Settings) =>
    fleet.addMaster(name, fleet.port, settings).command('brine-worker', []).ended()
  expect(
    await start('wrong', { ...redis.settings, cluster_secret: 'another secret, just as long as that' }),
  ).toMatchObject({
    status: 77,
    stderr: expect.stringContaining("'cluster_secret' is not the secret of the cluster"),
  })
  expect(await start('single', {})).toMatchObject({ status: 1, stderr: expect.stringContaining('needs a cluster') })
  expect(json(await fleet.master.run('cluster.status', '--out=json')).workers).toEqual([])
})
