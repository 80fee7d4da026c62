import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { CLIENT_NAMES } from '../../../master/api/salt/clients.ts'
import { createApp } from '../../../master/api/server/app.ts'
import { HealthSamples } from '../../../master/api/views/health-samples.ts'
import { loadMasterConfig } from '../../../master/core/config.ts'
import { silentLogger } from '../../../shared/system/log/logger.ts'
import { Client, EVERYTHING, PASSWORD, shareApiFleet } from '../../support/api.ts'
import { json, until } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

const api = shareApiFleet(
  { ada: EVERYTHING, guessed: EVERYTHING, proxied: EVERYTHING },
  { master: { api_login_failures: 3, api_max_body_bytes: 10_000 } },
)
const logIn = (username: string, password: string, more = {}) =>
  api.anyone.post('/login', { username, password, ...more })
const run = async (...words: string[]) => json(await api.master.run('--out=json', ...words))
const withToken = (token: string) => new Client(api.anyone.url, token)

describe('authentication', () => {
  test('every route of the router answers 401 without credentials, apart from the few that tell nothing', async () => {
    const own = { config: loadMasterConfig(api.master.folder), master: api.master.client, log: silentLogger, depth: 0 }
    const routes = createApp(own, new HealthSamples()).routes.filter(({ method }) => method !== 'ALL')
    expect(routes.length).toBeGreaterThan(30)
    const open = new Set<string>()
    for (const { method, path } of [...routes, ...['GET', 'POST', 'PUT'].map((method) => ({ method, path: '/x' }))]) {
      const filled = path.replace(/:\w+\??|\*/g, '20260102030405060708')
      for (const token of [undefined, 'f'.repeat(64)]) {
        const body = method === 'GET' ? undefined : JSON.stringify({ client: 'wheel', fun: 'key.list_all', token })
        const headers = { 'content-type': 'application/json' }
        const response = await withToken(token).fetch(filled, { method, body, headers })
        await response.body?.cancel()
        if (response.status !== 401) open.add(`${method} ${path}`)
      }
    }
    expect([...open].sort()).toEqual([
      'GET /',
      'GET /console/:name?',
      'GET /healthz',
      'GET /login',
      'GET /login/methods',
      'GET /login/oidc',
      'GET /login/oidc/callback',
      'GET /readyz',
    ])
  })

  test.each(CLIENT_NAMES)('/run refuses the client %s without credentials in each low', async (client) => {
    const low = { client, tgt: '*', fun: 'test.ping' }
    for (const lows of [
      [low],
      [{ ...low, eauth: 'brine' }],
      [{ ...low, token: '' }],
      [{ ...low, token: api.users.ada.token }, low],
    ])
      expect((await api.anyone.post('/run', lows)).status).toBe(401)
  })

  test('no spelling of a path gets past it, or out of the console', async () => {
    for (const path of [
      '//keys',
      '/keys/',
      '/%6beys',
      '/console/../keys',
      '/console/%2e%2e/keys',
      '/healthz/x',
      '/v1/minions/a%0Ab',
      '/v1/fleet?/console',
    ])
      expect((await api.anyone.get(path)).status, path).toBe(401)
    for (const path of ['/console/..%2fbrine.js', '/console/%2fetc%2fpasswd'])
      expect((await api.anyone.get(path)).status).toBe(404)
    expect((await api.anyone.fetch('/keys', { method: 'HEAD' })).status).toBe(401)
  })

  test('a token buys no other, and is taken from a query only for events', async () => {
    const { ada } = api.users
    for (const path of ['/login', '/token']) expect((await ada.post(path, { token: ada.token })).status).toBe(401)
    expect((await api.anyone.get(`/keys?token=${ada.token}`)).status).toBe(401)
    expect((await api.anyone.listen(`/events?token=${ada.token}`)).response.status).toBe(200)
  })

  test("another site's page cannot use the cookie, or log in", async () => {
    const cookie = `session_id=${api.users.ada.token}`
    const form = new URLSearchParams({ client: 'wheel', fun: 'key.list_all', username: 'ada', password: PASSWORD })
    for (const from of [{ origin: 'http://127.0.0.1:1' }, { origin: 'null' }, { 'sec-fetch-site': 'same-site' }])
      for (const path of ['/', '/login'])
        expect((await api.anyone.post(path, form, { cookie, ...from })).status).toBe(403)
    const own = await api.anyone.post('/', form, { cookie, origin: api.anyone.url })
    expect(own.status).toBe(200)
    expect(own.headers.has('access-control-allow-origin')).toBe(false)
  })

  test('a body past the limit is refused, whether or not it says how long it is', async () => {
    const body = 'x'.repeat(10_001)
    expect((await api.anyone.post('/login', body)).body).toEqual({
      status: 413,
      error: expect.stringMatching(/10000 bytes/),
    })
    const chunked = { method: 'POST', body: new Blob([body]).stream(), duplex: 'half' }
    expect((await api.users.ada.fetch('/hook/big', chunked)).status).toBe(413)
  })

  test('guesses are limited even when they are sent all at once, and others can still log in', async () => {
    const guesses = await Promise.all(Array.from({ length: 12 }, (_, index) => logIn('guessed', `guess ${index}`)))
    expect(guesses.map(({ status }) => status).sort()).toEqual([...Array(3).fill(401), ...Array(9).fill(429)])
    const late = await api.anyone.post('/run', {
      username: 'guessed',
      password: PASSWORD,
      client: 'wheel',
      fun: 'key.list_all',
    })
    expect([late.status, late.headers.get('retry-after')]).toEqual([429, '60'])
    const logins = await Promise.all(Array.from({ length: 12 }, () => logIn('ada', PASSWORD)))
    expect(new Set(logins.map(({ status }) => status))).toEqual(new Set([200]))
  })

  test('a back end that is not in use says so', async () => {
    expect((await logIn('ada', PASSWORD, { eauth: 'pam' })).body).toEqual({
      status: 401,
      error: expect.stringMatching(/'pam' is not in use; external_auth takes passwords for brine/),
    })
  })

  test('a user may have only so many streams open, and closing one makes room', async () => {
    const user = api.users.guessed
    const streams = await Promise.all(Array.from({ length: 33 }, () => user.listen('/events')))
    expect(streams.filter(({ response }) => response.status === 429)).toHaveLength(1)
    streams.find(({ response }) => response.ok).close()
    await until('room for a stream', async () => (await user.listen('/events')).response.ok)
  })
})

