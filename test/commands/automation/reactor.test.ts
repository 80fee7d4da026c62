import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { Fleet, type Master } from '../../../scripts/fleet/fleet.ts'
import { decodeArguments } from '../../../shared/protocol/job.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'
import { fire, listen } from './listener.ts'

const send = (tag: string, data = '{}') => `${tag}: {runner.event.send: [args: [tag: ${tag}, data: ${data}]]}\n`
const logs = (master: Master, pattern: RegExp) => until(`${pattern} in the log`, () => pattern.test(master.log))
const processIds = (master: Master) =>
  Array.from(master.log.matchAll(/run in process (\d+)/g), ([, pid]) => Number(pid))

function hasEnded(pid: number): boolean {
  try {
    return /\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return true
  }
}

test('reactions accept a key, send jobs and call runners, in both styles of argument', async () => {
  const folder = scratch({ 'one.sls': send('done/absolute') })
  const { master, minion } = await startFleet({
    master: {
      auto_accept: false,
      reactor: [
        { 'salt/auth': 'salt://auth.sls' },
        { 'salt/minion/*/start': ['salt://missing.sls', 'salt://broken.sls', 'salt://start.sls', `${folder}/*.sls`] },
      ],
    },
    states: {
      'auth.sls': "{% if data.act == 'pend' %}accept: {wheel.key.accept: [match: {{ data.id | json }}]}{% endif %}",
      'broken.sls': '\n{{ data.nothing }}',
      'start.sls': `
unmatched: {local.test.ping: [tgt: db*]}
new: {local.test.arg: [tgt: {{ data.id }}, args: [seen: {{ tag }}]]}
old: {cmd.test.arg: [tgt: [{{ data.id }}], tgt_type: list, arg: [a, b=1], kwarg: {c: 2}]}
runner: {runner.event.send: [tag: done/runner, data: {mine: {{ salt['mine.get']('*', 'x') | json }}}]}`,
    },
  })
  const [returns, done] = await Promise.all([listen(master, 'salt/job/*/ret/web1'), listen(master, 'done/*')])
  await minion('web1', { acceptance_wait_time: 0.1 }).start()
  const results = (await returns.first(2)).sort((a, b) => (a.tag < b.tag ? -1 : 1)).map(({ data }) => data.return)
  expect(results).toMatchObject([
    { kwargs: { seen: 'salt/minion/web1/start' } },
    { args: ['a'], kwargs: { b: 1, c: 2 } },
  ])
  expect((await done.first(2)).map(({ tag }) => tag).sort()).toEqual(['done/absolute', 'done/runner'])
  await logs(master, /reaction salt:\/\/missing.sls failed .*no such file/)
  await logs(master, /reaction salt:\/\/broken.sls failed for the event salt\/minion\/web1\/start: [\s\S]*broken.sls:2/)
  await logs(master, /reaction salt:\/\/start.sls failed .*ID 'unmatched': no minions matched/)

  const history = json(await master.run('reactor.history', 'tag=salt/minion/*', '--out=json'))
  const ofStart = history.find(({ file }) => file === 'salt://start.sls')
  expect(ofStart).toMatchObject({
    tag: 'salt/minion/web1/start',
    rule: 'salt/minion/*/start',
    errors: [expect.stringContaining('unmatched')],
  })
  expect(Object.values(ofStart.jobs).map(({ fun }) => fun)).toEqual(['test.arg', 'test.arg', 'runner.event.send'])
  const failed = json(await master.run('reactor.history', 'failed=True', '--out=json'))
  expect(failed.map(({ file }) => file).sort()).toEqual(['salt://broken.sls', 'salt://missing.sls', 'salt://start.sls'])
  expect((await master.run('doctor')).stdout).toMatch(/^LOOK +reactions +3 reactions failed/m)
})

test('a chain of reactions ends at the depth limit', async () => {
  const { master } = await startFleet({
    master: {
      reactor_max_depth: 3,
      reactor: [{ 'salt/job/*/ret/*': 'salt://job.sls' }, { again: 'salt://again.sls' }],
    },
    minions: { web1: {} },
    states: { 'job.sls': 'ping: {local.test.ping: [tgt: web1]}', 'again.sls': send('again') },
  })
  const again = await listen(master, 'again')
  await master.brine('web1', 'test.ping')
  await fire(master, 'again')
  for (const file of ['job', 'again']) await logs(master, new RegExp(`${file}.sls failed .*reactor_max_depth`))
  expect(await master.client.ask('jobs', { minion: 'web1', limit: 100 })).toHaveLength(4)
  expect(await again.first(4)).toHaveLength(4)
  expect(again.heard).toHaveLength(4)
})

