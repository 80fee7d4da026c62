import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { extract } from 'tar-stream'
import { expect, test } from 'vitest'
import { addKey, Client, EVERYTHING, PASSWORD, shareApiFleet } from '../../support/api.ts'
import { QUICK, until } from '../../support/fleet.ts'

const api = shareApiFleet(
  { ada: EVERYTHING, busy: ['@test'] },
  {
    minions: { web1: { grains: { role: 'web' } }, web2: {} },
    states: {
      'top.sls': "base: {'*': [fine]}",
      'fine.sls': 'all well: test.succeed_with_changes',
      'deploy.sls': 'ping: {salt.function: [{name: test.ping}, {tgt: web1}]}',
    },
  },
)
const JID = expect.stringMatching(/^\d{20}$/)
const credentials = { username: 'ada', password: PASSWORD, eauth: 'brine' }
const local = (more: object) => ({ client: 'local', tgt: 'web*', fun: 'test.ping', ...more })

test('a login gives a token, as a field, a header and a cookie, which holds until the logout', async () => {
  const { body, headers } = await api.anyone.post('/login', new URLSearchParams(credentials))
  const [{ token, start, expire, ...rest }] = body.return
  expect(rest).toEqual({ user: 'ada', eauth: 'brine', perms: EVERYTHING })
  expect(Math.round(expire - start)).toBe(43200)
  expect(Math.abs(start - Date.now() / 1000)).toBeLessThan(600)
  expect(headers.get('x-auth-token')).toBe(token)
  expect(headers.get('set-cookie')).toBe(`session_id=${token}; Path=/; HttpOnly; SameSite=Strict`)

  for (const header of [{ cookie: `session_id=${token}` }, { authorization: `Bearer ${token}` }])
    expect((await api.anyone.get('/keys', header)).status).toBe(200)
  const client = new Client(api.anyone.url, token)
  expect((await client.post('/logout')).body).toEqual({ return: 'Your token has been cleared' })
  expect((await client.get('/keys')).status).toBe(401)
})

test('/token gives a bare list, and its token works in /run; a client may shorten a login but not lengthen it', async () => {
  const asked = [60, 1e9].map((token_expire) => ({ ...credentials, token_expire }))
  const { body } = await api.anyone.post('/token', asked)
  expect(body.map(({ start, expire, name }) => [name, Math.round(expire - start)])).toEqual([
    ['ada', 60],
    ['ada', 43200],
  ])
  const ran = await api.anyone.post('/run', [local({ token: body[0].token })])
  expect(ran.body).toEqual({ return: [{ web1: true, web2: true }] })
})

test("Foreman's form-encoded /run lists environments and files", async () => {
  const run = (more: object) =>
    api.anyone.post('/run', new URLSearchParams({ ...credentials, client: 'runner', ...more }))
  expect(await run({ fun: 'fileserver.envs' })).toMatchObject({ status: 200, body: { return: [['base']] } })
  expect((await run({ fun: 'fileserver.file_list', saltenv: 'base' })).body.return[0].sort()).toEqual([
    'deploy.sls',
    'fine.sls',
    'top.sls',
  ])
})

test('arguments keep their types in JSON, and are YAML in a form', async () => {
  const arg = ['5', 5, 'a=1', { __kwarg__: true, b: [2] }]
  const { web1 } = await api.users.ada.run(local({ tgt: 'web1', fun: 'test.arg', arg, kwarg: { c: '3' } }))
  expect(web1).toMatchObject({ args: ['5', 5], kwargs: { a: 1, b: [2], c: '3' } })

  const form = new URLSearchParams(
    'client=local&tgt=web1&fun=test.arg&arg=5&arg=None&arg=x:+y&arg=a%3D1&kwarg={b:+2}&ret=',
  )
  expect((await api.users.ada.post('/', form)).body.return[0].web1).toMatchObject({
    args: [5, null, 'x: y'],
    kwargs: { a: 1, b: 2 },
  })
})

const JSON_ECHO = JSON.stringify(local({ tgt: 'web1', fun: 'test.echo', arg: ['café +'] }))
const FORM_ECHO = 'client=local&tgt=web1&fun=test.echo&arg='
const FORM = 'application/x-www-form-urlencoded'
const postBytes = (type: string, body: Buffer) =>
  api.users.ada.fetch('/', { method: 'POST', body, headers: { 'content-type': type } })

