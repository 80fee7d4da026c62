import { expect, test } from 'vitest'
import { ExternalAuth } from '../../../../master/control/access/external-auth.ts'
import { operatorAt } from '../../../../master/control/access/guard.ts'
import { parseArguments } from '../../../../shared/cli/arguments.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { loadYaml } from '../../../../shared/data/yaml/load.ts'

const load = (written: string, more = {}) =>
  new ExternalAuth({ api_port: 1, external_auth: loadYaml(written), nodegroups: new Dict(), ...more })

function read(users: string) {
  const externalAuth = load(`brine: ${users}`)
  return (name: string) => externalAuth.permissionsOf({ eauth: 'brine', name })
}

test.each([
  ["'@runner'", 'runner', 'manage.up', true],
  ["'@runners'", 'runner', 'doctor', true],
  ["'@runner'", 'wheel', 'key.accept', false],
  ["'@wheel'", 'wheel', 'key.accept', true],
  ["'.*'", 'runner', 'manage.up', false],
  ["'@jobs'", 'runner', 'jobs.lookup_jid', true],
  ["'@jobs'", 'runner', 'jobsx.list', false],
  ["'@doctor'", 'runner', 'doctor', true],
  ["'@observe'", 'runner', 'jobs.list_jobs', false],
  ["'@hook'", 'runner', 'hook.fire', false],
  ["{'@jobs': [list_.*]}", 'runner', 'jobs.list_jobs', true],
  ["{'@jobs': [list_.*]}", 'runner', 'jobs.cancel', false],
  ["{'@runner': []}", 'runner', 'manage.up', false],
  ["{'@runner': [manage.up]}", 'runner', 'manage.update', false],
  ["{'@wheel': [{key.accept: {kwargs: {match: 'web\\d'}}}]}", 'wheel', 'key.accept match=web1', true],
  ["{'@wheel': [{key.accept: {kwargs: {match: 'web\\d'}}}]}", 'wheel', 'key.accept match=web1,db1', false],
  [
    "{'@wheel': [{key.accept: {kwargs: {match: 'web\\d'}}}]}",
    'wheel',
    'key.accept match=web1 include_denied=True',
    false,
  ],
])('%s for the %s %s is %s', (item, kind, line, allowed) => {
  const [fun, ...words] = line.split(' ')
  expect(read(`{ada: [${item}]}`)('ada').mayCall(kind, { fun, ...parseArguments(words) })).toBe(allowed)
})

test.each([
  ["'@hook'", '', true],
  ["'@hook'", 'ci/done', true],
  ["{'@hook': deploy}", 'deploy', true],
  ["{'@hook': [deploy, ci/.*]}", 'ci/done', true],
  ["{'@hook': [deploy, ci/.*]}", 'deploy/all', false],
  ["{'@hook': []}", 'deploy', false],
  ["'.*', '@runner', '@wheel', '@observe'", 'deploy', false],
])('%s for the hook %j is %s', (items, path, allowed) => {
  expect(read(`{ada: [${items}]}`)('ada').mayFireHook(path)).toBe(allowed)
})

test("entries that match a name add up, and '*' is for those whom no other names", () => {
  const permissionsOf = read("{'*': [test.ping], 'dev*': [pkg.version], devi: ['@jobs']}")
  expect(permissionsOf('devi').written).toEqual(['pkg.version', '@jobs'])
  expect(permissionsOf('ada').written).toEqual(['test.ping'])
  expect(read('{ada: [test.ping]}')('bob').written).toEqual([])
})

test.each([
  ["{'admins%': ['.*']}", /groups are not supported/],
  ["{ada: ['test.(']}", /under 'ada'/],
  ["{ada: [{'web*': ['@runner']}]}", /'@runner' is not supported/],
  ["{ada: [{'@hook': [{deploy: {args: []}}]}]}", /what follows '@hook'/],
  ['[ada]', /must be a dict/],
])('%s is refused', (users, message) => {
  expect(() => read(users)).toThrow(message)
})

test("groups add up, and leave '*' in force, which permissive_acl gives to everyone", () => {
  const lists = "pam: {'*': [test.ping], 'sre%': [cmd.run], 's*%': [pkg.install], bob: [test.echo]}"
  const written = (name, groups, more) => load(lists, more).permissionsOf({ eauth: 'pam', name }, groups).written
  expect(written('ada', ['sre', 'staff'])).toEqual(['test.ping', 'cmd.run'])
  expect(written('bob', ['sre'])).toEqual(['cmd.run', 'test.echo'])
  expect(written('bob', [], { permissive_acl: true })).toEqual(['test.ping', 'test.echo'])
  for (const name of ['sre', 'sre%']) expect(written(name, [])).toEqual(['test.ping'])
})

test("each back end has its own lists, and only LDAP's names ignore case", () => {
  const externalAuth = load("{ldap: {Ada: [a.a], 'X\\W': [b.b]}, pam: {Ada: [c.c]}, oidc: {'sre%': [d.d]}}")
  const written = (eauth, name) => externalAuth.permissionsOf({ eauth, name }, ['sre']).written
  expect(['ldap', 'pam', 'oidc', 'brine'].map((eauth) => written(eauth, 'ada'))).toEqual([['a.a'], [], ['d.d'], []])
  expect([written('ldap', 'x-'), written('ldap', 'xy')]).toEqual([['b.b'], []])
})

test("a provider's names are matched by wildcards alone", () => {
  const externalAuth = load("oidc: {'auth0|123': [a.a], '*@example.com': [b.b]}")
  const names = ['auth0|123', '123', 'ada@example.com', 'ada@example-com']
  expect(names.map((name) => externalAuth.permissionsOf({ eauth: 'oidc', name }).written)).toEqual([
    ['a.a'],
    [],
    ['b.b'],
    [],
  ])
})

test('a back end or a target that Brine lacks is refused, but a back end may stay while the API is off', () => {
  expect(() => load("file: {ada: ['.*']}")).toThrow("the back end 'file' is not supported")
  expect(() => load("ldap: {ada: [{'ldap(OU=web)': ['.*']}]}")).toThrow("'ldap(OU=web)' is not supported")
  expect(load("file: {ada: ['.*']}", { api_port: undefined }).tables.size).toBe(0)
})

test('a user of publisher_acl cannot speak for a user of the API', () => {
  expect(() =>
    operatorAt({ user: 'ada', restricted: true }, { user: 'api:admin', groups: [], delegated: true }),
  ).toThrow(/only the master's user/)
})
