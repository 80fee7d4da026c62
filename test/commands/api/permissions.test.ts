import { userInfo } from 'node:os'
import { beforeAll, expect, test } from 'vitest'
import { RUNNERS } from '../../../master/automation/runners/catalog.ts'
import { realDataOf } from '../../../master/core/event.ts'
import { toPlain } from '../../../shared/data/values/convert.ts'
import { MASK } from '../../../shared/secrets/mask.ts'
import { addKey, EVERYTHING, shareApiFleet } from '../../support/api.ts'
import { json } from '../../support/fleet.ts'

const api = shareApiFleet(
  {
    ada: EVERYTHING,
    webber: [{ 'web*': ['test\\..*', 'grains.items', 'state.apply'] }, '@jobs'],
    webroot: [{ 'web*': ['.*'] }],
    // The name of the Unix user who runs the master.
    [userInfo().username]: ['test.ping'],
    deployer: [{ '@runner': [{ 'salt.execute': { args: ['db1', 'test.ping'] } }] }, { '@key': ['list_all'] }],
    watcher: ['@observe', '@jobs'],
    lister: ['test.echo', '@observe', { '@jobs': ['list_jobs'] }, '@manage', '@drift'],
    builder: [{ '@hook': ['ci/.*'] }],
    admin: ['.*', '@runner', '@wheel'],
    enroller: [{ '@key': [{ accept: { kwargs: { match: 'web.*' } } }] }],
  },
  {
    minions: { web1: {}, db1: {} },
    master: { publisher_acl_blacklist: { modules: ['test.fib'] } },
    states: {
      'top.sls': "base: {'*': [fine]}",
      'fine.sls': 'all well: test.nop',
      'restore.sls': 'store.restore: {salt.runner: [{path: /nowhere}]}',
    },
    pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': 'db_password: swordfish-swordfish' },
  },
)

/** Jobs that the master's own user ran. */
const past: Record<'both' | 'onlyDb' | 'command', string> = {}
beforeAll(async () => {
  const run = async (...words: string[]) => {
    const { jid } = json(await api.master.brine('--async', '--out=json', ...words))
    for await (const _page of api.master.client.stream('follow', { jid, patienceMs: 60_000 }));
    return jid
  }
  past.both = await run('*', 'test.echo', 'to both')
  past.onlyDb = await run('db1', 'test.echo', 'to db')
  past.command = await run('web1', 'cmd.run', 'echo hidden')
})

const local = (tgt: string, fun: string, more = {}) => ({ client: 'local', tgt, fun, ...more })
const newestJid = async () => (await api.master.client.ask('jobs', { limit: 1 }))[0].jid

test.each(['local', 'local_async', 'local_batch', 'local_subset'])(
  '%s sends nothing unless the function is granted on every minion that matches',
  async (client) => {
    const before = await newestJid()
    for (const low of [
      local('*', 'test.ping', { subset: 1 }),
      local('web1,db1', 'test.ping', { tgt_type: 'list' }),
      local('web1 or not web*', 'test.ping', { tgt_type: 'compound' }),
      local('nobody*', 'test.ping'),
      local('web1', 'cmd.run', { arg: ['true'] }),
      local('web1', 'test.ping,cmd.run', { arg: [[], ['true']] }),
      local('web1 and I@db_password:s*', 'test.ping', { tgt_type: 'compound' }),
      local('web1', 'test.fib', { arg: [1] }),
    ])
      expect((await api.users.webber.post('/', { ...low, client })).status, JSON.stringify(low)).toBe(401)
    expect(await newestJid()).toBe(before)
    expect((await api.users.webber.post('/', local('web*', 'test.ping', { client }))).status).toBe(200)
  },
)

test.each(['runner', 'runner_async', 'wheel', 'wheel_async'])('%s takes a grant of its own', async (client) => {
  const fun = client.startsWith('runner') ? 'manage.up' : 'key.list_all'
  for (const name of ['webber', 'webroot', 'watcher'])
    expect((await api.users[name].post('/', { client, fun })).status).toBe(401)
})

test("a runner is held to the arguments that are granted, and then acts with the master's rights", async () => {
  const { deployer } = api.users
  const execute = (arg: string[], more = {}) =>
    deployer.post('/', { client: 'runner', fun: 'salt.execute', arg, ...more })
  expect((await execute(['db1', 'test.ping'])).body).toEqual({ return: [{ db1: true }] })
  expect((await api.master.client.ask('jobs', { limit: 1 }))[0].user).toBe('api:deployer')
  expect((await execute(['*', 'test.ping'])).status).toBe(401)
  expect((await execute(['db1', 'test.ping'], { tgt_type: 'pcre' })).status).toBe(401)
  expect((await deployer.get('/keys')).status).toBe(200)
  expect((await deployer.post('/', { client: 'wheel', fun: 'key.delete', match: '*' })).status).toBe(401)
})

