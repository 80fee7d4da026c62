import { expect, test } from 'vitest'
import { shareApiFleet } from '../../support/api.ts'
import { json, until } from '../../support/fleet.ts'

const shared = shareApiFleet(
  { ada: [{ '*': ['test\\..*'] }, { a: [{ 'cmd.run': { args: ['uptime'] } }] }, '@jobs'] },
  {
    pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': 'db: {password: hunter2-hunter2}' },
    master: { publisher_acl_blacklist: { modules: ['test.fib'] }, peer: { a: ['.*'] } },
    minions: { a: {}, b: {} },
  },
)

test('a compound call is one job, with a result for each function and its secrets masked', async () => {
  const { master } = shared
  const call = ['a', 'no.such,pillar.get,grains.get', ',', 'db:password', ',', 'key=id']
  const real = await master.brine(...call, '--out=json', '--metadata={ticket: 7, token: hunter3-hunter3}')
  expect(real.status).toBe(1)
  expect(json(real).a).toEqual({
    'no.such': expect.stringContaining('is not available'),
    'pillar.get': 'hunter2-hunter2',
    'grains.get': 'a',
  })
  await master.brine('a', 'test.ping,hashutil.hmac_compute', ',', 'text', 'hunter4-hunter4')
  const history = await master.run('jobs.list_jobs', '--out=json')
  expect(Object.keys(json(history))).toHaveLength(2)
  const found = await master.run('jobs.last_run', 'metadata={ticket: 7}', '--out=json')
  expect(Object.values(json(found))).toMatchObject([{ Function: call[1], Metadata: { ticket: 7 } }])
  expect(history.stdout + found.stdout).not.toContain('hunter')
  expect(json(await master.run('jobs.list_jobs', 'search_metadata={ticket: 8}', '--out=json'))).toEqual({})
})

test('each function of a compound call must be permitted, on every minion', async () => {
  const { master, minions, users } = shared
  const statusOf = async (tgt: string, fun: string, arg: unknown) =>
    (await users.ada.post('/', { client: 'local', tgt, fun, arg })).status
  expect(await statusOf('a', 'test.ping,cmd.run', [[], ['uptime']])).toBe(200)
  expect(await statusOf('*', 'test.ping,cmd.run', [[], ['uptime']])).toBe(401)
  expect(await statusOf('a', 'test.ping,cmd.run', [[], ['id']])).toBe(401)
  expect(await statusOf('a', 'test.ping,cmd.run', [[], ['uptime', { __kwarg__: true, cwd: '/' }]])).toBe(401)
  expect(await statusOf('a', 'test.ping,cmd.run', [[]])).toBe(400)
  expect(await statusOf('a', 'test.ping,test.arg', [[], [{ __kwarg__: true, __pub_id: 'b' }]])).toBe(401)

  expect((await master.brine('a', 'test.ping,test.fib', ',', '3')).stderr).toMatch(/does not let \S+ run test.fib/)
  expect((await minions.a.call('publish.publish', 'b', 'test.ping,test.fib', '[[], [3]]')).stderr).toContain(
    'only one function',
  )

  const { jid } = json(await master.brine('b', 'test.ping,cmd.run', ',', 'id', '--async', '--out=json'))
  const { jid: own } = json(await master.brine('b', 'test.ping,test.true', '--async', '--out=json'))
  expect([(await users.ada.get(`/jobs/${jid}`)).status, (await users.ada.get(`/jobs/${own}`)).status]).toEqual([
    404, 200,
  ])
})

test('a compound call counts as running each of its functions', async () => {
  const { master } = shared
  const { jid } = json(await master.brine('b', 'test.sleep,state.apply', '600', ',', '--async', '--out=json'))
  const running = async () => json(await master.brine('b', 'saltutil.is_running', 'state.*', '--out=json')).b
  await until('the job to be listed', async () => (await running()).some((job) => job.jid === jid))
  await master.run('jobs.cancel', jid)
})
