import { expect, test } from 'vitest'
import { json, startFleet, until } from '../../support/fleet.ts'
import { run } from '../../support/jobs.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

test('pillar.which names the part that set each key, through merges, includes and external sources, and shows no value', async () => {
  const { master } = await startFleet({
    master: { pillar_merge_lists: true, ext_pillar: [{ cmd_yaml: "echo 'app: {workers: 8}'" }] },
    pillar: {
      'top.sls': "base: {'*': [common, site, last]}",
      'common.sls': 'app: {port: 80, workers: 2, user: www, hosts: [a], old: {deep: 1}}\n443: {cert: x}',
      'site/init.sls': 'include: [{site.db: {key: "app:db"}}]\napp: {port: 80, hosts: [b], db: {name: own}}',
      'site/db.sls': 'name: included\npassword: correct-horse',
      'last.sls': 'app: {old: gone}',
    },
  })
  await master.client.ask('addKey', { id: 'web1', state: 'accepted', publicKey: new Uint8Array(32) })
  const which = (...words: string[]) => master.run('pillar.which', ...words, '--out=json')
  const [common, site, db, last] = ['common.sls', 'site/init.sls', 'site/db.sls', 'last.sls'].map((file) =>
    expect.stringMatching(new RegExp(`^${file} .*'base'`)),
  )
  const app = await which('web1', 'app')
  expect(json(app)).toEqual({
    'app:port': { set_by: [site], overrides: [common] },
    'app:workers': { set_by: [expect.stringContaining('cmd_yaml')], overrides: [common] },
    'app:user': { set_by: [common] },
    'app:hosts': { set_by: [common, site] },
    'app:old': { set_by: [last], overrides: [common] },
    'app:db:name': { set_by: [site], overrides: [db] },
    'app:db:password': { set_by: [db] },
  })
  expect(app.stdout).not.toContain('correct-horse')
  expect(json(await which('web1', '443:cert'))).toEqual({ '443:cert': { set_by: [common] } })
  expect(await which('web1', 'app:old:deep')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/no key 'app:old:deep'. It is in common.sls/),
  })
})

test('pillar reads presence, grains and the mine by pillar', async () => {
  const roles = scratch({ db1: 'tier: gold', web1: 'tier: tin' })
  const { fleet, master, minion } = await startFleet({
    master: { worker_threads: 1, ext_pillar: [{ cmd_yaml: `cat ${roles}/%s` }] },
    minions: { db1: { grains: { rack: 4 } }, web1: {} },
    pillar: {
      'top.sls': "base: {'*': [fleet, needy]}",
      'fleet.sls': `
role: {{ grains.id[:-1] }}
alive: {{ salt.saltutil.runner('manage.alived') | json }}
racks: {{ salt.saltutil.runner('cache.grains', tgt='db*').values() | map(attribute='rack') | list | json }}
dbs: {{ salt.saltutil.runner('mine.get', tgt='I@role:db and I@tier:gold', fun='word', tgt_type='compound') | json }}
direct: {{ salt.mine.get('role:db', 'word', 'pillar') | json }}`,
      'needy.sls': '{}',
    },
  })
  await run(master, 'db1', 'mine.send', 'word', 'hello', 'mine_function=test.echo')
  const pillar = async () => (await run(master, 'web1', 'pillar.items')).value
  expect(await pillar()).toMatchObject({
    alive: ['db1', 'web1'],
    racks: [4],
    dbs: { db1: 'hello' },
    direct: { db1: 'hello' },
  })
  expect(json(await master.run('pillar.show_pillar', 'web1', '--out=json'))).toEqual(await pillar())

  writeFiles(fleet.pillar, {
    'needy.sls': "first: {{ salt.saltutil.runner('manage.up', tgt='role:web', tgt_type='pillar')[0].upper() }}",
  })
  await run(master, 'db1', 'mine.send', 'word', 'again', 'mine_function=test.echo')
  await minion('db1').stop()
  await until(
    'db1 to be gone',
    async () => !(await master.client.ask('minions', { target: 'db1', targetType: 'glob' })).minions[0].connected,
  )
  expect(await pillar()).toMatchObject({ alive: ['web1'], dbs: { db1: 'again' }, first: 'WEB1' })

  // More renders than their lane holds, each of which waits for others.
  const crowd = Array.from({ length: 20 }, () => master.client.ask('tracePillar', { id: 'web1', key: 'dbs' }))
  for (const { sources } of await Promise.all(crowd)) expect(sources).toHaveLength(1)
  expect((await run(master, 'web1', 'mine.get', 'role:db', 'word', 'pillar')).value).toMatch(
    /cannot be targeted by pillar/,
  )
})
