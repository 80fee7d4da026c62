import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { dataOf } from '../../../master/core/event.ts'
import type { Master } from '../../../scripts/fleet/fleet.ts'
import { toPlain } from '../../../shared/data/values/convert.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { gatedJob } from '../../support/gates.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const TOP = { 'top.sls': "base: {'*': [p]}" }
const linesOf = (path: string) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : [])
const history = (master: Master) => master.client.ask('jobs', { limit: 1000 })

/** Gives a way to wait for the first event so far, or still to come, whose tag has this ending. */
async function listen(master: Master) {
  const heard: { tag: string; data: unknown }[] = []
  const batches = master.client.stream('events', { patterns: ['*'] })
  await batches.next()
  const collect = async () => {
    for await (const { events } of batches)
      heard.push(...events.map((event) => ({ tag: event.tag, data: toPlain(dataOf(event)) })))
  }
  // It ends when the test's master does.
  collect().catch(() => {})
  return (ending: string, change?: string) =>
    until(`an event ${ending}`, () =>
      heard.find(({ tag, data }) => tag.endsWith(ending) && (!change || data.change === change)),
    )
}

test('scheduled runs go on while the master is down, and their reports arrive after a restart of both', async () => {
  const ledger = join(scratch(), 'ledger')
  const { master, minion } = await startFleet()
  await master.stop()
  const a = minion('a', { schedule: { tick: { function: 'cmd.run', args: [`echo ran >> ${ledger}`], seconds: 0.2 } } })
  a.launch()
  await until('two runs', () => linesOf(ledger).length >= 2)
  await a.stop()
  await master.start()
  await a.configure({ schedule: {} }).start()

  await until('every report', async () => {
    const jobs = await Promise.all((await history(master)).map(({ jid }) => master.client.ask('job', { jid })))
    return (
      jobs.filter(({ job, deliveries }) => job.user === 'minion:a' && deliveries[0].status === 'succeeded').length ===
      linesOf(ledger).length
    )
  })
})

test('the schedule comes from pillar and from schedule.add, and can be turned off', async () => {
  const folder = scratch()
  const entry = (name: string) =>
    `schedule: {${name}: {function: file.touch, args: [${folder}/${name}], hours: 1, run_on_start: True}}`
  const { fleet, master } = await startFleet({
    pillar: { ...TOP, 'p.sls': entry('first') },
    minions: { a: { pillar_at_start: true } },
  })
  const runs = (name: string) => until(`the entry ${name} to run`, () => existsSync(join(folder, name)))
  await runs('first')
  writeFiles(fleet.pillar, { 'p.sls': entry('second') })
  await master.brine('a', 'saltutil.refresh_pillar')
  await runs('second')
  await master.brine('a', 'schedule.add', 'third', 'function=file.touch', `job_args=[${folder}/third]`, 'seconds=1')
  await runs('third')

  await master.brine('a', 'schedule.disable_job', 'second')
  const { a: listed } = json(await master.brine('a', 'schedule.list', 'return_yaml=False', '--out=json'))
  expect(listed).toMatchObject({ second: { enabled: false }, third: { function: 'file.touch' } })
  expect(Object.keys(listed)).toHaveLength(2)
  expect((await master.brine('a', 'schedule.add', 'bad', 'function=test.ping', 'cron=never')).stdout).toMatch(
    /not a cron pattern/,
  )
})

test('state runs from start-up, the schedule, the master and a local call never overlap, and each keeps its own report', async () => {
  const [job, ledger] = [gatedJob(), join(scratch(), 'ledger')]
  const { master, minion } = await startFleet({
    states: {
      'top.sls': "base: {'*': [s]}",
      's.sls': `s:\n  cmd.run:\n    - name: echo in >> ${ledger}; (${job.script}); echo out >> ${ledger}`,
    },
    minions: {
      a: {
        startup_states: 'highstate',
        state_queue: true,
        schedule: { s: { function: 'state.apply', days: 1, run_on_start: true } },
      },
    },
  })
  const others = [master.brine('a', 'state.apply'), minion('a').call('state.apply')]
  await until(
    'three jobs under the daemon',
    async () => json(await master.brine('a', 'saltutil.is_running', 'state.*', '--out=json')).a.length >= 3,
  )
  job.release('a')
  expect((await Promise.all(others)).map(({ status }) => status)).toEqual([0, 0])
  await until(
    'four reports',
    async () => (await history(master)).filter(({ fun }) => fun.startsWith('state.')).length === 4,
  )
  expect(linesOf(ledger).join(' ')).toBe('in out in out in out in out')
})

test('minions share data through the mine, with those that they allow', async () => {
  const { master, minion } = await startFleet({
    pillar: { ...TOP, 'p.sls': 'mine_functions: {rack: [mine_function: grains.get, rack]}' },
    states: {
      'hosts.sls':
        "{{ salt['mine.get']('rack:*', 'rack', 'grain') | dictsort | map('join', '=') | join(' ') }}: test.nop",
    },
    minions: {
      a: { grains: { rack: 'r1' }, pillar_at_start: true },
      b: { grains: { rack: 'r2' }, pillar_at_start: true },
      lb: {},
    },
  })
  const got = async (id: string, ...args: string[]) =>
    json(await minion(id).call('mine.get', ...args, '--out=json')).local
  await until(
    'both racks',
    async () =>
      (await master.client.ask('readMine', { target: '*', targetType: 'glob', names: ['rack'] })).length === 2,
  )
  expect((await master.brine('lb', 'state.apply', 'hosts')).stdout).toContain('ID: a=r1 b=r2')

  await master.brine('a', 'mine.send', 'token', 'hello', 'mine_function=test.echo', 'allow_tgt=lb')
  expect([await got('lb', 'a', 'token,rack'), await got('b', 'a', 'token')]).toEqual([
    { token: { a: 'hello' }, rack: { a: 'r1' } },
    {},
  ])
  expect(await got('b', 'secret:*', 'rack', 'pillar')).toMatch(/cannot be targeted by pillar/)
  await master.brine('a', 'mine.flush')
  expect(await got('b', 'a', 'rack')).toEqual({})
})