test.each([
  ['application/json', Buffer.from(`\ufeff${JSON_ECHO}`)],
  ['Application/JSON; charset="ISO-8859-1"', Buffer.from(JSON_ECHO, 'latin1')],
  ['application/json', Buffer.from(`\ufeff${JSON_ECHO}`, 'utf16le')],
  [FORM, Buffer.from(`\ufeff${FORM_ECHO}caf%C3%A9+%2B`)],
  [`${FORM};charset=UTF-8`, Buffer.from(`${FORM_ECHO}café%20%2b`)],
  [`${FORM}; charset=ISO-8859-1`, Buffer.from(`${FORM_ECHO}caf%E9+%2B`)],
])('text arrives as it was meant (%#: %s)', async (type, body) => {
  expect(await (await postBytes(type, body)).json()).toEqual({ return: [{ web1: 'café +' }] })
})

test.each([
  ['application/json', Buffer.from(JSON_ECHO, 'latin1'), 400],
  [FORM, Buffer.from(`${FORM_ECHO}caf%E9`), 400],
  ['application/json; charset=klingon', Buffer.from(JSON_ECHO), 415],
])(
  'text that cannot be read is refused, and not run with a character replaced (%#: %s)',
  async (type, body, status) => {
    expect(await (await postBytes(type, body)).json()).toEqual({ status, error: expect.stringMatching(/charset/) })
  },
)

test('YAML goes in and out, and each low has its entry', async () => {
  const body =
    '- {client: local, tgt: [web2], expr_form: list, fun: test.ping}\n- {client: runner, fun: fileserver.envs}'
  const yaml = 'application/x-yaml'
  const { text } = await api.users.ada.post('/', body, { 'content-type': yaml, accept: yaml })
  expect(text).toBe('return:\n- web2: true\n- - base\n')
})

test('a silent minion is false, and under full_return can be told from one that returned false', async () => {
  await addKey(api.master, 'web9', 'accepted')
  expect(await api.users.ada.run(local({ timeout: 0.1 }))).toEqual({ web1: true, web2: true, web9: false })
  const full = await api.users.ada.run(local({ timeout: 0.1, full_return: true, batch: null }))
  expect(full.web1).toEqual({ ret: true, retcode: 0, jid: JID })
  expect(full.web9).toMatchObject({ ret: false, retcode: 1, comment: expect.stringMatching(/did not return/) })
})

test('no match is an empty answer; a batch has an entry for each minion; a subset picks', async () => {
  const { ada } = api.users
  expect(await ada.run(local({ tgt: 'nobody*' }))).toEqual({})
  expect(await ada.run(local({ tgt: 'nobody*', client: 'local_async' }))).toEqual({})
  expect((await ada.post('/', local({ client: 'local_batch', batch: '1' }))).body.return).toEqual([
    { web1: true },
    { web2: true },
  ])
  const stopped = await ada.post('/', local({ client: 'local_batch', fun: 'test.retcode', failhard: true }))
  expect(stopped.body.return[1]).toEqual({ web2: false })
  expect(Object.keys(await ada.run(local({ client: 'local_subset', subset: 1 })))).toHaveLength(1)
})

test('POST /minions starts a job that /jobs then shows, under the API user', async () => {
  const { ada } = api.users
  const { status, body } = await ada.post('/minions', {
    tgt: 'web1',
    fun: 'test.arg',
    kwarg: { password: 'hunter2-hunter2' },
  })
  const [{ jid }] = body.return
  expect([status, body]).toEqual([
    202,
    { return: [{ jid, minions: ['web1'] }], _links: { jobs: [{ href: `/jobs/${jid}` }] } },
  ])

  const job = await until('the return', async () => {
    const answer = await ada.get(`/jobs/${jid}`)
    return 'web1' in answer.body.return[0] && answer
  })
  const summary = { Function: 'test.arg', Target: 'web1', 'Target-type': 'glob', User: 'api:ada' }
  expect(job.body.info).toMatchObject([{ ...summary, Minions: ['web1'], Result: { web1: { success: true } } }])
  const listed = await ada.get('/jobs')
  expect(listed.body.return[0][jid]).toMatchObject(summary)
  expect(listed.text).not.toContain('hunter2')
  expect((await ada.get('/jobs/20000101000000000000')).status).toBe(404)

  // Each of the three forms that a runner's arguments come in. The id is past what a double holds.
  for (const form of [`"jid": ${jid}`, `"kwarg": {"jid": "${jid}"}`, `"arg": ["jid=${jid}"]`]) {
    const low = `{"client": "runner", "fun": "jobs.lookup_jid", ${form}}`
    expect((await ada.post('/', low, { 'content-type': 'application/json' })).body.return).toEqual(job.body.return)
  }
})

