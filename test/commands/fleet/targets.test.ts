import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'
import { writeFiles } from '../../support/scratch.ts'

test('each kind of target reaches exactly its minions', async () => {
  const { master } = await startFleet({
    pillar: { 'top.sls': "base: {'*': [tier]}", 'tier.sls': "tier: {{ 'gold' if grains.id == 'db1' else 'plain' }}" },
    master: { nodegroups: { front: 'G@role:web and not web2' } },
    minions: {
      web1: { grains: { role: 'web', ipv4: ['192.0.2.1'] } },
      web2: { grains: { role: 'web', ipv4: ['192.0.2.200'] } },
      db1: { grains: { role: 'db', ipv4: ['198.51.100.1'], id: 'web3' } },
    },
  })
  const cases: [string[], string[]][] = [
    [['*'], ['db1', 'web1', 'web2']],
    [['web*'], ['web1', 'web2']],
    [
      ['-L', 'web2,db1'],
      ['db1', 'web2'],
    ],
    [
      ['-E', '(web|db)1'],
      ['db1', 'web1'],
    ],
    [['-G', 'role:d*'], ['db1']],
    [
      ['-G', 'id:web*'],
      ['web1', 'web2'],
    ],
    [
      ['-P', 'role:w.b'],
      ['web1', 'web2'],
    ],
    [['-I', 'tier:gold'], ['db1']],
    [
      ['-J', 'tier:pl.+'],
      ['web1', 'web2'],
    ],
    [['-S', '192.0.2.0/25'], ['web1']],
    [['-N', 'front'], ['web1']],
    [['-C', 'web* and not (web1 or db1)'], ['web2']],
    [['-C', 'not(N@front)and(E@(web|db)2)'], ['web2']],
    [
      ['-C', 'I@tier:gold or ( G@role:web and not N@front )'],
      ['db1', 'web2'],
    ],
  ]
  for (const [target, expected] of cases) {
    expect(Object.keys(json(await master.brine(...target, 'test.ping', '--out=json'))), target.join(' ')).toEqual(
      expected,
    )
  }
})

test('a grain that a job sets can be targeted at once, and survives a restart', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {} } })
  await master.brine('web1', 'grains.setval', 'colour', 'blue')
  expect(json(await master.brine('-G', 'colour:blue', 'grains.get', 'colour', '--out=json'))).toEqual({ web1: 'blue' })
  await minion('web1').stop()
  await minion('web1').start()
  expect(json(await master.brine('web1', 'grains.get', 'colour', '--out=json'))).toEqual({ web1: 'blue' })
})

test('a compound target is read as meant or refused, in commands, top files and templates alike', async () => {
  const top = (target) => ({ 'top.sls': `base: {'${target}': [a]}`, 'a.sls': 'x: test.nop' })
  const { master, fleet } = await startFleet({
    states: top('web* and not (web1 or db1)'),
    pillar: top('(web1 or db1)'),
    minions: { web1: {} },
  })
  const ask = async (...call) => json(await master.brine('web1', ...call, '--out=json')).web1
  expect(await ask('state.show_top')).toEqual({})
  expect(await ask('pillar.items')).toEqual({ x: 'test.nop' })
  expect(await ask('match.compound', 'not (web1 or db1)')).toBe(false)

  const bad = '* and not web1,db1'
  const refusal = expect.stringContaining('a list of ids takes L@')
  expect(await master.brine('-C', bad, 'test.ping')).toMatchObject({ stdout: '', stderr: refusal })
  expect(await master.brine('web1', 'match.compound', bad)).toMatchObject({ status: 1, stdout: refusal })
  writeFiles(fleet.states, top(bad))
  expect(await master.brine('web1', 'state.apply')).toMatchObject({ status: 1, stdout: refusal })
  writeFiles(fleet.pillar, top(bad))
  expect(await master.brine('web1', 'pillar.items')).toMatchObject({ status: 1, stdout: refusal })
})
