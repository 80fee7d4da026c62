import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { EVERYTHING, shareApiFleet } from '../../support/api.ts'
import { json, until } from '../../support/fleet.ts'
import { gatedJob } from '../../support/gates.ts'
import { scratch } from '../../support/scratch.ts'

const shared = shareApiFleet(
  { admin: EVERYTHING, dev: ['test.ping', { 'a or b': ['test.true'] }] },
  {
    master: { publisher_acl_blacklist: { modules: ['test.fib'] } },
    minions: { a: { grains: { well: true } }, b: { grains: { well: false } }, c: { grains: { well: true } } },
    states: {
      'app.sls': 'app: test.succeed_with_changes',
      'deploy.sls': `
deploy:
  salt.state:
    - tgt: '*'
    - sls: app
    - batch: 1
    - check: grains.get
    - check_arg: [well]
    - fail_minions: {{ pillar.get('excused', []) | json }}`,
    },
  },
)

const jidIn = (text: string) => /\d{20}/.exec(text)?.[0] as string
const asCheck = ({ script }) => `cmd.run '${script}' template=jinja`
const record = async (jid: string) => json(await shared.master.run('jobs.list_job', jid, '--out=json'))

test('each batch waits for the check of the one before, through crashes, and the last check decides the exit status', async () => {
  const { master } = shared
  const check = gatedJob()
  const jid = jidIn((await master.brine('*', 'test.ping', '-b', '2', '--check', asCheck(check), '--async')).stdout)
  await Promise.all([check.reaches('a'), check.reaches('b')])
  check.release('a')
  await master.stop('SIGKILL')
  await master.start()
  expect((await record(jid)).Status).toEqual({ a: 'succeeded', b: 'succeeded', c: 'queued' })

  check.release('b')
  await check.reaches('c')
  await master.stop('SIGKILL')
  await master.start()
  const attached = master.run('jobs.attach', jid)
  check.release('c', 1)
  expect(await attached).toMatchObject({ status: 1, stderr: expect.stringMatching(/check of batch 2 .* failed on c/) })
  expect([...'abc'].map((id) => check.pidsOf(id).length)).toEqual([1, 1, 1])
  expect(Object.values((await record(jid)).Children)).toMatchObject([
    { Function: 'cmd.run', Target: 'a,b', Parent: jid, Status: { succeeded: 2 } },
    { Function: 'cmd.run', Target: 'c', Parent: jid, Status: { failed: 1 } },
  ])

  check.release('c', 0)
  expect(await master.run('jobs.retry', jid)).toMatchObject({ status: 0 })
  expect([...'abc'].map((id) => check.pidsOf(id).length)).toEqual([1, 1, 2])
})

test('False fails a check, which also goes to a minion where the job failed', async () => {
  const { master } = shared
  const ended = await master.brine('*', 'cmd.run', 'false', '-b', '1', '--check', 'grains.get well', '--out=json')
  expect(json(ended).c).toMatch(/Not started/)
  expect(ended.stderr).toMatch(/2 failed, 1 not started[\s\S]*check of batch 2 .* failed on b/)
  const alone = await master.brine('*', 'test.ping', '--check', 'test.true')
  expect([alone.status, alone.stderr]).toEqual([64, expect.stringContaining('--check needs --batch')])
})

test('cancelling a rollout cancels its check', async () => {
  const { master } = shared
  const check = gatedJob()
  const jid = jidIn((await master.brine('a', 'test.ping', '--canary=1', '--check', asCheck(check), '--async')).stdout)
  await check.reaches('a')
  await master.run('jobs.cancel', jid)
  expect(await master.run('jobs.attach', jid)).toMatchObject({ status: 3, stderr: expect.stringMatching(/cancelled/) })
  await until('the check to end', async () => Object.values((await record(jid)).Children)[0].Status.cancelled === 1)
})

test('an orchestration fails with its check, unless that minion may fail, and a dry run sends none', async () => {
  const orchestrate = (...more: string[]) => shared.master.run('state.orch', 'deploy', ...more)
  const stopped = await orchestrate()
  expect([stopped.status, stopped.stdout]).toEqual([1, expect.stringMatching(/rollout stopped: .* failed on b/)])
  expect((await orchestrate('pillar={excused: [b]}')).status).toBe(0)
  expect((await orchestrate('test=True')).status).toBe(0)
})

test("through the API, a check takes the caller's own permissions, and its secrets are not stored in the clear", async () => {
  const { admin, dev } = shared.users
  const low = { client: 'local_batch', tgt: '*', fun: 'test.ping', batch: 1 }
  for (const check of ['cmd.run', 'test.true']) {
    const { status, text } = await dev.post('/', [{ ...low, check }])
    expect([status, text]).toEqual([401, expect.stringContaining(check)])
  }
  expect((await admin.post('/', [{ ...low, check: 'test.fib' }])).text).toContain('publisher_acl_blacklist')
  expect((await dev.post('/', [{ ...low, tgt: 'a', check: 'test.true' }])).body).toEqual({ return: [{ a: true }] })

  const stopped = await admin.post('/', [{ ...low, check: 'grains.get', check_arg: 'well' }])
  expect(stopped.body).toMatchObject({ status: 424, return: [{ a: true }, { b: true }, { c: false }] })

  const secret = 'hunter2-'.repeat(6)
  const request = { tgt: 'a', fun: 'test.ping', batch: 1, check: 'test.false', check_kwarg: { password: secret } }
  const { jid } = (await admin.post('/v1/jobs', request)).body
  await until('the stop', async () => (await admin.get(`/v1/jobs/${jid}`)).body.stop)
  expect(JSON.stringify(await record(jid))).not.toContain(secret)
  const backup = join(scratch(), 'backup')
  await shared.master.client.ask('backup', { path: backup })
  const { job } = await shared.master.client.ask('job', { jid })
  expect(Buffer.from(job.rollout.check.args, 'base64').includes(secret)).toBe(true)
  expect(readFileSync(backup).includes(job.rollout.check.args)).toBe(false)
})
