import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Fleet, type Master } from '../../../scripts/fleet/fleet.ts'
import { startFleet, until } from '../../support/fleet.ts'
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
  await logs(master, /reaction 'unmatched' of salt:\/\/start.sls failed .*no minions matched/)
})

test('what an event holds stays data', async () => {
  const { master } = await startFleet({
    master: { reactor: [{ note: ['salt://raw.sls', 'salt://quoted.sls'] }] },
    states: {
      'raw.sls': 'raw:\n  runner.event.send:\n    - tag: out/raw\n    - data:\n        text: {{ data.text }}\n',
      'quoted.sls': send('out/quoted', '{text: {{ data.text | json }}}'),
    },
  })
  const out = await listen(master, 'out/*')
  const texts = [`x\n${send('out/added')}`, 'x {{ 6 * 7 }}']
  for (const text of texts) await fire(master, 'note', { text })
  expect((await out.first(3)).map(({ tag, data }) => [tag, data.text]).sort()).toEqual([
    ['out/quoted', texts[0]],
    ['out/quoted', texts[1]],
    ['out/raw', texts[1]],
  ])
  await logs(master, /raw.sls failed .*several lines from the event/)
})

test('a loop ends at the depth limit, or at the rate limit if it hides its depth', async () => {
  const { master } = await startFleet({
    master: {
      reactor_max_depth: 3,
      reactor_rate_limit: 5,
      reactor: [
        { 'salt/job/*/ret/*': 'salt://job.sls' },
        { again: 'salt://again.sls' },
        { hidden: 'salt://hidden.sls' },
      ],
    },
    minions: { web1: {} },
    states: {
      'job.sls': 'ping: {local.test.ping: [tgt: web1]}',
      'again.sls': send('again'),
      'hidden.sls': send('acted', '{id: {{ data.id }}}'),
    },
  })
  const [again, acted] = await Promise.all([listen(master, 'again'), listen(master, 'acted')])
  await master.brine('web1', 'test.ping')
  await fire(master, 'again')
  for (const file of ['job', 'again']) await logs(master, new RegExp(`${file}.sls failed .*reactor_max_depth`))
  expect(await master.client.ask('jobs', { limit: 100 })).toHaveLength(4)
  expect(again.heard).toHaveLength(4)

  for (const id of [...Array(8).fill('noisy'), 'calm']) await fire(master, 'hidden', { id })
  expect((await acted.first(6)).map(({ data }) => data.id).sort()).toEqual(['calm', ...Array(5).fill('noisy')])
  await logs(master, /hidden.sls failed .*reactor_rate_limit/)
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
