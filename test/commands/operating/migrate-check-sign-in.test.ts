import { expect, test } from 'vitest'
import { saltInstallation } from '../../support/salt-installation.ts'

const SIGN_IN = `external_auth:
  ldap: {'sre%': ['.*', '@runner']}
  pam: {deploy: [state.apply]}
auth.ldap.binddn: 'uid={{ username }},dc=example'
publisher_acl: {'wheel%': ['@jobs', '@wheel']}
`
const gapsOf = (master: string) =>
  saltInstallation({ master, minions: { web1: {} }, files: { 'salt/top.sls': 'base: {}' } }).check().gaps

test("salt-api's settings, LDAP, PAM and groups are no gap", () => {
  expect(gapsOf(`${SIGN_IN}rest_cherrypy: {port: 8000, disable_ssl: True}`)).toEqual([])
})

test('what the API would refuse at start is one', () => {
  expect(
    gapsOf(`${SIGN_IN}rest_cherrypy: {port: 8000, disable_ssl: True}\nnetapi_enable_clients: [local, ssh]`),
  ).toEqual(['stops_master etc/salt/master:7 web1'])
})
