import { expect, test } from 'vitest'
import { Acl } from '../../../../master/control/access/acl.ts'
import { loadMasterConfig } from '../../../../master/core/config.ts'
import { parseArguments } from '../../../../shared/cli/arguments.ts'
import { scratch } from '../../../support/scratch.ts'

const configOf = (master) => loadMasterConfig(scratch({ master }))
const aclOf = (master) => new Acl(configOf(master).options)

const EXAMPLE = `
publisher_acl:
  ada:
    - test.ping
    - 'web* and G@os:Debian':
      - pkg\\..*
      - cmd.run:
          args: ['systemctl (start|stop) \\w+']
      - state.apply:
        - {args: [null], kwargs: {test: 'True'}}
        - args: [motd]
  dev_*: [grains.items]
  'ops\\d+': [{db1: status.uptime}]
  a.b: ['.*']
`

test.each([
  ['ada', ['test.ping'], ['*']],
  ['ada', ['test.ping_more'], []],
  ['adam', ['test.ping'], []],
  ['ada', ['pkg.install', 'vim', 'refresh=True'], ['web* and G@os:Debian']],
  ['ada', ['pkgrepo.list'], []],
  ['ada', ['cmd.run', 'systemctl stop nginx'], ['web* and G@os:Debian']],
  ['ada', ['cmd.run', 'systemctl stop nginx; id'], []],
  ['ada', ['cmd.run', 'systemctl stop nginx\nid'], []],
  ['ada', ['cmd.run', 'systemctl stop nginx', '/tmp'], []],
  ['ada', ['cmd.run', 'systemctl stop nginx', 'shell=/tmp/mine'], []],
  ['ada', ['cmd.run', 'cmd=id'], []],
  ['ada', ['state.apply', 'anything', 'test=True'], ['web* and G@os:Debian']],
  ['ada', ['state.apply', 'anything', 'test=False'], []],
  ['ada', ['state.apply', 'anything', 'queue=True'], []],
  ['ada', ['state.apply', 'anything'], []],
  ['ada', ['state.apply', 'motd'], ['web* and G@os:Debian']],
  ['dev_eve', ['grains.items'], ['*']],
  ['ops12', ['status.uptime'], ['db1']],
  ['ops12x', ['status.uptime'], []],
  ['a.b', ['cmd.run', 'id'], ['*']],
  ['axb', ['cmd.run', 'id'], []],
])('%s may run %j on %j', (user, [fun, ...words], targets) => {
  const call = { fun, ...parseArguments(words) }
  const grants = aclOf(EXAMPLE).permissionsOf(user).grants
  expect(grants.filter(({ allows }) => allows(call)).map(({ target }) => target)).toEqual(targets)
})

test("a group's grants add to its members' own", () => {
  const acl = aclOf("publisher_acl: {'*': [test.ping], ada: ['@jobs'], 'sre%': ['@runner']}")
  expect(acl.permissionsOf('ada', ['sre']).written).toEqual(['test.ping', '@jobs', '@runner'])
  expect(acl.permissionsOf('sre', []).written).toEqual(['test.ping'])
})

test("a blacklisted name holds for a directory's user of that name", () => {
  const acl = aclOf("publisher_acl_blacklist: {users: [guest, 'pam:ada']}")
  const users = ['ldap:guest', 'api:guest', 'pam:ada', 'ldap:ada']
  expect(users.filter((user) => acl.isBlacklisted(user, 'test.ping'))).toEqual(['ldap:guest', 'pam:ada'])
})

test("the blacklist ignores case only for LDAP's users, whose names are in lower case", () => {
  const acl = aclOf("publisher_acl_blacklist: {users: [Guest, 'ldap:Temp*']}")
  const users = ['ldap:guest', 'ldap:temp1', 'pam:guest', 'guest']
  expect(users.filter((user) => acl.isBlacklisted(user, 'test.ping'))).toEqual(['ldap:guest', 'ldap:temp1'])
})

test('the blacklist takes wildcards and regular expressions', () => {
  const acl = aclOf("publisher_acl_blacklist: {users: ['guest*', '^temp\\d$'], modules: ['cmd.*', test.echo]}")
  expect(['guest1', 'temp2', 'ada'].map((user) => acl.isBlacklisted(user, 'test.ping'))).toEqual([true, true, false])
  expect(['cmd.run', 'test.echo', 'test.arg'].map((fun) => acl.isBlacklisted('ada', fun))).toEqual([true, true, false])
})

test.each([
  ["publisher_acl: {ada: ['*']}", "under 'ada': '*': "],
  ["publisher_acl: {ada: [{web1: ['@runner']}]}", "'@runner' is not supported here"],
  ['publisher_acl: {ada: [{cmd.run: {args: [id]}}]}', 'must be under a target'],
  ['publisher_acl: {ada: [{web1: [{cmd.run: {arg: [id]}}]}]}', "'arg' is neither 'args' nor 'kwargs'"],
  ['publisher_acl: {ada: [{web1: [{cmd.run: null}]}]}', "the arguments of 'cmd.run' must be"],
  ['publisher_acl: {ada: [{web1: [a.b], web2: [a.b]}]}', 'check its indentation'],
  ["publisher_acl: {ada: [{'N@missing': [a.b]}]}", 'missing'],
  ['publisher_acl: [ada]', "option 'publisher_acl' must be"],
  ['publisher_acl_blacklist: {functions: [cmd.run]}', "'functions' is neither 'users' nor 'modules'"],
  ['sudo_acl: True', 'is not supported'],
])('%s stops start-up', (master, message) => {
  expect(() => aclOf(master)).toThrow(message)
})

test('every user looks for a shared master in the same place', () => {
  expect(configOf(EXAMPLE).paths.userSockets).toBe('/var/run/brine/master/brine-users')
})
