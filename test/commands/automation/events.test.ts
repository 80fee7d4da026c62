import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { encodeArguments } from '../../../shared/protocol/job.ts'
import { fromPayload, toPayload } from '../../../shared/protocol/payload.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { signedIn } from '../../support/peer.ts'
import { scratch } from '../../support/scratch.ts'
import { fire, listen, watch } from './listener.ts'

test('state.event prints the events of a job and of event.send, and ends after count', async () => {
  const { master } = await startFleet({ minions: { web1: {} } })
  const [jobs, pretty, quiet] = await Promise.all([
    watch(master, 'salt/job/*', 'count=2'),
    watch(master, 'tagmatch=app/(up|down)', 'count=1', 'pretty=True'),
    watch(master, 'app/*', 'count=2', 'quiet=True'),
  ])
  await master.brine('web1', 'test.echo', 'hello')
  await fire(master, 'app/upper')
  expect(json(await master.run('event.send', 'app/up', '{z: 1, a: "\\e[2J"}', '--out=json'))).toBe(true)

  const [sent, returned] = (await jobs.ended()).stdout.split('\n').map((line) => line.split('\t'))
  const { jid, ...job } = JSON.parse(sent[1])
  expect([sent[0], returned[0]]).toEqual([`salt/job/${jid}/new`, `salt/job/${jid}/ret/web1`])
  expect(job).toMatchObject({ fun: 'test.echo', arg: ['hello'], tgt: 'web1', minions: ['web1'] })
  expect(JSON.parse(returned[1])).toMatchObject({ jid, id: 'web1', return: 'hello', success: true, retcode: 0 })
  expect((await pretty.ended()).stdout).toMatch(
    /^app\/up\t\{\n {4}"_id": \d+,\n {4}"_stamp": ".*",\n {4}"a": "\\u001b\[2J",\n {4}"z": 1\n\}\n$/,
  )
  expect(await quiet.ended()).toMatchObject({ status: 0, stdout: '' })
})

test('state.event prints data that JSON has no form for, and goes on', async () => {
  const { master } = await startFleet()
  const pretty = await watch(master, 'odd', 'count=1', 'pretty=True')
  await master.run('event.send', 'odd', '{1: .nan, b: 2}')
  expect(JSON.parse((await pretty.ended()).stdout.slice('odd\t'.length))).toMatchObject({ 1: 'NaN', b: 2 })
})

test("a minion's event cannot pass for the master's or another minion's", async () => {
  const { fleet, master } = await startFleet()
  const peer = await signedIn(fleet.port, 'web1')
  const events = await listen(master, '*')
  const tags = {
    'app/done': 'app/done',
    'salt/beacon/web1/load/': 'salt/beacon/web1/load/',
    'salt/beacon/db1/load/': 'salt/minion/web1/salt/beacon/db1/load/',
    'salt/minion/db1/start': 'salt/minion/web1/salt/minion/db1/start',
    'salt/job/1/ret/web1': 'salt/minion/web1/salt/job/1/ret/web1',
    'salt/auth': 'salt/minion/web1/salt/auth',
    'brine/release': 'salt/minion/web1/brine/release',
  }
  const data = encodeValue(Dict.of({ id: 'db1' }))
  // Each is sent twice, as after a lost acknowledgement.
  for (const tag of Object.keys(tags)) for (const _ of [1, 2]) await peer.ask('event', { ticket: tag, tag, data })
  const heard = await events.first(7)
  expect(heard.map(({ tag }) => tag)).toEqual(Object.values(tags))
  expect(new Set(heard.map((event) => event.data.id))).toEqual(new Set(['web1']))
})

test('no id is taken that, as a target, would mean other minions', async () => {
  const { fleet, master } = await startFleet()
  for (const id of ['*', 'web?', '[w]eb1', 'web1 '])
    await expect(signedIn(fleet.port, id)).rejects.toThrow(/malformed signIn/)
  expect((await master.client.ask('keys', {})).keys).toEqual([])
})

