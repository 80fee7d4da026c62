import { expect, test } from 'vitest'
import { decodeArguments } from '../../../shared/protocol/job.ts'
import { addKey, type Client, EVERYTHING, shareApiFleet } from '../../support/api.ts'

const SECRET = 'hunter2hunter2'

// No minion runs: all of this is decided on the master.
const api = shareApiFleet({
  ada: EVERYTHING,
  web: [
    { 'web*': ['test.*'] },
    '@jobs',
    { '@wheel': ['key.list_all', { 'key.accept': { kwargs: { match: 'web.*' } } }] },
  ],
  viewer: ['@observe'],
})

async function addMinions(): Promise<void> {
  for (const id of ['web1', 'web2', 'db1']) await addKey(api.master, id, 'accepted')
}

async function send(user: Client, request: object): Promise<string> {
  return (await user.post('/v1/jobs', { timeout: 600, ...request })).body.jid
}

const stored = (jid: string) => api.master.client.ask('job', { jid })

test('a stored secret is sent again only in the same call, to minions that have had it', async () => {
  await addMinions()
  const { ada } = api.users
  const jid = await send(ada, { tgt: 'web*', fun: 'test.arg', arg: ['2.0', `password=${SECRET}`] })
  const draft = await ada.get(`/v1/jobs/${jid}/repeat`)
  expect(draft.body).toMatchObject({ tgt: 'web*', tgt_type: 'glob', arg: ['2.0', 'password=**********'] })
  expect(draft.text).not.toContain(SECRET)

  const again = (edits: object) => ada.post(`/v1/jobs/${jid}/repeat`, edits)
  for (const edits of [{}, { tgt: 'web1', arg: draft.body.arg }])
    expect((await stored((await again(edits)).body.jid)).job.args).toEqual((await stored(jid)).job.args)
  for (const edits of [{ tgt: '*' }, { fun: 'test.echo' }, { arg: ['3', 'password=**********'] }])
    expect((await again(edits)).body).toMatchObject({ status: 400, error: expect.stringContaining('masked secret') })
  const retyped = await stored((await again({ tgt: '*', arg: ['2.0', 'password=another'] })).body.jid)
  expect(decodeArguments(retyped.job.args).named.get('password')).toBe('another')
})

test('a repeat keeps the metadata and the time to live of its job', async () => {
  await addMinions()
  const { stdout } = await api.master.brine('--async', '--ttl', '90', '--metadata', '{ticket: 7}', 'web1', 'test.ping')
  const [jid] = /\d{20}/.exec(stdout)
  const { job } = await stored((await api.users.ada.post(`/v1/jobs/${jid}/repeat`, {})).body.jid)
  expect(job.expiresAt - job.createdAt).toBe(90_000)
  expect(job.cause).toEqual({ metadata: (await stored(jid)).job.cause.metadata })
})

test('a job of several functions is not offered again', async () => {
  await addMinions()
  const [jid] = /\d{20}/.exec((await api.master.brine('--async', 'web1', 'test.ping,test.true')).stdout)
  expect((await api.users.ada.get(`/v1/jobs/${jid}`)).body.job.repeatable).toBe(false)
  expect((await api.users.ada.post(`/v1/jobs/${jid}/repeat`, {})).body.error).toContain('several functions')
})

test("a repeat takes the caller's own permissions, and tells nothing of other minions", async () => {
  await addMinions()
  const { ada, web, viewer } = api.users
  const jid = await send(ada, { tgt: '*', fun: 'test.ping', batch: '1', canary: 'db1' })
  const draft = await web.get(`/v1/jobs/${jid}/repeat`)
  expect(draft.text).not.toContain('db1')
  expect((await web.post(`/v1/jobs/${jid}/repeat`, {})).body.minions).toEqual(['web1', 'web2'])
  expect((await web.post(`/v1/jobs/${jid}/repeat`, { tgt: 'db1', canary: '' })).status).toBe(403)
  expect((await viewer.post(`/v1/jobs/${jid}/repeat`, {})).status).toBe(403)
  const unseen = await send(ada, { tgt: 'web1', fun: 'cmd.run', arg: ['id'] })
  for (const path of ['repeat', 'children']) expect((await web.get(`/v1/jobs/${unseen}/${path}`)).status).toBe(404)
})

