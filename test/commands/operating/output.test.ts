import { expect, test } from 'vitest'
import { json, startFleet, until } from '../../support/fleet.ts'
import { gatedJob } from '../../support/gates.ts'

const SITE = {
  'top.sls': "base: {'*': [site]}",
  'site.sls': `
steady: test.nop
{% if grains.role == 'db' %}
disk: {test.fail_without_changes: [comment: the disk is full]}
{% elif grains.role == 'new' %}
motd: {test.succeed_with_changes: [names: [one, two]]}
{% elif grains.role == 'odd' %}
{{ nope }}
{% endif %}`,
}

test('identical results are folded, and drift is read from the latest highstates', async () => {
  const role = (name: string) => ({ grains: { role: name } })
  const { master, minion } = await startFleet({
    states: SITE,
    minions: { web1: role('web'), web2: role('web'), db1: role('db'), db2: role('db'), new1: role('new') },
  })
  await minion('odd1', role('odd')).call('state.apply')
  await master.key('--gen-keys', 'ghost', '--gen-keys-dir', master.folder)
  await master.key('--preseed', `${master.folder}/ghost.pub`)

  const { stdout, stderr, status } = await master.brine('-C', 'not odd1', 'state.apply', '--group')
  expect(stdout).toContain('2 unchanged (web1, web2)\n')
  expect(stdout).toMatch(/^2 failed \(db1, db2\):\n-+\n +ID: disk/m)
  expect(stdout).toMatch(/^1 changed \(new1\):/m)
  expect([stdout.match(/the disk is full/g)?.length, stdout.includes('steady')]).toEqual([1, false])
  expect(stderr).toContain('absent: ghost (never connected; the job has expired)')
  expect(status).toBe(1)

  await master.brine('new1', 'state.apply', 'test=True')
  await master.brine('db1', 'state.single', 'test.nop', 'x')
  expect(json(await master.run('drift.report', '--out=json'))).toEqual({
    drifted: {
      'test.fail_without_changes disk': { failed: ['db1', 'db2'] },
      'test.succeed_with_changes motd': { 'would change': ['new1'] },
    },
    converged: ['web1', 'web2'],
    'did not run': ['odd1'],
    'no highstate': ['ghost'],
  })
  expect(json(await master.brine('web*', 'test.ping', '--group', '--out=json'))).toEqual([
    { status: 'succeeded', minions: ['web1', 'web2'], return: true },
  ])
})

test('--follow prints output while the command still runs, as plain text, and JSON stays valid', async () => {
  const { master } = await startFleet({ minions: { a: {} } })
  const job = gatedJob()
  const brine = master.command('brine', [
    'a',
    'cmd.run',
    `printf 'one\\033[2J\\ntwo'; ${job.script}`,
    'template=jinja',
    '--follow',
    '--out=json',
  ])
  await until('the first line', () => brine.stderr.includes('a | one\\x1b[2J\n'))
  job.release('a')
  const ended = await brine.ended()
  expect(ended.stderr).toBe('a | one\\x1b[2J\na | two\n')
  expect(json(ended)).toEqual({ a: 'one\x1b[2J\ntwo' })
})

test('progress names the state that a minion is on, and is sent only while someone watches', async () => {
  const job = gatedJob()
  const { master } = await startFleet({
    states: { 's.sls': `first: test.nop\nslow:\n  cmd.run:\n    - name: ${job.script}` },
    minions: { a: {} },
  })
  const eventRequests = async () => (await master.client.ask('health', {})).lanes.event.served
  await until('the start event', eventRequests)
  const jid = /\d{20}/.exec((await master.brine('a', 'state.apply', 's', '--async')).stdout)?.[0] as string
  await job.reaches('a')
  expect(await eventRequests()).toBe(1)

  for await (const { counts, slowest } of master.client.stream('progress', { jid })) {
    if (slowest[0]?.state === undefined) continue
    expect({ counts, slowest }).toMatchObject({
      counts: { running: 1 },
      slowest: [{ minion: 'a', state: { id: 'slow', index: 1, total: 2 } }],
    })
    job.release('a')
  }
})

test('the file server and the versions of minions can be listed', async () => {
  const { master, minion } = await startFleet({
    states: { 'a/b.sls': '' },
    minions: { old: { grains: { brineversion: '0.0.9' } }, now: {}, gone: {} },
  })
  await minion('gone').stop()
  expect(json(await master.run('fileserver.envs', '--out=json'))).toEqual(['base'])
  expect(json(await master.run('fileserver.file_list', '--out=json'))).toEqual(['a/b.sls'])
  expect(json(await master.run('manage.down', '--out=json'))).toEqual(['gone'])
  const versions = json(await master.run('manage.versions', 'timeout=1', '--out=json'))
  expect(versions).toMatchObject({
    'Up to date': { now: versions.Master },
    'Minion requires update': { old: '0.0.9' },
    'Minion offline': { gone: false },
  })
})

test('cluster.check judges one change at a time', async () => {
  const { master } = await startFleet()
  const { status, stderr } = await master.run('cluster.check', 'm1', 'add=master')
  expect([status, stderr]).toEqual([1, expect.stringContaining('either name a node')])
})