test('presence events tell of a minion that comes and goes', async () => {
  const { master, minion } = await startFleet({ master: { presence_events: true } })
  const [changes, rolls] = await Promise.all(
    ['change', 'present'].map((kind) => listen(master, `salt/presence/${kind}`)),
  )
  await minion('web1').start()
  await changes.first(1)
  await minion('web1').stop()
  expect((await changes.first(2)).map(({ data }) => [data.new, data.lost])).toEqual([
    [['web1'], []],
    [[], ['web1']],
  ])
  expect((await rolls.first(2)).map(({ data }) => data.present)).toEqual([['web1'], []])
})

const NO_ARGUMENTS = encodeArguments({ positional: [], named: new Dict() })

test('a report that is sent again makes no second event', async () => {
  const { fleet, master } = await startFleet()
  const peer = await signedIn(fleet.port, 'web1')
  const events = await listen(master, 'salt/job/*/ret/*', 'end')
  const job = { target: 'web1', targetType: 'glob', fun: 'test.ping', args: NO_ARGUMENTS } as const
  const { jid = '' } = await master.client.ask('submit', job)
  const payload = toPayload(true)
  const report = { jid, origin: 'master', status: 'succeeded', retcode: 0, offset: 0, size: payload.length } as const
  for (const _ of [1, 2]) await peer.ask('report', { ...report, payload })
  await fire(master, 'end')
  expect((await events.first(2)).map(({ tag }) => tag)).toEqual([`salt/job/${jid}/ret/web1`, 'end'])
})

test('a result is in the store the moment that its event arrives, and after the master is killed', async () => {
  const { master } = await startFleet({ minions: { web1: {} } })
  const { client } = master
  const stored = async (jid: string) => fromPayload((await client.ask('follow', { jid }))[0].payload as Uint8Array)
  const batches = client.stream('events', { patterns: ['salt/job/*/ret/web1'] })
  await batches.next()
  const job = { target: 'web1', targetType: 'glob', fun: 'test.ping', args: NO_ARGUMENTS } as const
  const sending = Promise.all(Array.from({ length: 200 }, () => client.ask('submit', job)))
  const jids: string[] = []
  for await (const { events } of batches) {
    const fresh = events.map(({ tag }) => tag.split('/')[2])
    expect(await Promise.all(fresh.map(stored))).toEqual(fresh.map(() => true))
    if (jids.push(...fresh) === 200) break
  }
  await sending
  await master.stop('SIGKILL')
  await master.start()
  expect(await Promise.all(jids.map(stored))).toEqual(Array(200).fill(true))
})

