import { expect, test } from 'vitest'
import { MASK } from '../../../shared/secrets/mask.ts'
import { EVERYTHING, shareApiFleet } from '../../support/api.ts'

const SECRET = 'swordfish-swordfish'
const api = shareApiFleet(
  {
    ada: EVERYTHING,
    half: ['config.get', { 'web*': ['pillar.items'] }, '@jobs'],
    deployer: [{ '@runner': [{ 'salt.execute': { args: ['db1', 'config.get', 'db_password'] } }] }],
  },
  {
    minions: { web1: {}, db1: {} },
    pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': `db_password: ${SECRET}\nport: 5432` },
  },
)

const get = (tgt, key = 'db_password') => ({ client: 'local', tgt, fun: 'config.get', arg: [key] })
const execute = { client: 'runner', fun: 'salt.execute', arg: ['db1', 'config.get', 'db_password'] }

test('a caller who may unmask gets real values, and the history, the console and the events have masks', async () => {
  const { ada, half } = api.users
  const events = await ada.listen('/events')
  const { ret, jid } = (await ada.run({ ...get('db1'), full_return: true })).db1
  expect(ret).toBe(SECRET)
  expect(await ada.run({ ...get('db1'), client: 'local_batch' })).toEqual({ db1: SECRET })
  expect(await ada.run(execute)).toEqual({ db1: SECRET })
  for (const path of [`/jobs/${jid}`, `/v1/jobs/${jid}`, `/v1/jobs/${jid}/minions/db1`]) {
    const { status, text } = await ada.get(path)
    expect([status, text.includes(MASK), text.includes(SECRET)]).toEqual([200, true, false])
  }
  const lookUp = { client: 'runner', fun: 'jobs.lookup_jid', jid }
  expect(await ada.run({ ...lookUp, unmask: true })).toEqual({ db1: SECRET })
  const attach = { client: 'runner', fun: 'jobs.attach', jid }
  for (const answer of [
    await half.post('/', [attach]),
    await ada.post('/', [lookUp]),
    await half.post('/', [{ ...lookUp, unmask: true }]),
  ])
    expect(answer).toMatchObject({ status: 403, body: { return: [{ db1: MASK }] } })

  await ada.post('/hook/last', { token: SECRET }, { 'x-gitlab-token': SECRET })
  await events.next(/hook\/last/)
  expect(events.text()).not.toContain(SECRET)
})

test('any other caller gets masks and a failure that says why, and only where something was masked', async () => {
  const { half, deployer } = api.users
  expect(await half.run(get('web1'))).toEqual({ web1: SECRET })
  expect(await half.run(get('*', 'port'))).toEqual({ db1: 5432, web1: 5432 })
  const error = expect.stringMatching(/the job ran, but secrets are masked in the results of db1\./)
  expect(await half.post('/', [get('*')])).toMatchObject({
    status: 403,
    body: { error, return: [{ db1: MASK, web1: SECRET }] },
  })
  expect(await deployer.post('/', [execute])).toMatchObject({ status: 403, body: { error, return: [{ db1: MASK }] } })
})
