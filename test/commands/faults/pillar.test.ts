import { expect, test } from 'vitest'
import { pause } from '../../../shared/base/async/wait.ts'
import { json, startFleet, startFleetBehindProxy, until } from '../../support/fleet.ts'
import { health, Ledger, outcome, outcomes, run, submit, succeeded } from '../../support/jobs.ts'
import { writeFiles } from '../../support/scratch.ts'

const failed = (cause: RegExp) => ({ status: 'failed', value: expect.stringMatching(cause) })

test('a sync, a grain refresh and a highstate leave the cache alone', async () => {
  const ledger = new Ledger()
  const { master } = await startFleet({
    master: { pillar_cache: true, ext_pillar: [{ cmd_yaml: `${ledger.write('source')}; echo 'site: north'` }] },
    states: {
      'top.sls': "base: {'*': [site]}",
      'site.sls': '{{ pillar.site }}: test.nop',
      '_modules/site.js': 'export {}',
    },
    minions: { web1: {} },
  })
  for (const fun of ['pillar.items', 'saltutil.sync_all', 'saltutil.refresh_grains', 'state.apply'])
    expect((await run(master, 'web1', fun)).status).toBe('succeeded')
  expect(ledger.entries).toHaveLength(1)
  await run(master, 'web1', 'saltutil.refresh_pillar')
  expect(ledger.entries).toHaveLength(2)
})

test('a render that outlasts many request timeouts, and a cut link, runs once', async () => {
  const ledger = new Ledger()
  const { master, proxy } = await startFleetBehindProxy({
    master: { ext_pillar: [{ cmd_yaml: `${ledger.hold('slow')}; echo 'site: north'` }] },
    minions: { web1: { request_channel_timeout: 1.5, request_channel_tries: 10 } },
  })
  const jid = await submit(master, 'web1', ['pillar.get', 'site'])
  await ledger.shows('slow')
  const dials = proxy.dials().length
  await pause(3 * 1500)
  expect(proxy.dials()).toHaveLength(dials)
  expect(await run(master, 'web1', 'test.ping')).toEqual(succeeded(true))

  proxy.cut()
  await until('the retry', async () => (await health(master)).lanes.pillar.running === 2)
  ledger.release('slow')
  expect(await outcome(master, jid)).toEqual(succeeded('north'))
  expect(ledger.entries).toEqual(['slow'])
})

test('a render that never ends, or crashes its worker, is named, and the only worker is replaced', async () => {
  const { fleet, master } = await startFleet({
    master: { worker_threads: 1, pillar_render_timeout: 3, ext_pillar: [{ inventory: {} }] },
    states: { '_pillar/inventory.js': 'export const extPillar = () => ({})' },
    minions: { web1: {} },
  })
  async function pillarWith(body: string) {
    writeFiles(fleet.states, { '_pillar/inventory.js': `export function extPillar() { ${body} }` })
    return run(master, 'web1', 'pillar.get', 'site')
  }
  expect(await pillarWith('for (;;);')).toEqual(failed(/inventory.*longer than 3 s/s))
  expect(await pillarWith('process.exit(7)')).toEqual(failed(/inventory.*crashed/s))
  expect(await pillarWith("return { site: 'north' }")).toEqual(succeeded('north'))

  const doctor = (await master.run('doctor')).stdout
  expect(doctor).toMatch(/LOOK {2}render workers .* 1 timed out, 1 crashed\n +to fix: .*pillar_render_timeout/)
  expect(doctor).toMatch(/ok {4}minions +1 of 1 connected/)
  expect(json(await master.run('doctor', '--out=json'))).toMatchObject({ healthy: false })
})

test('an edit to an imported file is seen by the next run, and renders only what uses it', async () => {
  const { fleet, master } = await startFleet({
    pillar: {
      'top.sls': 'base: {web1: [web], db1: [db]}',
      'web.sls': "{% from 'ports.jinja' import port %}port: {{ port }}",
      'ports.jinja': '{% set port = 80 %}',
      'db.sls': 'port: 5432',
    },
    minions: { web1: {}, db1: {} },
  })
  const ports = async () =>
    (await outcomes(master, await submit(master, '*', ['pillar.get', 'port']))).map(({ value }) => value).sort()
  const rendered = async () => (await health(master)).pillar.parts.rendered
  expect(await ports()).toEqual([5432, 80])
  const before = await rendered()
  writeFiles(fleet.pillar, { 'ports.jinja': '{% set port = 81 %}' })
  expect(await ports()).toEqual([5432, 81])
  expect(await rendered()).toBe(before + 1)

  writeFiles(fleet.pillar, { 'ports.jinja': '{% set port = 98765 %}' })
  const explained = await master.run('pillar.explain', 'web1', '--out=json')
  expect(json(explained).parts).toMatchObject([
    { status: 'reused' },
    { file: 'web.sls', status: 'rendered', why: expect.stringContaining('ports.jinja changed') },
  ])
  expect(explained.stdout).not.toContain('98765')
})

test('while a source is broken no state runs, and the failure is not cached', async () => {
  const ledger = new Ledger()
  const { master } = await startFleet({
    master: { pillar_cache: true, ext_pillar: [{ cmd_yaml: `cat ${ledger.folder}/inventory` }] },
    states: { 'top.sls': "base: {'*': [site]}", 'site.sls': `a: {cmd.run: [name: "${ledger.write('state')}"]}` },
    minions: { web1: {} },
  })
  expect(await master.brine('web1', 'state.apply')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/cmd_yaml/),
  })
  expect(ledger.entries).toEqual([])
  writeFiles(ledger.folder, { inventory: 'site: north' })
  expect((await master.brine('web1', 'state.apply')).status).toBe(0)
  expect(ledger.entries).toEqual(['state'])
})
