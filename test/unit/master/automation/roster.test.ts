import { expect, test } from 'vitest'
import { entriesIn, entriesOf, readEntry } from '../../../../master/automation/bootstrap/roster.ts'
import { loadYaml } from '../../../../shared/data/yaml/load.ts'

const hostsOf = (entries) => Object.fromEntries(Array.from(entries, ([id, entry]) => [id, readEntry(entry)]))

test('a destination gives a user, a host and a port, and the host is the id', () => {
  expect(hostsOf(entriesOf(['web1', 'web1', 'me@corp@db:2222', '2001:db8::1', 'root@[2001:db8::2]:22']))).toEqual({
    web1: { host: 'web1' },
    db: { host: 'db', user: 'me@corp', port: 2222 },
    '2001:db8::1': { host: '2001:db8::1' },
    '2001:db8::2': { host: '2001:db8::2', user: 'root', port: 22 },
  })
  expect(() => entriesOf(['gate:2201', 'gate:2202'])).toThrow('two hosts would have the id "gate"')
  expect(() => entriesOf(['web*'])).toThrow('cannot be a minion id')
})

test("a roster's hosts are chosen by id, and a pattern that matches none is an error", () => {
  const roster = loadYaml('web1: 192.0.2.1\nweb2: {host: w2, port: "22", thin_dir: /x, tty: True}\n7: {host: db}')
  expect(Object.keys(hostsOf(entriesIn(roster, [], 'roster'))).sort()).toEqual(['7', 'web1', 'web2'])
  expect(hostsOf(entriesIn(roster, ['web*'], 'roster'))).toEqual({
    web1: { host: '192.0.2.1' },
    web2: { host: 'w2', port: 22 },
  })
  expect(() => entriesIn(roster, ['web1', 'wbe2'], 'roster')).toThrow("no id in roster matches 'wbe2'")
  expect(() => entriesIn(loadYaml('- web1'), [], 'roster')).toThrow("must have a minion's id")
})

test.each([
  ['{host: -oProxyCommand=x}', "'host'"],
  ['{host: "a`id`"}', "'host'"],
  ['{host: "a b"}', "'host'"],
  ['{host: "a\\n"}', "'host'"],
  ['{user: root}', "'host'"],
  ['{host: a, user: "x;y"}', "'user'"],
  ['{host: a, user: -l}', "'user'"],
  ['{host: a, port: "22 -v"}', "'port'"],
  ['{host: a, priv: "/keys/%h"}', "'priv'"],
  ['{host: a, priv: "a\\" \\"b"}', "'priv'"],
  ['{host: a, ssh_options: [-F/tmp/x]}', "'ssh_options'"],
  ['{host: a, ssh_options: ["Port=1\\nUser=x"]}', "'ssh_options'"],
  ['{host: a, sudo_user: deploy}', "'sudo_user'"],
  ['{host: a, usr: me}', "Did you mean 'user'"],
  ['{host: a, passwd: hunter2}', /^Brine does not support the argument 'passwd' of its entry$/],
])('the entry %s is refused', (entry, message) => {
  expect(() => readEntry(loadYaml(entry))).toThrow(message)
})
