import { describe, expect, test } from 'vitest'
import { startUpFaults } from '../../../../master/automation/start-up-faults.ts'
import { loadMasterConfig } from '../../../../master/core/config.ts'
import { readPillarSettings } from '../../../../modules/pillar/settings.ts'
import { scratch } from '../../../support/scratch.ts'

const load = (master: string) => loadMasterConfig(scratch({ master }))
const SEARCH = { binddn: 'cn=reader', bindpw: 'secret', filter: 'uid={{ username }}' }
const CLIENT = {
  issuer: 'https://id.example.com',
  client_id: 'a',
  redirect_uri: 'https://a.example.com/login/oidc/callback',
}

async function faultsOf(eauth: string, options: object) {
  const named = Object.entries(options).map(([name, value]) => [`auth.${eauth}.${name}`, value])
  const settings = { external_auth: { [eauth]: { 'sre%': ['.*'] } }, ...Object.fromEntries(named) }
  return (await startUpFaults(load(JSON.stringify(settings)))).map(({ error }) => error.message).join()
}

test.each([
  ['ldap', SEARCH, /^$/],
  ['ldap', { binddn: '{{username}}@example.com' }, /^$/],
  ['ldap', {}, /binddn' is required/],
  ['ldap', { binddn: 'cn=one' }, /binddn' must hold {{ username }}/],
  ['ldap', { ...SEARCH, filter: 'objectClass=person' }, /filter' must hold {{ username }}/],
  ['ldap', { ...SEARCH, filter: 'uid={{ username | lower }}' }, /filter' may hold no Jinja/],
  ['ldap', { ...SEARCH, anonymous: true, auth_by_group_membership_only: true }, /no password would be checked/],
  ['ldap', { ...SEARCH, tls: true, starttls: true }, /starttls' cannot go with/],
  ['ldap', { ...SEARCH, tls: true, uri: 'ldap://ldap.example.com' }, /must begin with ldaps/],
  ['ldap', { ...SEARCH, uri: 'ldapi:///' }, /uri' must hold/],
  ['ldap', { ...SEARCH, freeipa: true }, /group_basedn' is required/],
  ['pam', {}, /^$/],
  ['oidc', CLIENT, /^$/],
  ['oidc', { ...CLIENT, issuer: 'http://id.example.com' }, /issuer' must be an https/],
  ['oidc', { ...CLIENT, redirect_uri: 'https://a.example.com/' }, /must end in \/login\/oidc\/callback/],
])('%s with %j gives %s', async (eauth, options, message) => {
  expect(await faultsOf(eauth, options)).toMatch(message)
})

test('a mistyped option draws a warning, and templates see no credential', () => {
  const { warnings, opts } = load('auth.ldap.startls: True\nauth.ldap.bindpw: a\nauth.oidc.client_secret: b')
  expect(warnings).toEqual([expect.stringMatching(/'auth.ldap.startls' is not used.*auth.ldap.starttls/)])
  const { publicOpts } = readPillarSettings(opts)
  expect(['auth.ldap.bindpw', 'auth.oidc.client_secret'].filter((name) => publicOpts.has(name))).toEqual([])
})

describe('rest_cherrypy', () => {
  test("stands for the API's options, and names each setting that is of no effect", () => {
    const { options, warnings } = load(`rest_cherrypy:
      {port: 8000, ssl_crt: /a, ssl_key: /b, ssl_chain: /c, max_request_body_size: 5, thread_pool: 9, webhook_url: /hook}`)
    expect(options).toMatchObject({
      ...{ api_port: 8000, api_interface: '0.0.0.0', api_max_body_bytes: 5 },
      ...{ api_ssl_crt: '/a', api_ssl_key: '/b', api_ssl_chain: '/c' },
    })
    expect(warnings).toEqual([expect.stringContaining("'thread_pool' is not used by Brine")])
  })

  test('gives way, as a whole, to api_port', () => {
    const { options, warnings } = load('api_port: 9000\nrest_cherrypy: {port: 8000, host: 0.0.0.0, disable_ssl: True}')
    expect(options).toMatchObject({ api_port: 9000, api_interface: '127.0.0.1' })
    expect(warnings).toEqual([expect.stringContaining('because api_port is set')])
  })

  test.each([
    ['port: 8000', "'ssl_crt' is required, or disable_ssl"],
    ['disable_ssl: True', "'port' is required"],
    ['disable_ssl: True, port: many', "'port' must be"],
    ['disable_ssl: True, port: 1, webhook_disable_auth: True', "'webhook_disable_auth' is not supported"],
    ['disable_ssl: True, port: 1, enable_sessions: False', "'enable_sessions' is not supported"],
    ['disable_ssl: True, port: 1, webhook_url: /ci', "'webhook_url' is not supported"],
    ['disable_ssl: True, port: 1, api_acl: {user: {ada: [10.0.0.1]}}', "'api_acl' must hold only 'users'"],
    ['disable_ssl: True, port: 1, authorized_ips: [somewhere]', "'authorized_ips' must be"],
  ])('{%s} is refused', (settings, message) => {
    expect(() => load(`rest_cherrypy: {${settings}}`)).toThrow(message)
  })
})