test('a burst waits its turn, in order, and holds up no other source', async () => {
  const { master } = await startFleet({
    master: { reactor_rate_limit: 5, reactor_worker_threads: 1, reactor: [{ in: 'salt://echo.sls' }] },
    states: { 'echo.sls': send('out', '{id: {{ data.id }}, n: {{ data.n }}}') },
  })
  const out = await listen(master, 'out')
  // Only an event that comes after a reaction can look like its effect.
  for (let n = 0; n < 6; n++) {
    await fire(master, 'in', { id: 'noisy', n })
    await out.first(n + 1)
  }
  for (let n = 6; n < 100; n++) await fire(master, 'in', { id: 'noisy', n })
  await fire(master, 'in', { id: 'calm', n: 0 })
  const heard = (await out.first(101)).map(({ data }) => data)
  expect(heard.filter(({ id }) => id === 'noisy').map(({ n }) => n)).toEqual([...Array(100).keys()])
  expect(heard.at(-1).id).toBe('noisy')
  expect(json(await master.run('reactor.history', 'failed=True', '--out=json'))).toEqual([])
})

test('a loop that hides its cause is stopped, and doctor says so', async () => {
  const { master } = await startFleet({
    master: { reactor_rate_limit: 5, reactor: [{ changed: 'salt://mend.sls' }] },
    states: { 'mend.sls': send('mended') },
  })
  // As a beacon would, on a file that the reaction writes.
  const done = new AbortController()
  onTestFinished(() => done.abort())
  const batches = master.client.stream('events', { patterns: ['mended'] }, done.signal)
  await batches.next()
  void (async () => {
    for await (const { events } of batches) for (const _ of events) await fire(master, 'changed', { id: 'web1' })
  })().catch(() => {})
  await fire(master, 'changed', { id: 'web1' })
  await until('the loop to be stopped', () => /mend.sls failed .*is a loop/.test(master.log), 180_000)
  await until('doctor to tell of it', async () =>
    /^LOOK +reactions .*is a loop/m.test((await master.run('doctor')).stdout),
  )
}, 200_000)

test('reactions that wait when the master is killed each start once, and a runner that was under way is not run again', async () => {
  const gate = join(scratch(), 'gate')
  const wait = `timeout 60 sh -c "until [ -e ${gate} ]; do sleep 0.05; done"`
  const { master } = await startFleet({
    master: { reactor_rate_limit: 0, reactor: [{ in: 'salt://job.sls' }, { slow: 'salt://slow.sls' }] },
    minions: { web1: {} },
    states: {
      'job.sls': `{% if data.n == 30 %}{% do salt['cmd.run']('${wait}') %}{% endif %}
a: {local.test.echo: [tgt: web1, timeout: 600, arg: [{{ data.n }}]]}`,
      'slow.sls': `a: {runner.salt.execute: [tgt: web1, fun: test.true]}\nb: {runner.test.sleep: [arg: [60]]}`,
    },
  })
  await fire(master, 'slow')
  for (let n = 0; n < 100; n++) await fire(master, 'in', { n })
  const jobs = async (fun: string) =>
    (await master.client.ask('jobs', { limit: 1000 })).filter((job) => job.fun === fun).reverse()
  const statusOf = async (fun: string) => {
    const [job] = await jobs(fun)
    return job && (await master.client.ask('job', { jid: job.jid })).deliveries[0].status
  }
  await until(
    'some to start',
    async () => (await jobs('test.echo')).length === 30 && (await statusOf('runner.test.sleep')) === 'running',
  )
  await master.stop('SIGKILL')
  writeFileSync(gate, '')
  await master.start()
  await until('the rest to start', async () => (await jobs('test.echo')).length >= 100)
  expect((await jobs('test.echo')).map(({ args }) => decodeArguments(args).positional[0])).toEqual([
    ...Array(100).keys(),
  ])
  await until(
    'the runners to end',
    async () =>
      (await statusOf('runner.test.sleep')) === 'interrupted' &&
      (await statusOf('runner.salt.execute')) === 'succeeded',
  )
  expect(await jobs('test.true')).toHaveLength(1)
})