test('GET /minions gives grains', async () => {
  expect(Object.keys((await api.users.ada.get('/minions')).body.return[0])).toEqual(['web1', 'web2'])
  expect((await api.users.ada.get('/minions/web1/')).body).toEqual({
    return: [{ web1: expect.objectContaining({ id: 'web1', role: 'web' }) }],
  })
})

test('a runner in the background fires one pair of events, leaves its result, and records its jobs under the caller', async () => {
  const { ada } = api.users
  const events = await ada.listen('/events')
  const { jid, tag } = await ada.run({ client: 'runner_async', fun: 'state.orchestrate', mods: 'deploy' })
  expect(tag).toBe(`salt/run/${jid}`)
  const { data } = (await events.next(/^salt\/run\/.*\/ret$/)).data
  expect(data).toMatchObject({
    fun: 'runner.state.orchestrate',
    jid,
    user: 'api:ada',
    success: true,
    return: { retcode: 0 },
  })
  expect(events.text()).toMatch(/^retry: 400\ntag: salt\/run\/\d+\/new\ndata: \{"tag": /)
  expect(events.frames().filter(({ name }) => name.startsWith('salt/run/'))).toHaveLength(2)
  expect((await events.next(/^salt\/job\/.*\/new$/)).data.data.user).toBe('api:ada')

  const [result] = Object.values(await ada.run({ client: 'runner', fun: 'jobs.lookup_jid', jid }))
  expect(result).toMatchObject({ success: true, return: { retcode: 0 } })
  expect((await ada.get(`/jobs/${jid}`)).body.info[0].Function).toBe('runner.state.orchestrate')
})

test("a form's test=False is no dry run, so it fires its events", async () => {
  const { ada } = api.users
  const events = await ada.listen('/events?tag=salt/run/*')
  for (const dry of ['True', 'False'])
    await ada.post('/', new URLSearchParams(`client=runner&fun=state.orchestrate&mods=fine&test=${dry}`))
  const { tag } = await ada.run({ client: 'runner', fun: 'fileserver.envs', full_return: true })
  await events.next(new RegExp(tag))
  expect(events.frames().map(({ data }) => data.data.fun_args[0]?.test)).toEqual([
    'False',
    'False',
    undefined,
    undefined,
  ])
})

test("a user's runners are limited in number, even those whose requests come at once or have timed out", async () => {
  const { busy, ada } = api.users
  const sleep = { fun: 'test.sleep', arg: [600] }
  expect((await busy.post('/', { ...sleep, client: 'runner', timeout: 0.01 })).status).toBe(504)
  const answers = await Promise.all(
    Array.from({ length: 101 }, () => busy.post('/', { ...sleep, client: 'runner_async' })),
  )
  expect(answers.map(({ status }) => status).sort()).toEqual([...Array(99).fill(200), 429, 429])
  expect((await ada.post('/', { client: 'runner_async', fun: 'fileserver.envs' })).status).toBe(200)
})

test('a runner gives its whole event under full_return, and status 504 past its timeout', async () => {
  const { ada } = api.users
  expect(await ada.run({ client: 'runner', fun: 'fileserver.envs', full_return: true })).toMatchObject({
    tag: expect.stringMatching(/^salt\/run\/\d{20}\/ret$/),
    data: { fun: 'runner.fileserver.envs', jid: JID, user: 'api:ada', return: ['base'], success: true },
  })
  expect((await ada.post('/', { client: 'runner', fun: 'test.sleep', arg: [30], timeout: 0.1 })).status).toBe(504)
})

test('the wheel lists, shows, accepts, rejects and deletes keys', async () => {
  const { ada } = api.users
  const wheel = async (fun: string, more = {}) => (await ada.run({ client: 'wheel', fun, ...more })).data.return
  const finger = await addKey(api.master, 'new1', 'pending')
  await addKey(api.master, 'new2', 'pending')

  expect((await ada.get('/keys')).body.return).toMatchObject({
    minions: ['web1', 'web2'],
    minions_pre: ['new1', 'new2'],
  })
  expect((await ada.get('/keys/new1')).body).toEqual({ return: { minions_pre: { new1: finger } } })
  expect(await wheel('key.list', { arg: ['unaccepted'] })).toEqual({ minions_pre: ['new1', 'new2'] })
  expect(await ada.run({ client: 'wheel', fun: 'key.accept', match: 'new1' })).toMatchObject({
    tag: expect.stringMatching(/^salt\/wheel\/\d{20}$/),
    data: { fun: 'wheel.key.accept', success: true, user: 'api:ada', return: { minions: ['new1'] } },
  })
  expect(await wheel('key.reject_dict', { match: { minions_pre: ['new2', 'web1'] } })).toEqual({
    minions_rejected: ['new2'],
  })

  const rejected = { match: { minions_rejected: ['new2'] } }
  expect(await wheel('key.reject_dict', { match: { minions: ['new1'] } })).toEqual({})
  expect(await wheel('key.accept_dict', rejected)).toEqual({})
  expect(await wheel('key.accept_dict', { ...rejected, include_rejected: true })).toEqual({ minions: ['new2'] })

  const events = await ada.listen('/events?tag=salt/wheel/*/ret')
  const { tag } = await ada.run({ client: 'wheel_async', fun: 'key.delete', match: 'new*' })
  expect((await events.next(/ret/)).name).toBe(`${tag}/ret`)
  expect(await wheel('key.name_match', { match: 'new*' })).toEqual({})
})

test('POST /keys gives a key with which a new minion signs in, and never puts it in an event', async () => {
  const events = await api.users.ada.listen('/events')
  const make = () =>
    api.anyone.fetch('/keys', { method: 'POST', body: new URLSearchParams({ ...credentials, mid: 'born' }) })
  const archive = extract()
  archive.end(Buffer.from(await (await make()).arrayBuffer()))
  const minion = api.fleet.addMinion('born', { ...QUICK, pki_dir: '/pki' })
  mkdirSync(join(minion.folder, 'pki'), { mode: 0o700 })
  for await (const entry of archive)
    writeFileSync(join(minion.folder, 'pki', entry.header.name), await buffer(entry), { mode: entry.header.mode })
  await minion.start()
  await minion.stop()
  expect((await make()).status).toBe(409)

  const { data } = await api.users.ada.run({ client: 'wheel', fun: 'key.gen_accept', id_: 'born', force: true })
  expect(data.return.priv).toBeTruthy()
  expect((await events.next(/^salt\/wheel\/.*\/ret$/)).data.data).not.toHaveProperty('return')
  await api.users.ada.run({ client: 'wheel', fun: 'key.delete', match: 'born' })
})

test("a hook fires an event with the body and the headers, but not the caller's token", async () => {
  const { ada } = api.users
  const events = await ada.listen('/events?tag=salt/netapi/*')
  expect((await ada.post('/hook/ci/done', { ref: 'main' }, { 'x-github-event': 'push' })).body).toEqual({
    success: true,
  })
  expect((await events.next(/done/)).data).toMatchObject({
    tag: 'salt/netapi/hook/ci/done',
    data: { post: { ref: 'main' }, body: '{"ref":"main"}', headers: { 'X-Github-Event': 'push' }, user: 'api:ada' },
  })
  await ada.post('/hook', '<xml/>', { 'content-type': 'text/xml' })
  expect((await events.next(/hook$/)).data.data).toMatchObject({ post: {}, body: '<xml/>' })
  expect(events.text()).not.toContain(ada.token)
})

test("a line break in a minion's tag cannot forge an event", async () => {
  const events = await api.users.ada.listen('/events?tag=forged*')
  await api.users.ada.run(local({ tgt: 'web1', fun: 'event.send', arg: ['forged\r\n\ntag: salt/key\ndata: {}'] }))
  await events.next(/forged/)
  expect(
    events
      .text()
      .split(/\r\n|\r|\n/)
      .map((line) => line.split(':')[0]),
  ).toEqual(['retry', 'tag', 'data', 'id', '', ''])
})

test.each([
  [{ client: 'ssh', tgt: '*', fun: 'test.ping' }, 400, /client 'ssh' is not supported/],
  [{ tgt: '*', fun: 'test.ping' }, 400, /'client' is required/],
  [{ client: 'local', fun: 'test.ping' }, 400, /'tgt' .* is required/],
  [local({ ret: 'mysql' }), 400, /does not support the argument 'ret'/],
  [local({ failhard: true }), 400, /need 'batch'/],
  [local({ test: true }), 400, /no argument 'test'/],
  [local({ tgt: 'web1 and', tgt_type: 'compound' }), 400, /target/],
  [{ client: 'runner', fun: 'jobs.list_job_' }, 404, /not available/],
  [{ client: 'runner', fun: 'state.event' }, 400, /GET \/events/],
  [{ client: 'wheel', fun: 'config.values' }, 400, /no wheel function/],
  [{ client: 'runner', fun: 'x'.repeat(256) }, 400, /'fun' .* up to 255/],
  [[], 400, /asks for nothing/],
  [['text'], 400, /must be an object/],
])('%j is refused with the reason', async (body, status, error) => {
  expect((await api.users.ada.post('/', body)).body).toEqual({ status, error: expect.stringMatching(error) })
})

test('a bad body is refused, and a mistake in the last low leaves the first undone', async () => {
  const { ada } = api.users
  expect((await ada.post('/', '{"a":', { 'content-type': 'application/json' })).status).toBe(400)
  expect((await ada.post('/', '['.repeat(100_000), { 'content-type': 'application/json' })).status).toBeLessThan(500)
  expect((await ada.post('/', Array(1001).fill({}))).status).toBe(413)
  expect((await ada.get(`/events?${'tag=*&'.repeat(17)}`)).status).toBe(400)
  expect((await ada.post('/', 'x', { 'content-type': 'image/png' })).status).toBe(415)
  expect((await ada.post('/', [local({ fun: 'test.true' }), { client: 'local' }])).status).toBe(400)
  expect(await ada.run({ client: 'runner', fun: 'jobs.list_jobs', search_function: 'test.true' })).toEqual({})
})

test('a pattern that would take the master minutes to compile is refused, and a long list of ids is not', async () => {
  const { ada } = api.users
  for (const low of [
    local({ tgt: '['.repeat(500_000) }),
    local({ tgt: 'a|'.repeat(400_000), tgt_type: 'pcre' }),
    { client: 'wheel', fun: 'key.name_match', match: '['.repeat(500_000) },
  ])
    expect((await ada.post('/', low)).body).toEqual({ status: 413, error: expect.stringMatching(/8192 characters/) })
  const ids = Array.from({ length: 5000 }, (_, index) => `web${index}`)
  for (const target of [
    { tgt: ids, tgt_type: 'list' },
    { tgt: `L@${ids} and web*`, tgt_type: 'compound' },
  ])
    expect(await ada.run(local(target))).toEqual({ web1: true, web2: true })
})

test('YAML aliases may repeat a low, but cannot make a small request fill the memory', async () => {
  const { ada } = api.users
  const level = (name: string, inner: string) => `&${name} [${Array(9).fill(`*${inner}`)}]`
  const word = `[&a ${'x'.repeat(100)}, ${[...'bcde'].map((name, index) => level(name, 'abcd'[index]))}]`
  const form = new URLSearchParams(Array(20).fill(['arg', word]))
  for (const [path, body] of [
    ['/', local({ arg: Array(20).fill(`a=${word}`) })],
    ['/', { client: 'runner', fun: 'test.arg', arg: Array(20).fill(word) }],
    ['/hook', form],
  ])
    expect((await ada.post(path, body)).body).toEqual({ status: 413, error: expect.stringMatching(/aliases/) })
  const twice = '[&low {client: runner, fun: fileserver.envs}, *low]'
  expect((await ada.post('/', twice, { 'content-type': 'text/yaml' })).body.return).toEqual([['base'], ['base']])
  const { web1 } = await ada.run(local({ tgt: 'web1', fun: 'test.arg', arg: ['', 'a=', 'b=[&x 1, *x]'] }))
  expect(web1).toMatchObject({ args: [''], kwargs: { a: '', b: [1, 1] } })
})