test('not even a user with every permission can manage users, or copy the store that holds them', async () => {
  const names = [...RUNNERS.keys()].filter((name) => name.startsWith('api.'))
  expect(names).toContain('api.create_token')
  for (const fun of [...names, 'store.backup'])
    expect((await api.users.ada.post('/', { client: 'runner', fun, arg: ['ada'] })).status, fun).toBe(401)
})

test('runners that open the store themselves are refused, also from within an orchestration', async () => {
  const { ada } = api.users
  for (const fun of ['store.restore', 'store.migrate', 'cluster.recover', 'manage.bootstrap'])
    expect((await ada.post('/', { client: 'runner', fun })).status, fun).toBe(401)
  const nested = await ada.post('/', { client: 'runner', fun: 'state.orchestrate', mods: 'restore' })
  expect(nested.text).toMatch(/store.restore can be run only on a master/)
})

test('a runner that only reads is no way to target by pillar', async () => {
  const { ada, lister } = api.users
  for (const low of [
    { fun: 'manage.up', tgt: 'db_password:s*', tgt_type: 'pillar' },
    { fun: 'drift.report', arg: ['I@db_password:s*', 'compound'] },
  ]) {
    expect((await lister.post('/', { ...low, client: 'runner' })).status).toBe(401)
    expect((await ada.post('/', { ...low, client: 'runner' })).status).toBe(200)
  }
  expect((await lister.post('/', { client: 'runner', fun: 'drift.report', tgt: 'web1' })).status).toBe(200)
})

test('a grant for some keys holds for each wildcard between commas', async () => {
  for (const id of ['web7', 'web8', 'db7']) await addKey(api.master, id, 'pending')
  const accept = (match: string) => api.users.enroller.post('/', { client: 'wheel', fun: 'key.accept', match })
  expect((await accept('web7,*')).status).toBe(401)
  expect((await accept('web7,web8')).body.return[0].data.return).toEqual({ minions: ['web7', 'web8'] })
})

test("cancelling another's job takes jobs.cancel", async () => {
  expect((await api.users.lister.get(`/v1/jobs/${past.both}`)).status).toBe(200)
  expect((await api.users.lister.post(`/v1/jobs/${past.both}/cancel`)).status).toBe(403)
  expect((await api.users.ada.post(`/v1/jobs/${past.both}/cancel`)).status).toBe(200)
})

test("a runner's events carry no unmasked result and no pillar, and observers get no arguments", async () => {
  const { ada, watcher } = api.users
  const [own, observed] = await Promise.all([ada, watcher].map((user) => user.listen('/events?tag=salt/run/*')))
  const get = { arg: ['db_password'], kwarg: { unmask: true } }
  const { jid } = (await ada.run(local('web1', 'pillar.get', { ...get, full_return: true }))).web1
  for (const low of [
    { fun: 'jobs.lookup_jid', jid },
    { fun: 'salt.execute', arg: ['web1', 'pillar.get'], kwarg: get },
  ])
    expect(await ada.run({ ...low, client: 'runner' })).toEqual({ web1: 'swordfish-swordfish' })
  const last = { client: 'runner', fun: 'state.orchestrate', mods: 'fine', pillar: { pin: 'swordfish' } }
  const { tag } = await ada.run({ ...last, full_return: true })
  await Promise.all([own, observed].map((stream) => stream.next(new RegExp(tag))))
  expect(own.text()).not.toContain('swordfish')
  expect(observed.text()).not.toContain('fun_args')
})

test('the history shows only what the reader could have run, on the minions where they could have', async () => {
  const { webber } = api.users
  const listed = Object.keys((await webber.get('/jobs')).body.return[0])
  expect(Object.values(past).filter((jid) => listed.includes(jid))).toEqual([past.both])
  const job = await webber.get(`/jobs/${past.both}`)
  expect(job.body.return).toEqual([{ web1: 'to both' }])
  expect(job.text).not.toContain('db1')

  // Read first by someone who sees it all, in case a cache forgets who asks.
  for (const path of ['/v1/jobs', `/v1/jobs/${past.both}`])
    expect((await api.users.ada.get(path)).text).toContain('db1')
  expect((await webber.get(`/v1/jobs/${past.both}`)).text).not.toContain('db1')
  const page = await webber.get(`/v1/jobs?limit=1&before=${past.command}`)
  expect(page.body.jobs).toMatchObject([{ jid: past.both, counts: { succeeded: 1 } }])
  expect((await webber.get('/v1/jobs?minion=db1')).body.jobs).toEqual([])
  const live = await webber.listen(`/v1/jobs/${past.both}/live`)
  await live.next(/end/)
  expect(live.text()).toContain('web1')
  expect(live.text()).not.toContain('db1')

  for (const jid of [past.onlyDb, past.command])
    for (const path of [`/jobs/${jid}`, `/v1/jobs/${jid}`, `/v1/jobs/${jid}/live`, `/v1/jobs/${jid}/minions/web1`])
      expect((await webber.get(path)).status, path).toBe(404)
  expect((await webber.get(`/v1/jobs/${past.both}/minions/db1`)).status).toBe(404)
})