test('a job that would not do what was asked is refused', async () => {
  await addMinions()
  const statusOf = async (more: object) =>
    (await api.users.ada.post('/v1/jobs', { tgt: 'web*', fun: 'test.ping', ...more })).status
  expect(await statusOf({ minions: ['web1'] })).toBe(409)
  for (const more of [{ fun: 'ping' }, { max_failures: '1' }, { canary: '0' }, { batch: '1', max_failures: 'few' }])
    expect(await statusOf(more)).toBe(400)
  const jid = await send(api.users.ada, { tgt: 'web1', fun: 'cmd.run', arg: ['id'] })
  expect((await api.users.ada.post(`/v1/jobs/${jid}/repeat`, { test: true })).body.error).toBe('cmd.run has no dry run')
})

test('filters reach past any number of newer jobs, and page', async () => {
  await addMinions()
  const { ada, web } = api.users
  const echoes = [await send(web, { tgt: 'web1', fun: 'test.echo' }), await send(ada, { tgt: 'db1', fun: 'test.echo' })]
  const { args, createdAt } = (await stored(echoes[1])).job
  const ping = { target: 'web2', targetType: 'list', fun: 'test.ping', args, ttlMs: 600_000 } as const
  for (let sent = 0; sent < 1050; sent += 50)
    await Promise.all(Array.from({ length: 50 }, () => api.master.client.ask('submit', ping)))
  const found = async (query: string, user = ada) => {
    const { jobs, next } = (await user.get(`/v1/jobs?${query}`)).body
    return [jobs.map(({ jid }) => jid), next]
  }
  expect(await found('fun=*.echo&limit=1')).toEqual([[echoes[1]], echoes[1]])
  expect(await found(`fun=*.echo&limit=1&before=${echoes[1]}`)).toEqual([[echoes[0]], null])
  expect(await found('minion=&fun=test.echo&status=queued,failed&user=web')).toEqual([[echoes[0]], null])
  expect(await found(`user=api:ada&since=${createdAt}`)).toEqual([[echoes[1]], null])
  expect(await found('fun=test.echo&user=ada', web)).toEqual([[], null])
  for (const query of ['status=odd', 'since=soon', 'minion=web*'])
    expect((await ada.get(`/v1/jobs?${query}`)).status).toBe(400)
})

test('each key comes with what the caller may do to it, and nothing else is done', async () => {
  const { ada, web } = api.users
  const fingerprint = await addKey(api.master, 'web9', 'pending')
  await addKey(api.master, 'db9', 'pending')
  expect((await web.get('/v1/keys')).body).toMatchObject({
    counts: { pending: 2, denied: 0 },
    keys: [
      { id: 'db9', actions: [] },
      { id: 'web9', actions: ['accept'] },
    ],
  })
  for (const action of ['delete', 'replace'])
    expect((await web.post(`/v1/keys/${action}`, { id: 'web9', fingerprint })).status).toBe(403)
  expect((await ada.post('/v1/keys/delete', { id: 'db9', fingerprint })).status).toBe(404)
  expect((await ada.post('/v1/keys/delete', { id: 'web9', fingerprint })).status).toBe(200)
  expect((await ada.get('/v1/keys')).body.keys).toMatchObject([{ id: 'db9' }])
})

test('an event is given by its id to those who could have listened to it', async () => {
  const { ada, web } = api.users
  const events = await ada.listen('/events?tag=salt/netapi/*')
  await ada.post('/hook/release', { password: SECRET })
  const { id } = await events.next(/release/)
  const { body, text } = await ada.get(`/v1/events/${id}`)
  expect(body.tag).toBe('salt/netapi/hook/release')
  expect(text).not.toContain(SECRET)
  for (const [user, asked] of [
    [web, id],
    [ada, 1],
    [ada, 2 * id],
  ])
    expect((await user.get(`/v1/events/${asked}`)).status).toBe(404)
  expect((await web.get('/v1/trees')).status).toBe(403)
})
