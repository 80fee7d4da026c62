import { expect, test } from 'vitest'
import { json, startFleet } from '../support/fleet.ts'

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