test('a listener that stalls costs the master bounded memory and others nothing, and is told what has left the store', async () => {
  const { master } = await startFleet({ master: { keep_events_megabytes: 100 } })
  const stalled = await watch(master, 'flood/*', 'quiet=True')
  stalled.child.kill('SIGSTOP')
  const healthy = master.client.stream('events', { patterns: ['flood/*'] })
  await healthy.next()
  const megabytes = () =>
    Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${master.daemon?.child.pid}/status`, 'utf8'))?.[1]) / 1024
  const data = { filler: new Uint8Array(1_000_000) }
  let whenFull = 0
  for (let n = 0; n < 300; n++) {
    await fire(master, `flood/${n}`, data)
    const { events, missed } = (await healthy.next()).value
    expect([events.length, events[0].tag, missed]).toEqual([1, `flood/${n}`, 0])
    if (n === 100) whenFull = megabytes()
  }
  await healthy.return(undefined)
  // Keeping them would take 200 more.
  expect(megabytes() - whenFull).toBeLessThan(150)
  await until('the log to be pruned', async () => {
    const batches = master.client.stream('events', { patterns: ['flood/150'], after: 0 })
    await batches.next()
    const { missed } = (await batches.next()).value
    await batches.return(undefined)
    return missed > 0
  })
  stalled.child.kill('SIGCONT')
  await stalled.logs(/the store no longer has them/)
})

test('state.event misses nothing across a restart of the master, and resumes with since', async () => {
  const { master } = await startFleet()
  const listener = await watch(master, 'n/*', 'count=3')
  await fire(master, 'n/1')
  await until('the first', () => listener.stdout.includes('n/1'))
  listener.child.kill('SIGSTOP')
  await master.stop('SIGKILL')
  await master.start()
  for (const tag of ['n/2', 'n/3']) await fire(master, tag)
  listener.child.kill('SIGCONT')
  const tagsIn = ({ stdout }) => stdout.match(/^n\/\d/gm)
  const { stdout } = await listener.ended()
  expect(tagsIn({ stdout })).toEqual(['n/1', 'n/2', 'n/3'])
  const [, first] = /"_id": (\d+)/.exec(stdout)
  expect(tagsIn(await master.run('state.event', 'n/*', `since=${first}`, 'count=2'))).toEqual(['n/2', 'n/3'])
  expect(tagsIn(await master.run('state.event', 'n/*', 'since=1h', 'count=3'))).toEqual(['n/1', 'n/2', 'n/3'])
  expect(await master.run('state.event', 'since=whenever')).toMatchObject({ status: 1, stdout: '' })
})

test("a minion keeps its events and its beacons' while the master is away, through its own restart too", async () => {
  const watched = scratch()
  const beacons = { inotify: [{ files: { [watched]: { mask: ['create'] } } }] }
  const { master, minion } = await startFleet({ minions: { web1: { beacons, random_reauth_delay: 0.1 } } })
  const { position } = await master.client.ask('events', { patterns: [] })
  await master.stop()
  for (const tag of ['app/1', 'app/2']) expect((await minion('web1').call('event.send', tag)).status).toBe(0)
  writeFileSync(join(watched, 'new'), '')
  const spool = join(minion('web1').folder, 'var/lib/brine/minion/events-v1')
  await until('three in the spool', () => readdirSync(spool).filter((name) => !name.startsWith('.')).length === 3)
  await minion('web1').stop('SIGKILL')
  await master.start()
  await minion('web1').start()
  await until('the spool to empty', () => readdirSync(spool).length === 0)
  const { stdout } = await master.run('state.event', 'app/.*|salt/beacon/.*', `since=${position}`, 'count=3')
  expect(stdout.match(/^\S+/gm)).toEqual(['app/1', 'app/2', `salt/beacon/web1/inotify/${watched}`])
})

test('the mine reaches the runner, and a pillar as far as its minion may read it', async () => {
  const { master, minion } = await startFleet({
    pillar: {
      'top.sls': "base: {'*': [peers]}",
      'peers.sls': `peers: {{ salt['mine.get']('*', 'address') | json }}
by_runner: {{ salt.saltutil.runner('mine.get', tgt='*', fun=['address']) | json }}`,
    },
    minions: { web1: {}, db1: {} },
  })
  const peers = async () => json(await master.brine('*', 'pillar.get', 'peers', '--out=json'))
  expect(await peers()).toEqual({ web1: {}, db1: {} })
  await minion('db1').call('mine.send', 'address', 'mine_function=test.echo', 'text=10.0.0.5', 'allow_tgt=web*')
  expect(await peers()).toEqual({ web1: { db1: '10.0.0.5' }, db1: {} })
  expect(json(await master.brine('*', 'pillar.get', 'by_runner', '--out=json'))).toEqual({
    web1: { address: { db1: '10.0.0.5' } },
    db1: {},
  })
  expect(json(await master.run('mine.get', '*', 'address', '--out=json'))).toEqual({ db1: '10.0.0.5' })
  expect(json(await master.run('mine.get', 'db1', 'address,none', '--out=json'))).toEqual({
    address: { db1: '10.0.0.5' },
  })
})