test("without @jobs a user sees only their own jobs, and a Unix user's are not theirs for having the same name", async () => {
  for (const name of ['webroot', userInfo().username]) {
    const user = api.users[name]
    const { jid } = await user.run(local('web1', 'test.ping', { client: 'local_async' }))
    expect((await user.get('/jobs')).status).toBe(401)
    expect((await user.get('/v1/jobs')).body.jobs).toMatchObject([{ jid, user: `api:${name}` }])
    expect((await user.get(`/v1/jobs/${past.command}`)).status).toBe(404)
  }
})

test('seeing a job is not enough to cancel it or to send it again', async () => {
  const { watcher, webber, ada } = api.users
  const { jid } = (await ada.run(local('*', 'test.retcode', { full_return: true }))).db1
  expect((await watcher.get(`/jobs/${jid}`)).body.info[0].Minions).toEqual(['db1', 'web1'])
  expect((await watcher.post('/', { client: 'runner', fun: 'jobs.retry', jid })).status).toBe(401)
  for (const user of [watcher, webber]) expect((await user.post(`/v1/jobs/${jid}/cancel`)).status).toBe(403)
  expect(await newestJid()).toBe(jid)
})

test('a result that was asked for unmasked is for its caller alone', async () => {
  const { ada, watcher, webroot } = api.users
  const events = await watcher.listen('/events')
  const low = local('web1', 'pillar.get', { arg: ['db_password', 'unmask=True'], full_return: true })
  const { ret, jid } = (await webroot.run(low)).web1
  expect(ret).toBe('swordfish-swordfish')
  expect((await webroot.get(`/v1/jobs/${jid}`)).text).toContain(ret)
  for (const user of [ada, watcher]) expect((await user.get(`/jobs/${jid}`)).status).toBe(404)

  const own = (await ada.run(low)).web1.jid
  expect(await ada.run({ client: 'runner', fun: 'jobs.lookup_jid', jid: own })).toEqual({ web1: ret })
  await events.next(/^salt\/run\/.*\/ret$/)
  expect(events.text()).not.toContain(ret)
})

test('events are filtered by the same permissions', async () => {
  const { ada, webber, webroot, watcher } = api.users
  const streams = await Promise.all([webber, webroot, watcher].map((user) => user.listen('/events')))
  await ada.run(local('*', 'test.ping'))
  await ada.run(local('web1', 'cmd.run', { arg: ['true'] }))
  for (const id of ['web1', 'db1']) await ada.run(local(id, 'event.send', { arg: [`said/${id}`, { id: 'web1' }] }))
  await addKey(api.master, 'newcomer', 'pending')
  await ada.run({ client: 'wheel', fun: 'key.reject', match: 'newcomer' })
  await ada.post('/hook/deploy')
  const { jid } = (await ada.run(local('web1', 'test.true', { full_return: true }))).web1
  await Promise.all(streams.map((stream) => stream.next(new RegExp(`${jid}/ret`))))

  const [ofWebber, ofWebroot, ofWatcher] = streams.map((stream) =>
    stream.frames().map(({ name, data }) => name.replace(/\d{20}/, data.data.fun)),
  )
  const onWeb = (...funs: string[]) => funs.flatMap((fun) => [`salt/job/${fun}/new`, `salt/job/${fun}/ret/web1`])
  expect(ofWebber).toEqual(onWeb('test.ping', 'test.true'))
  expect(ofWebroot.sort()).toEqual([...onWeb('test.ping', 'cmd.run', 'event.send', 'test.true'), 'said/web1'].sort())
  expect(ofWatcher).toEqual(
    expect.arrayContaining(['salt/job/test.ping/ret/db1', 'said/db1', 'salt/key', 'salt/netapi/hook/deploy']),
  )
  expect(streams[0].text() + streams[1].text()).not.toContain('db1')
})