test('a pillar that reads the mine renders once for all, and follows the mine, grains, keys and who may read', async () => {
  const { master } = await startFleet({
    pillar: {
      'top.sls': "base: {'*': [p, q]}",
      'p.sls': "all: {{ salt['mine.get']('*', 'note') | json }}",
      'q.sls':
        "web: {{ salt.saltutil.runner('mine.get', tgt='role:web', fun='note', tgt_type='grain') | list | json }}",
    },
    minions: { a: {}, b: {}, c: {} },
  })
  const send = (id: string, ...args: string[]) =>
    master.brine(id, 'mine.send', 'note', 'mine_function=test.echo', ...args)
  const pillarOf = async (id: string) => json(await master.brine(id, 'pillar.items', '--out=json'))[id]
  const renders = async () => (await master.client.ask('health', {})).pillar.renders.count

  await Promise.all([send('a', 'one'), send('c', 'three')])
  expect(await pillarOf('a')).toEqual({ all: { a: 'one', c: 'three' }, web: [] })
  const before = await renders()
  await send('a', 'one')
  expect(await pillarOf('b')).toEqual({ all: { a: 'one', c: 'three' }, web: [] })
  expect(await renders()).toBe(before)

  await send('a', 'two')
  await master.brine('a', 'grains.setval', 'role', 'web')
  await master.key('-d', 'c', '-y')
  await until('the grain', async () => (await pillarOf('b')).web.length > 0)
  expect(await pillarOf('b')).toEqual({ all: { a: 'two' }, web: ['a'] })

  await send('a', 'two', 'allow_tgt=a')
  expect([await pillarOf('a'), await pillarOf('b')]).toEqual([
    { all: { a: 'two' }, web: ['a'] },
    { all: {}, web: [] },
  ])
  await send('a', 'two')
  expect((await pillarOf('b')).all).toEqual({ a: 'two' })
})

test('beacons and states send events', async () => {
  const folder = scratch({ 'etc/motd': 'a' })
  const motd = join(folder, 'etc/motd')
  const { master, minion } = await startFleet({
    states: { 's.sls': 'myco/done: {event.send: [data: {n: 1}, fire_event: ended]}' },
  })
  const event = await listen(master)
  const beacons = {
    inotify: [
      { files: { [motd]: { mask: ['modify', 'delete'] }, [join(folder, 'logs')]: { recurse: true, auto_add: true } } },
    ],
    load: [{ averages: { '1m': [9000, 9999] } }, { interval: 60 }],
    diskusage: [{ '/': '0%' }, { interval: 60 }],
    nonsense: [],
  }
  await minion('a', { beacons }).start()
  expect((await event('salt/minion/a/start')).data).toMatchObject({ id: 'a' })
  expect((await event('salt/beacon/a/load/')).data).toMatchObject({ id: 'a', '5m': expect.any(Number) })
  expect((await event('salt/beacon/a/diskusage/')).data).toMatchObject({ mount: '/' })
  expect(minion('a').log).toMatch(/the beacon 'nonsense' is off/)

  writeFiles(folder, { 'etc/new': 'replaced', 'logs/deep/kept': '' })
  renameSync(join(folder, 'etc/new'), motd)
  expect((await event(`salt/beacon/a/inotify/${motd}`, 'IN_MODIFY')).data).toMatchObject({ path: motd })
  await event('/logs', 'IN_CREATE|IN_ISDIR')
  rmSync(motd)
  writeFiles(folder, { 'logs/deep/file': '' })
  await Promise.all([event(motd, 'IN_DELETE'), event('/logs/deep', 'IN_CREATE')])

  await master.brine('a', 'state.apply', 's')
  expect((await event('myco/done')).data).toMatchObject({ id: 'a', data: { n: 1 } })
  expect((await event('/a/ended')).tag).toMatch(/^salt\/state_result\/\d{20}\/a\/ended$/)
})

test('the service beacon tells when a service stops', async () => {
  const bin = scratch()
  writeFileSync(join(bin, 'systemctl'), `#!/bin/sh\n[ "$1" != is-active ] || [ ! -e ${bin}/"$4".down ]\n`, {
    mode: 0o755,
  })
  const { master, minion } = await startFleet()
  const event = await listen(master)
  const beacons = {
    service: [{ services: { web: { onchangeonly: true, emitatstartup: false }, db: null } }, { interval: 0.2 }],
  }
  await minion('a', { beacons }).start({ env: { PATH: `${bin}:${process.env.PATH}` } })
  expect((await event('/service/db')).data).toMatchObject({ db: { running: true } })
  writeFiles(bin, { 'web.down': '' })
  expect((await event('/service/web')).data).toMatchObject({ service_name: 'web', web: { running: false } })
})
