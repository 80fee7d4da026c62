import { afterAll, describe, expect, test } from 'vitest'
import { OidcBackEnd } from '../../../master/api/sign-in/oidc.ts'
import { oidcSettings } from '../../../master/control/access/sign-in-settings.ts'
import { loadMasterConfig } from '../../../master/core/config.ts'
import { freePortPair } from '../../../scripts/fleet/ports.ts'
import { Client, shareApiFleet } from '../../support/api.ts'
import { until } from '../../support/fleet.ts'
import { Browser, startProvider } from '../../support/openid-provider.ts'
import { scratch } from '../../support/scratch.ts'

const CALLBACK = /\/callback$/
const api_port = await freePortPair()
const url = `http://127.0.0.1:${api_port}`
const provider = await startProvider(url)
afterAll(provider.close)
const external_auth = { oidc: { 'sre%': ['@observe'], 'staff%': ['test.ping'] }, brine: { ada: ['.*'] } }
const api = shareApiFleet(
  {},
  { master: { ...provider.settings(), api_port, external_auth, eauth_recheck_seconds: 0.1 } },
)

async function signedIn(user: string, groups: string[]) {
  provider.signInAs(user, { groups })
  return new Client(url, (await new Browser().signIn(url)).token)
}

test('a user comes back to the view that they left, with the rights of their groups', async () => {
  expect((await api.anyone.get('/login/methods')).body).toEqual({ passwords: ['brine'], oidc: 'single sign-on' })
  provider.signInAs('ada', { groups: ['sre', 'other'] })
  const { url: end, token } = await new Browser().signIn(url, '?view=%23/jobs%3Fminion=a%26fun=b')
  expect(end.href).toBe(`${url}/console/#/jobs?minion=a&fun=b`)
  const whoami = { user: 'ada', eauth: 'oidc', groups: ['sre'], perms: ['@observe'] }
  expect((await new Client(url, token).get('/v1/whoami')).body).toMatchObject(whoami)
  expect((await new Browser().signIn(url, '?view=//127.0.0.1:1/')).url.href).toBe(`${url}/console/#//127.0.0.1:1/`)
  expect((await api.anyone.post('/login', { username: 'ada', password: 'any', eauth: 'oidc' })).status).toBe(401)
})

test("the provider's answer counts only in the browser that began it, and only once", async () => {
  provider.signInAs('ada', { groups: ['sre'] })
  const [own, other] = [new Browser(), new Browser()]
  const callback = await own.follow(`${url}/login/oidc`, CALLBACK)
  const before = new Map(own.cookies)
  expect(await new Browser().finish(callback)).toMatchObject({ failed: 'expired', token: undefined })
  await other.follow(`${url}/login/oidc`, CALLBACK)
  expect(await other.finish(callback)).toMatchObject({ failed: 'refused', token: undefined })
  expect(await own.finish(callback)).toMatchObject({ failed: null, token: expect.any(String) })
  const again = Object.assign(new Browser(), { cookies: before })
  expect(await again.finish(callback)).toMatchObject({ failed: 'refused', token: undefined })
})

test('a user who declines, or is granted nothing, gets no session', async () => {
  provider.signInAs('shy')
  expect(await new Browser().signIn(url)).toMatchObject({ failed: 'refused', token: undefined })
  provider.signInAs('stranger', { groups: ['other'] })
  expect(await new Browser().signIn(url)).toMatchObject({ failed: 'ungranted', token: undefined })
})

test('leaving a group ends its streams and rights, and deletion ends the session', async () => {
  const bob = await signedIn('bob', ['sre', 'staff'])
  const events = await bob.listen('/events')
  expect((await bob.get('/v1/health')).status).toBe(200)
  provider.accounts.set('bob', { groups: ['staff'] })
  await events.ended
  expect((await bob.get('/v1/health')).status).toBe(403)
  provider.accounts.delete('bob')
  await until('the session to end', async () => (await bob.get('/v1/whoami')).status === 401)
})

test('while the provider is down nobody of its users is served, and their sessions outlast that', async () => {
  const eve = await signedIn('eve', ['sre'])
  const browser = new Browser()
  const callback = await browser.follow(`${url}/login/oidc`, CALLBACK)
  provider.state.isDown = true
  try {
    await until('the session to be held', async () => (await eve.get('/v1/whoami')).status === 503)
    expect(await browser.finish(callback)).toMatchObject({ failed: 'unavailable', token: undefined })
  } finally {
    provider.state.isDown = false
  }
  expect((await eve.get('/v1/whoami')).status).toBe(200)
  await eve.post('/logout')
  expect((await eve.get('/v1/whoami')).status).toBe(401)
})

describe('the back end', () => {
  async function signIn(claims: object, options = {}, changes = {}) {
    const config = loadMasterConfig(scratch({ master: JSON.stringify(provider.settings(options)) }))
    const oidc = new OidcBackEnd(oidcSettings(config.options))
    provider.signInAs('u-17', claims)
    const { url: start, attempt } = await oidc.begin()
    const { search } = await new Browser().follow(start, CALLBACK)
    return { oidc, ...(await oidc.finish(search, { ...attempt, ...changes })) }
  }

  test.each(['state', 'nonce', 'verifier'])('checks the %s', async (part) => {
    await expect(signIn({}, {}, { [part]: 'x'.repeat(43) })).rejects.toMatchObject({ code: 'denied' })
  })

  test('takes an address for a name only if it is verified, and finds groups in a nested claim', async () => {
    const options = { 'auth.oidc.username_claim': 'email', 'auth.oidc.groups_claim': 'realm.roles' }
    const claims = { email: 'ada@example.com', realm: { roles: ['sre'] } }
    await expect(signIn(claims, options)).rejects.toThrow('verified')
    await expect(signIn({}, options)).rejects.toThrow("the claim 'email' holds no name")
    const { account } = await signIn({ ...claims, email_verified: true }, options)
    expect(account).toMatchObject({ name: 'ada@example.com', groups: ['sre'] })
  })

  test('with no refresh token, asks with the access token for as long as that lasts', async () => {
    const { oidc, account, lifetimeMs } = await signIn({ groups: ['sre'] }, { 'auth.oidc.client_id': 'plain' })
    expect(lifetimeMs).toBe(3_600_000)
    provider.accounts.set('u-17', { groups: 'staff' })
    expect((await oidc.recheck(account)).groups).toEqual(['staff'])
    provider.accounts.delete('u-17')
    expect(await oidc.recheck(account)).toBeUndefined()
  })
})