test('a hook takes a grant of its own, which may be held to some paths', async () => {
  const { ada, admin, builder, watcher } = api.users
  const events = await ada.listen('/events?tag=salt/netapi/*')
  for (const user of [admin, watcher])
    expect((await user.post('/hook/ci/done')).body).toEqual({ status: 401, error: expect.stringMatching(/'@hook'/) })
  for (const path of ['/hook', '/hook/deploy', '/hook/deploy/ci/done', '/hook/ci/%2e%2e/deploy'])
    expect((await builder.post(path)).status, path).toBe(401)
  await api.master.daemon.logs(/refused api:builder: .* the hook "deploy"/)

  expect((await builder.post('/hook/ci/last')).status).toBe(200)
  await events.next(/last/)
  expect(events.frames().map(({ name }) => name)).toEqual(['salt/netapi/hook/ci/last'])
})

test('a listener resumes after Last-Event-ID, and still sees only its share', async () => {
  const { ada, builder, admin } = api.users
  const first = await ada.listen('/events?tag=salt/netapi/*')
  await builder.post('/hook/ci/one')
  const { id } = await first.next(/one/)
  first.close()
  await builder.post('/hook/ci/two', {}, { 'x-gitlab-token': 'swordfish' })
  const resumed = await ada.listen('/events?tag=salt/netapi/*', { 'Last-Event-ID': id })
  await resumed.next(/two/)
  expect(resumed.frames().map(({ name }) => name)).toEqual(['salt/netapi/hook/ci/two'])
  expect(resumed.text()).not.toContain('X-Gitlab-Token')
  expect((await admin.get('/events', { 'Last-Event-ID': 'yesterday' })).status).toBe(400)
})

test('a job on the master is shown only to those who could have run it', async () => {
  const { jid } = JSON.parse((await api.master.run('--async', 'test.arg', 'private', '--out=json')).stdout)
  await api.master.run('jobs.attach', jid)
  const { admin, watcher, builder } = api.users
  const statuses = await Promise.all(
    [admin, watcher, builder].map(async (user) => (await user.get(`/v1/jobs/${jid}`)).status),
  )
  expect(statuses).toEqual([200, 404, 404])
})

test("a hook's headers go to what acts on the master, masked to its sender, and to no other user", async () => {
  const { ada, builder, watcher } = api.users
  const onMaster = api.master.client.stream('events', { patterns: ['salt/netapi/*'], unmask: true })
  await onMaster.next()
  const [own, ...others] = await Promise.all([builder, ada, watcher].map((user) => user.listen('/events')))
  await builder.post('/hook/ci/done', { ref: 'main' }, { 'x-gitlab-token': 'swordfish' })

  const headers = { 'X-Gitlab-Token': 'swordfish' }
  for await (const { events } of onMaster) {
    expect(toPlain(realDataOf(events[0]))).toMatchObject({ headers })
    break
  }
  expect((await own.next(/done/)).data.data).toMatchObject({ headers: { 'X-Gitlab-Token': MASK } })
  for (const stream of others) {
    expect((await stream.next(/done/)).data.data).toMatchObject({ post: { ref: 'main' }, user: 'api:builder' })
    expect(stream.text()).not.toContain('swordfish')
  }
})

test('the fleet, targets, grains, keys and health show no more than is granted', async () => {
  const { ada, webber, watcher } = api.users
  const pinger = api.users[userInfo().username]
  await ada.run(local('*', 'state.apply'))
  const verdicts = async (user) =>
    (await user.get('/v1/fleet')).body.minions.map((each) => [each.id, each.highstate?.verdict])
  expect(await verdicts(watcher)).toEqual([
    ['db1', 'converged'],
    ['web1', 'converged'],
  ])
  expect(await verdicts(webber)).toEqual([['web1', 'converged']])
  expect(await verdicts(pinger)).toEqual([
    ['db1', undefined],
    ['web1', undefined],
  ])

  expect((await webber.get('/v1/targets?tgt=L@web1,db1,db2')).body).toEqual({ minions: ['web1'], unknown: [] })
  for (const user of [webber, watcher]) expect((await user.get('/v1/targets?tgt=I@db_password:s*')).status).toBe(403)
  expect((await ada.get('/v1/targets?tgt=I@db_password:s*')).body.minions).toEqual(['db1', 'web1'])
  expect(Object.keys((await webber.get('/minions')).body.return[0])).toEqual(['web1'])
  expect((await webber.get('/v1/minions/db1')).status).toBe(404)
  expect((await pinger.get('/v1/minions/db1')).body.grains).toEqual({})

  for (const path of ['/v1/keys', '/v1/health', '/metrics']) expect((await webber.get(path)).status, path).toBe(403)
  expect((await watcher.get('/metrics')).status).toBe(200)
  const fingerprint = await addKey(api.master, 'newcomer', 'pending')
  expect((await api.users.deployer.post('/v1/keys/accept', { id: 'newcomer', fingerprint })).status).toBe(403)
})
