import { expect, test } from 'vitest'
import { externalAuthOf } from '../../../../master/control/access/external-auth.ts'
import { operatorAt } from '../../../../master/control/access/guard.ts'
import { parseArguments } from '../../../../shared/cli/arguments.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { loadYaml } from '../../../../shared/data/yaml/load.ts'

const read = (users: string) =>
  externalAuthOf({ api_port: 1, external_auth: loadYaml(`brine: ${users}`), nodegroups: new Dict() })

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

test("while the API is off, salt-api's own settings may stay, and grant nothing", () => {
  const permissionsOf = externalAuthOf({ external_auth: loadYaml("pam: {ada: ['.*']}"), nodegroups: new Dict() })
  expect(permissionsOf('ada').written).toEqual([])
})

test('a user of publisher_acl cannot speak for a user of the API', () => {
  expect(() => operatorAt({ user: 'ada', restricted: true }, { name: 'admin', delegated: true })).toThrow(
    /only the master's user/,
  )
})
