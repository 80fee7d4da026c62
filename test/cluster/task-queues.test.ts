import { expect, test } from 'vitest'
import type { Master } from '../../scripts/fleet/fleet.ts'
import { parseArguments } from '../../shared/cli/arguments.ts'
import { encodeArguments } from '../../shared/protocol/job.ts'
import { fire, listen } from '../commands/automation/listener.ts'
import { startCluster } from '../support/cluster-fleet.ts'
import { until } from '../support/fleet.ts'
import { history, Ledger, outcomes, run } from '../support/jobs.ts'
import { ledgerRunner } from '../support/ledger-runner.ts'

const command = (line: string) => `[tgt: web, arg: [${JSON.stringify(line)}]]`
const jobsOf = async (master: Master, fun: string) => (await history(master)).filter((job) => job.fun === fun)

test('each event is reacted to once and in order, and each turn of the schedule runs once', async () => {
  const { masters, minion } = await startCluster({
    master: {
      reactor: [{ go: 'salt://go.sls' }],
      schedule: {
        tick: { function: 'event.send', args: ['tick'], cron: '* * * * * *' },
        ping: { function: 'test.true', tgt: 'web', seconds: 1 },
        start: { function: 'event.send', args: ['start'], run_on_start: true },
      },
    },
    states: {
      'go.sls':
        'tell: {runner.event.send: [tag: done, data: {n: {{ data.n }}}]}\necho: {local.test.echo: [tgt: web, arg: [{{ data.n }}]]}',
    },
  })
  const [a, b] = masters
  await minion('web').start()
  await a.sees('web')
  const [done, ticks] = await Promise.all([listen(b, 'done'), listen(b, 'tick')])
  const startedAt = Date.now()
  for (let n = 0; n < 10; n++) await fire(masters[n % 2], 'go', { n })
  await done.first(10)
  await ticks.first(5)
  const echoes = await until('the jobs', async () => {
    const jobs = await jobsOf(a, 'test.echo')
    return jobs.length >= 10 && jobs.reverse()
  })
  const echoed = await Promise.all(echoes.map(async ({ jid }) => Number((await outcomes(a, jid))[0].value)))
  expect(echoed).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])
  expect(done.heard.map(({ data }) => data.n).sort()).toEqual(echoed)

  // Two masters that both ran every turn would have run twice this many.
  const pings = (await jobsOf(a, 'test.true')).filter(({ createdAt }) => createdAt >= startedAt)
  const mostTurns = Math.ceil((Date.now() - startedAt) / 1000) + 2
  expect(ticks.heard.length).toBeLessThanOrEqual(mostTurns)
  expect(pings.length).toBeLessThanOrEqual(mostTurns)
  expect(pings.length).toBeGreaterThan(0)

  await a.stop('SIGKILL')
  await ticks.first(ticks.heard.length + 3)
})

