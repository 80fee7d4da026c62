import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { EXTENSION_KINDS } from '../../../../../modules/api/agent.ts'
import { expectAct, expectChange, expectNoChange, expectRefusal } from '../../../../support/contract.ts'
import { declaredStates } from '../../../../support/contract-suites.ts'
import { localMinion } from '../../../../support/local.ts'
import { writeFiles } from '../../../../support/scratch.ts'
import { stateOn } from '../commands/subject.ts'

describe('beacon', () => {
  function beaconsOn(minion) {
    const listed = async () => (await minion.run('beacons.list', [], { return_yaml: false })).plain
    return {
      listed,
      state: (state, args = {}) => stateOn(minion, `beacon.${state}`, { name: 'load', ...args }, listed),
    }
  }

  test('is added, changed, turned off and removed', async () => {
    const { listed, state } = beaconsOn(localMinion())
    await expectChange(state('present', { interval: 5, save: true }))
    await expectChange(state('present', { interval: 9 }))
    await expectChange(state('disabled'))
    await expectNoChange(state('present', { interval: 9 }))
    expect(await listed()).toEqual({ load: [{ interval: 9 }, { enabled: false }] })
    await expectChange(state('absent'))
    expect((await expectRefusal(state('present', { name: 'laod' }))).comment).toContain("'laod'")
  })

  test('from pillar can be turned off and on, but not removed', async () => {
    const { state } = beaconsOn(localMinion({ pillar: { 'a.sls': 'beacons: {load: [{interval: 5}]}' } }))
    await expectNoChange(state('present', { interval: 5 }))
    await expectRefusal(state('absent'))
    await expectChange(state('disabled'))
    await expectChange(state('enabled'))
  })
})

describe('loop.until_no_eval', () => {
  function counting(args) {
    const minion = localMinion()
    const log = join(minion.root, 'calls')
    const call = { name: 'cmd.shell', args: [`echo >>${log}; wc -l <${log}`], period: 0.01, ...args }
    return stateOn(minion, 'loop.until_no_eval', call, () => existsSync(log) && readFileSync(log, 'utf8'))
  }

  test.each([
    [{ expected: '3' }, '3 attempts'],
    [{ expected: '1', compare_operator: 'gt' }, '2 attempts'],
    [{ expected: '1', compare_operator: 'contains' }, '1 attempt'],
    [{ expected: 'x', compare_operator: 'test.arg' }, '1 attempt'],
  ])('%j', async (args, attempts) => {
    expect((await expectAct(counting(args))).comment).toBe(`Call provided the expected results in ${attempts}`)
  })

  test('gives up in the end, and refuses what it cannot call', async () => {
    expect(await counting({ expected: 'never', timeout: 0.05 }).apply({ test: false })).toMatchObject({ result: false })
    await expectRefusal(counting({ expected: 1, compare_operator: 'equals' }))
    await expectRefusal(counting({ expected: 1, name: 'no.such' }))
  })
})

describe('saltutil', () => {
  function syncing(what: string, states = {}) {
    const minion = localMinion({ states, config: { autoload_dynamic_modules: false } })
    const copies = () =>
      readdirSync(minion.root, { recursive: true }).filter(
        (path) => !path.startsWith('states/') && /x\.json$/.test(path),
      )
    return { minion, subject: stateOn(minion, `saltutil.sync_${what}`, { name: 'sync' }, copies) }
  }

  test.each(['all', 'modules', 'states', 'grains', 'utils'])('sync_%s copies and removes', async (what) => {
    const kind = what === 'all' ? 'modules' : what
    const { minion, subject } = syncing(what, { [`_${kind}/x.json`]: '{}' })
    expect((await expectChange(subject)).changes).toEqual({ [kind]: [`${kind}.x`] })
    rmSync(join(minion.states, `_${kind}`), { recursive: true })
    await expectChange(subject)
  })

  test('every kind succeeds with nothing to sync, and one that is never loaded fails if the tree has it', async () => {
    const { minion } = syncing('all')
    for (const state of (await declaredStates()).filter((name) => name.startsWith('saltutil.')))
      await expectNoChange(stateOn(minion, state, { name: 'sync' }))
    expect(EXTENSION_KINDS).not.toContain('thorium')
    writeFiles(minion.states, { '_thorium/a.py': '' })
    await expectRefusal(stateOn(minion, 'saltutil.sync_thorium', { name: 'sync' }))
  })
})

test('data.* keeps values between jobs, and only one of two racing swaps wins', async () => {
  const minion = localMinion()
  const call = async (name, ...args) => (await minion.run(`data.${name}`, args)).plain
  expect([await call('load'), await call('update', 'a', { n: 1 }), await call('update', 'b', null)]).toEqual([
    {},
    true,
    true,
  ])
  expect([await call('get', 'b', 0), await call('get', 'c', 0), await call('has_key', 'b')]).toEqual([null, 0, true])
  expect([await call('get', ['a', 'c']), await call('get', ['c'], 0)]).toEqual([[{ n: 1 }], [0]])
  const swaps = await Promise.all([2, 3].map((value) => call('cas', 'a', value, { n: 1 })))
  expect(swaps.sort()).toEqual([false, true])
  expect([await call('pop', 'b', 1), await call('pop', 'b', 1), await call('keys')]).toEqual([null, 1, ['a']])
  expect([await call('dump', { z: 9 }), await call('values'), await call('clear'), await call('items')]).toEqual([
    true,
    [9],
    true,
    {},
  ])
})

test('jinja.* gives what a template would import', async () => {
  const states = {
    'app/map.jinja': "{% import_yaml 'app/defaults.yaml' as d %}{% set app = dict(d, id=grains.id) %}",
    'app/defaults.yaml': 'port: {{ 79 + 1 }}',
    "it's.json": '{"a": [1]}',
  }
  const { run } = localMinion({ states })
  expect((await run('jinja.load_map', ['app/map.jinja', 'app'])).plain).toEqual({ port: 80, id: 'web1' })
  expect((await run('jinja.import_yaml', ['app/defaults.yaml'])).plain).toEqual({ port: 80 })
  expect((await run('jinja.import_json', ["it's.json"])).plain).toEqual({ a: [1] })
  for (const args of [
    ['app/map.jinja', 'nothing'],
    ['app/gone.jinja', 'app'],
    ['app/map.jinja', 'a %}'],
  ])
    expect((await run('jinja.load_map', args)).retcode, args.join()).not.toBe(0)
})

test.each([
  ['temp.dir', 0o40700],
  ['temp.file', 0o100600],
])('%s makes a private one', async (name, mode) => {
  const { run, root } = localMinion()
  const { plain } = await run(name, ['.txt', 'a-', root])
  expect(plain).toMatch(new RegExp(`^${root}/a-\\w+\\.txt$`))
  expect(statSync(plain).mode).toBe(mode)
})
