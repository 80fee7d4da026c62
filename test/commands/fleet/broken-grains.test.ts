import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const dcIs = (dc) => ({ '_grains/dc.js': `export const dc = () => ({ dc: '${dc}' })` })

async function fleetThatWritesItsGrain(states = {}) {
  const file = join(scratch({ dc: 'untouched' }), 'dc')
  const sls = `${file}: {file.managed: [contents: {{ grains.get('dc', 'DEFAULT') }}]}`
  const started = await startFleet({
    states: { 'top.sls': "base: {'*': [a]}", 'a.sls': sls, ...states },
    minions: { web1: {} },
  })
  const run = (...call: string[]) => started.master.brine('web1', ...call, '--out=json')
  return { ...started, run, written: () => readFileSync(file, 'utf8').trim() }
}

const failureNaming = (text) => ({ status: 1, stdout: expect.stringContaining(text) })

test('a broken custom grain fails sync, lint and states, across a restart, until it is mended', async () => {
  const { fleet, master, minion, run, written } = await fleetThatWritesItsGrain(dcIs('ams'))
  await run('state.apply')
  expect(written()).toBe('ams')

  writeFiles(fleet.states, { '_grains/dc.js': "import 'no-such-package'" })
  for (const call of [['state.apply'], ['state.apply'], ['saltutil.sync_all'], ['state.lint'], ['state.apply', 'a']])
    expect(await run(...call), call.join(' ')).toMatchObject(failureNaming('_grains/dc.js:1'))
  await minion('web1').stop()
  await minion('web1').start()
  expect(json(await master.brine('-G', 'dc:ams', 'cmd.run', 'echo here', '--out=json'))).toEqual({ web1: 'here' })
  expect(await minion('web1').call('state.apply', 'a')).toMatchObject(failureNaming('_grains/dc.js:1'))
  expect(written()).toBe('ams')

  writeFiles(fleet.states, dcIs('fra'))
  expect([(await run('state.apply', 'a')).status, written()]).toEqual([0, 'fra'])
})

test('a grain that throws or gives no dict, and any other module that does not load, is named', async () => {
  const { fleet, run, written } = await fleetThatWritesItsGrain()
  const broken = {
    '_grains/throws.ts': "export const dc = () => { throw new Error('no rack') }",
    '_grains/text.js': "export const dc = () => 'ams'",
    '_modules/syntax.js': 'export const = ',
    '_states/misnamed.js': "export const present = { name: 'other.present', plan() {} }",
    '_utils/missing.js': "import './nowhere.js'",
  }
  writeFiles(fleet.states, broken)
  const { status, stdout } = await run('saltutil.sync_all')
  expect([status, Object.keys(broken).filter((file) => !stdout.includes(file))]).toEqual([1, []])
  expect([(await run('state.apply')).status, written()]).toEqual([1, 'untouched'])

  rmSync(join(fleet.states, '_grains'), { recursive: true })
  expect(json(await run('state.lint')).web1.errors).toHaveLength(3)
})

test('a broken grains file leaves the minion within reach, and runs no state', async () => {
  const { minion, run, written } = await fleetThatWritesItsGrain()
  const web1 = minion('web1')
  writeFiles(web1.folder, { grains: 'dc: [ams' })
  const named = failureNaming(join(web1.folder, 'grains'))
  expect(await run('state.lint')).toMatchObject(named)
  await web1.stop()
  await web1.start()
  for (const call of ['state.apply', 'saltutil.sync_all', 'pillar.items'])
    expect(await run(call), call).toMatchObject(named)
  await run('cmd.run', `echo dc: ams > ${web1.folder}/grains`)
  expect([(await run('state.apply')).status, written()]).toEqual([0, 'ams'])
})

test("a daemon's states see a grain that brine-call synced, and lose one that was removed", async () => {
  const { fleet, minion, run, written } = await fleetThatWritesItsGrain(dcIs('ams'))
  await minion('web1').call('saltutil.sync_all')
  await run('state.apply')
  expect(written()).toBe('ams')
  rmSync(join(fleet.states, '_grains'), { recursive: true })
  await run('state.apply')
  expect(written()).toBe('DEFAULT')
})