test('a reaction, an orchestration, a scheduled job and a rollout outlive their master, and repeat no job', async () => {
  const ledger = new Ledger()
  const { masters, minion } = await startCluster({
    master: { reactor: [{ deploy: ['salt://first.sls', 'salt://slow.sls'] }] },
    states: {
      'first.sls': `
first: {local.cmd.run: ${command(`${ledger.write('first')} # {{ range(50000) | random }}`)}}
orchestrate: {runner.state.orchestrate: [mods: steps]}`,
      'slow.sls': `{% do salt['cmd.run']('${ledger.hold('rendering')}', python_shell=True) %}
last: {local.cmd.run: ${command(ledger.write('last'))}}`,
      'steps.sls': `
one: {salt.function: [name: cmd.run, tgt: web, arg: ['${ledger.hold('one')}']]}
two: {salt.function: [name: cmd.run, tgt: web, arg: ['${ledger.write('two')}'], require: [salt: one]]}`,
    },
  })
  const [doomed, heir] = masters
  await Promise.all(['web', 'web2'].map((id) => minion(id).start()))
  await Promise.all(masters.map((master) => master.stop()))
  const schedule = {
    daily: { function: 'cmd.run', tgt: 'web', args: [ledger.hold('daily')], days: 1000, run_on_start: true },
  }
  for (const master of masters) master.configure({ schedule, timeout: 100 })
  await doomed.start()
  await doomed.sees('web', 'web2')
  await fire(doomed, 'deploy')
  const args = encodeArguments(parseArguments([ledger.hold('rolled')]))
  const check = { fun: 'cmd.run', args: encodeArguments(parseArguments([ledger.write('checked')])) }
  const rollout = { window: { count: 1 }, check }
  const { jid = '' } = await doomed.client.ask('submit', {
    target: '*',
    targetType: 'glob',
    fun: 'cmd.run',
    args,
    rollout,
  })
  for (const name of ['first', 'rendering', 'one', 'daily', 'rolled']) await ledger.shows(name)

  await doomed.stop('SIGKILL')
  await heir.start()
  const ends = await listen(heir, 'salt/run/*/ret')
  for (const name of ['rendering', 'one', 'daily', 'rolled']) ledger.release(name)
  expect((await ends.first(1))[0].data.success).toBe(true)
  expect(await outcomes(heir, jid)).toMatchObject([{ status: 'succeeded' }, { status: 'succeeded' }])
  await ledger.shows('last')
  // The template runs again. No job does.
  expect(ledger.entries.sort().join(' ')).toBe(
    'checked checked daily first last one rendering rendering rolled rolled two',
  )
  expect(await jobsOf(heir, 'cmd.run')).toHaveLength(8)
})

test('a frozen master does not keep a reaction from the others', async () => {
  const ledger = new Ledger()
  const { masters, minion } = await startCluster({
    master: { reactor: [{ go: 'salt://go.sls' }] },
    states: {
      'go.sls': `{% do salt['cmd.run']('${ledger.hold('rendering')}', python_shell=True) %}
act: {local.cmd.run: ${command(ledger.write('acted'))}}`,
    },
  })
  const [frozen, other] = masters
  await other.stop()
  await fire(frozen, 'go')
  await ledger.shows('rendering')
  frozen.daemon?.child.kill('SIGSTOP')
  await other.start()
  await minion('web', [other]).start()
  ledger.release('rendering')
  await ledger.shows('acted')

  frozen.daemon?.child.kill('SIGCONT')
  await until('its reactor to start again', () => frozen.log.match(/run in process/g)?.length === 2)
  expect(await jobsOf(frozen, 'cmd.run')).toHaveLength(1)
})

test('a loop of reactions ends at the depth limit although its steps change masters', async () => {
  const { masters, minion } = await startCluster({
    master: { reactor: [{ loop: 'salt://loop.sls' }, { 'salt/job/*/ret/*': 'salt://loop.sls' }], reactor_max_depth: 6 },
    states: { 'loop.sls': "again: {local.test.true: [tgt: {{ 'db' if data.get('id') == 'web' else 'web' }}]}" },
  })
  await Promise.all([minion('web', [masters[0]]).start(), minion('db', [masters[1]]).start()])
  await fire(masters[0], 'loop')
  await until('the loop to be stopped', () => masters.some(({ log }) => log.includes('reactor_max_depth')))
  expect(await jobsOf(masters[0], 'test.true')).toHaveLength(6)
})

test('old jobs are dropped even while Redis is too full to take a task', async () => {
  const { masters, minion, redis } = await startCluster({ masters: 1, master: { keep_jobs_seconds: 4 } })
  const [master] = masters
  await minion('web').start()
  await run(master, 'web', 'test.ping')
  await redis.nodes[0].call('CONFIG', 'SET', 'maxmemory', 1)
  await until('the job to be dropped', async () => (await history(master)).length === 0)
  expect(await master.run('manage.up')).toMatchObject({ status: 69, stderr: expect.stringContaining('maxmemory') })

  await redis.nodes[0].call('CONFIG', 'SET', 'maxmemory', 0)
  await until('the master to serve again', async () => (await master.brine('web', 'test.ping')).status === 0)
})

test('a waiting command, a rollout, the reactor and the schedule go on after Redis fails over', async () => {
  const ledger = new Ledger()
  const { masters, minion, redis } = await startCluster({
    redis: { replicas: 2, sentinels: 3 },
    master: {
      reactor: [{ go: 'salt://go.sls' }],
      schedule: { tick: { function: 'event.send', args: ['tick'], seconds: 1 } },
    },
    states: { 'go.sls': `act: {local.cmd.run: ${command(ledger.write('reacted'))}}` },
  })
  const [a, b] = masters
  await Promise.all([minion('db', [b]).start(), minion('web', [b]).start()])
  const rollout = a.command('brine', ['*', '--batch=1', '-t', '100', ...ledger.heldJob('rolled')])
  await ledger.shows('rolled')

  const old = await redis.primary()
  old.freeze()
  ledger.release('rolled')
  await until('a failover', async () => (await redis.primary()) !== old)
  expect(await rollout.ended()).toMatchObject({ status: 0 })
  await (await listen(a, 'tick')).first(2)
  await fire(b, 'go')
  await ledger.shows('reacted')
  expect(ledger.entries).toEqual(['rolled', 'rolled', 'reacted'])
})

test('an interval is counted once for the cluster, however often its masters restart', async () => {
  const ledger = new Ledger()
  const entry = (name: string) => ({ function: 'ledger.write', args: [name] })
  const schedule = {
    weekly: { ...entry('weekly'), days: 7 },
    short: { ...entry('short'), seconds: 6 },
    tick: { ...entry('tick'), seconds: 0.2 },
  }
  const startedAt = performance.now()
  const { masters } = await startCluster({ master: { schedule }, states: ledgerRunner(ledger) })
  const runs = (name: string) => ledger.entries.filter((each) => each === name).length
  for (let n = 0; n < 2 || runs('short') === 0; n++) {
    await Promise.all(masters.map((master) => master.stop()))
    const before = runs('tick')
    await masters[n % 2].start()
    await until('its schedule to run', () => runs('tick') > before)
  }
  expect(runs('weekly')).toBe(0)
  expect(runs('short')).toBeLessThanOrEqual((performance.now() - startedAt) / 6000)
})
