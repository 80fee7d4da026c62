import { expect, test } from 'vitest'
import type { Master } from '../../../scripts/fleet/fleet.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { startReceiver } from '../../support/receiver.ts'

const states = {
  'top.sls': 'base: {web1: [fine], odd: [missing]}',
  'fine.sls': 'all well: test.succeed_with_changes',
}
const KEY = 'test_|-all well_|-all well_|-succeed_with_changes'

const healthOf = async (master: Master) => (await master.client.ask('health', {})).webhook

test('a receiver that is down delays no job, is named by doctor, and catches up after the master is killed', async () => {
  const receiver = await startReceiver()
  receiver.answer = () => 302
  const url = `http://127.0.0.1:${receiver.port}/reports`
  const { master, minion } = await startFleet({
    states,
    minions: { web1: {} },
    master: { webhook_url: `${url}?key=not-for-logs`, webhook_headers: { Authorization: 'Bearer abc' } },
  })
  expect((await master.brine('web1', 'state.apply')).status).toBe(0)
  await until('the fault to show', async () => (await healthOf(master)).fault)
  expect(json(await master.run('--out=json', 'doctor')).checks).toContainEqual(
    expect.objectContaining({
      name: 'webhook',
      ok: false,
      reading: `1 reports wait for ${url}; ${url}: HTTP status 302`,
    }),
  )
  expect(master.log).not.toContain('not-for-logs')

  receiver.answer = () => undefined
  expect((await master.brine('web1', 'state.apply', 'fine')).status).toBe(0)
  expect((await minion('web1').call('state.highstate', 'test=True')).status).toBe(0)

  await master.stop('SIGKILL')
  receiver.answer = () => 503
  await master.configure({ keep_jobs_seconds: 0.001 }).start()
  await until('only the jobs that the webhook waits for to be left', async () => {
    const jobs = await master.client.ask('jobs', { limit: 10 })
    return jobs.length === 2
  })
  receiver.answer = () => 200
  await until('the queue to empty', async () => (await healthOf(master)).queued === 0)
  expect(await healthOf(master)).toEqual({ url, queued: 0 })
  expect(receiver.taken.map(({ body }) => body)).toMatchObject([
    { version: 1, id: 'web1', fun: 'state.apply', success: true, retcode: 0, return: { [KEY]: { result: true } } },
    { fun: 'state.highstate', user: 'minion:web1', fun_args: [{ test: true }], return: { [KEY]: { result: null } } },
  ])
  const [{ body, headers }] = receiver.taken
  expect(headers).toMatchObject({ authorization: 'Bearer abc', 'idempotency-key': `${body.jid}/web1` })
})

test('Foreman gets its upload format, and a report that it refuses is kept but holds up no other', async () => {
  const receiver = await startReceiver()
  receiver.answer = ({ job }) => ('odd' in job.result ? 422 : 200)
  const { master } = await startFleet({
    states,
    minions: { odd: {}, web1: {} },
    master: { webhook_url: `http://127.0.0.1:${receiver.port}/salt/api/v2/jobs/upload`, webhook_format: 'foreman' },
  })
  await master.brine('odd', 'state.apply')
  // This never begins, so it is not posted.
  await master.brine('web1', 'state.apply', 'tset=True')
  await master.brine('web1', 'state.apply')
  const { body } = await until('the later report', () => receiver.taken[0])
  expect(body).toEqual({
    job: {
      function: 'state.highstate',
      job_id: expect.stringMatching(/^\d{20}$/),
      result: { web1: { [KEY]: expect.anything() } },
    },
  })
  expect(await until('the refusal to show', async () => (await healthOf(master)).fault)).toMatch(/of odd .* status 422/)

  receiver.answer = () => 200
  const refused = await until('the refused report', () => receiver.taken[1])
  expect(refused.body.job.result).toEqual({ odd: [expect.stringMatching(/missing/)] })
})

test('a report that makes the receiver fail holds up no other', async () => {
  const receiver = await startReceiver()
  let tries = 0
  receiver.answer = ({ id }) => {
    if (id !== 'odd') return 200
    tries++
    return 500
  }
  const { master } = await startFleet({
    states,
    minions: { odd: {}, web1: {} },
    master: { webhook_url: `http://127.0.0.1:${receiver.port}/` },
  })
  for (const id of ['odd', 'web1', 'web1']) await master.brine(id, 'state.apply')
  await until('the later reports', () => receiver.taken.length === 2)
  const triesBefore = tries
  await until('two more tries', () => tries >= triesBefore + 2)
  expect((await healthOf(master)).fault).toMatch(/of odd .* status 500/)

  receiver.answer = () => 200
  await until('the queue to empty', async () => (await healthOf(master)).queued === 0)
  expect(receiver.taken.map(({ body }) => body.id)).toEqual(['web1', 'web1', 'odd'])
})

test('a report that the cap on size drops before it is taken is logged as lost', async () => {
  const receiver = await startReceiver()
  receiver.answer = () => 503
  const { master } = await startFleet({
    states,
    minions: { web1: {} },
    master: { webhook_url: `http://127.0.0.1:${receiver.port}/` },
  })
  await master.brine('web1', 'state.apply')
  expect((await healthOf(master)).queued).toBe(1)

  await master.stop()
  await master.configure({ keep_jobs_megabytes: 0.001 }).start()
  await master.daemon.logs(/past keep_jobs_megabytes, and dropped 1 report that the webhook had not taken/)
  expect((await healthOf(master)).queued).toBe(0)
})