test('an event that is met again starts nothing twice, though its IDs are random', async () => {
  const reaction = (text: string) => `id{{ range(99999) | random }}${text}: {runner.test.arg: [arg: [${text}]]}\n`
  const { master } = await startFleet({
    master: { reactor: [{ in: 'salt://two.sls' }] },
    states: { 'two.sls': reaction('a') + reaction('b') },
  })
  const started = () => master.client.ask('jobs', { limit: 100 })
  const collection = 'reactor-cursors-v1'
  const cursors = await master.client.ask('records', { collection, limit: 10 })
  await fire(master, 'in')
  await until('both to start', async () => (await started()).length === 2)

  const [first] = processIds(master)
  process.kill(first, 'SIGSTOP')
  for (const { key, value } of cursors) await master.client.ask('putRecord', { collection, key, value })
  process.kill(first, 'SIGKILL')
  await fire(master, 'in')
  const { position } = await master.client.ask('events', { patterns: [] })
  await until(
    'the next event',
    async () => (await started()).filter(({ cause }) => cause.reaction.event === position).length === 2,
  )
  expect(await started()).toHaveLength(4)
})

test('events wait while the process starts and restarts, a slow rule holds up no other, and it ends with the master', async () => {
  const gate = join(scratch(), 'gate')
  const { master } = await startFleet({
    master: { reactor: [{ slow: 'salt://slow.sls' }, { in: 'salt://echo.sls' }] },
    states: {
      'echo.sls': send('out/echo', '{n: {{ data.n }}}'),
      'slow.sls': `{% do salt['cmd.run']('timeout 60 sh -c "until [ -e ${gate} ]; do sleep 0.05; done"') %}${send('out/slow')}`,
    },
  })
  const out = await listen(master, 'out/*')
  await fire(master, 'slow')
  await fire(master, 'in', { n: 1 })
  await out.first(1)
  writeFiles('/', { [gate]: '' })
  await out.first(2)

  const [first] = processIds(master)
  process.kill(first, 'SIGKILL')
  await until('the master to notice', () => !existsSync(`/proc/${first}`))
  await fire(master, 'in', { n: 2 })
  expect(await out.first(3)).toMatchObject([{ data: { n: 1 } }, { tag: 'out/slow' }, { data: { n: 2 } }])
  expect(master.log).toMatch(/process ended \(SIGKILL\)/)

  await master.stop('SIGKILL')
  await until('the process to end', () => hasEnded(processIds(master)[1]))
})

test('the schedule runs runners and fleet jobs, and logs their failures', async () => {
  const { master } = await startFleet({
    master: {
      schedule: {
        tick: { function: 'event.send', args: ['tick'], seconds: 0.2 },
        ping: { function: 'test.ping', tgt: 'kernel:*', tgt_type: 'grain', seconds: 0.2 },
        nightly: { function: 'state.orch', args: ['bad'], days: 1, run_on_start: true },
      },
    },
    minions: { web1: {} },
    states: { 'bad.sls': 'doomed: test.fail_without_changes' },
  })
  const [ticks, pings] = await Promise.all([listen(master, 'tick'), listen(master, 'salt/job/*/ret/web1')])
  await ticks.first(2)
  expect((await pings.first(2)).map(({ data }) => data.return)).toEqual([true, true])
  await logs(master, /schedule entry 'nightly' failed: state.orch did not succeed: .*'doomed'/)
  await master.stop()
  expect(processIds(master).map(hasEnded)).toEqual([true])
})

test('a master with neither starts no process, and one with a rule that cannot work does not start', async () => {
  const { master } = await Fleet.create(scratch())
  for (const [settings, message] of [
    [{ reactor: [{ a: 'relative.sls' }] }, "'relative.sls' must be a salt:// URL or an absolute path"],
    [{ reactor: [], schedule: { a: { function: 'doctor', cron: 'never' } } }, "'never' is not a cron pattern"],
  ] as const)
    expect(await master.configure(settings).launch().ended()).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(message),
    })

  const plain = (await startFleet()).master
  await plain.run('manage.up')
  expect(processIds(plain)).toEqual([])
})