describe('users and tokens', () => {
  test('a token works until it is revoked, which ends its streams', async () => {
    const { token, id, ...rest } = await run('api.create_token', 'ada', 'label=ci')
    expect(rest).toMatchObject({ user: 'ada', label: 'ci', expires: null })
    expect((await run('api.list_tokens', 'user=ada'))[id]).toEqual(rest)
    const [idle, busy] = await Promise.all(
      ['/events?tag=never', '/events'].map((path) => withToken(token).listen(path)),
    )

    await run('api.revoke_token', id)
    await api.users.ada.post('/hook/afterwards')
    expect((await withToken(token).get('/keys')).status).toBe(401)
    await Promise.all([idle.ended, busy.ended])
    for (const stream of [idle, busy])
      expect(stream.frames()).toMatchObject([{ name: 'problem', data: { status: 401 } }])
    expect((await api.master.run('api.revoke_token', id)).stderr).toMatch(/no token that holds/)
  })

  test('a token expires', async () => {
    const [{ token }] = (await logIn('ada', PASSWORD, { token_expire: 0.2 })).body.return
    await until('the token to expire', async () => (await withToken(token).get('/keys')).status === 401)
  })

  test('a user that external_auth does not name cannot log in, and is told of when added', async () => {
    const added = await api.master.run('--out=json', 'api.add_user', 'stranger')
    expect(added.stderr).toMatch(/stranger can do nothing until external_auth/)
    expect((await logIn('stranger', json(added).password)).body).toEqual({
      status: 401,
      error: 'external_auth grants stranger nothing',
    })
    expect(await run('api.list_users')).toMatchObject({ ada: { perms: EVERYTHING }, stranger: { perms: [] } })
  })

  test.each([
    [['api.add_user', 'ada'], /there is a user 'ada' already/],
    [['api.add_user', 'a:b'], /a user's name has up to 64/],
    [['api.add_user', 'bob', 'password=on-the-command-line'], /no argument 'password'/],
    [['api.add_user', 'bob', 'password_file=/dev/null'], /at least 8 characters/],
    [['api.create_token', 'bob'], /no user 'bob'/],
  ])('%j is refused', async (words, message) => {
    expect(await api.master.run(...words)).toMatchObject({
      status: expect.toSatisfy(Boolean),
      stderr: expect.stringMatching(message),
    })
  })

  test('no password or token is in the log or on the disk', async () => {
    await logIn(PASSWORD.replaceAll(' ', '-'), 'typed in the wrong field')
    await api.master.daemon.logs(/failed for an unknown user/)
    const files = readdirSync(api.master.folder, { recursive: true }).map((name) => join(api.master.folder, name))
    const written = files.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, 'latin1'))
    expect([api.master.log, ...written].join()).not.toMatch(new RegExp(`correct.horse|${api.users.ada.token}`))
  })

  test("a new password voids the old one and the user's tokens, and a name that is reused inherits none", async () => {
    const { ada } = api.users
    const set = api.master.command('brine-run', ['api.set_password', 'ada', 'password_file=-'], {
      stdin: 'second password\r\n',
    })
    expect((await set.ended()).stdout).not.toContain('second')
    expect((await logIn('ada', PASSWORD)).status).toBe(401)
    expect((await ada.get('/keys')).status).toBe(401)
    const [{ token }] = (await logIn('ada', 'second password')).body.return

    await run('api.delete_user', 'ada')
    await run('api.add_user', 'ada', `password_file=${join(scratch({ file: '\ufeffthird password' }), 'file')}`)
    expect((await withToken(token).get('/keys')).status).toBe(401)
    expect(await run('api.list_tokens', 'user=ada')).toEqual({})
    expect((await logIn('ada', 'third password')).status).toBe(200)
  })
})

test('behind a proxy, guesses lock out only the client that made them, and made-up addresses buy few', async () => {
  const from = async (address: string, password: string) =>
    (await api.anyone.post('/login', { username: 'proxied', password }, { 'x-forwarded-for': address })).status
  for (let guess = 0; guess < 3; guess++) await from(`198.51.100.${guess}, 192.0.2.1`, 'wrong guess')
  expect([await from('192.0.2.1', PASSWORD), await from('192.0.2.2', PASSWORD)]).toEqual([429, 200])
  for (let guess = 0; guess < 12; guess++) await from(`198.51.100.${guess}`, 'wrong guess')
  expect([await from('198.51.100.99', 'wrong guess'), await from('192.0.2.2', PASSWORD)]).toEqual([429, 200])
})
