import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parseGroup } from '../../../../modules/packages/groups.ts'
import { compareItems } from '../../../../modules/settings/firewalld/items.ts'
import { buildRule } from '../../../../modules/settings/nftables/rule.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { localMinion } from '../../../support/local.ts'
import { writeFiles } from '../../../support/scratch.ts'

test('firewalld ports are compared as ranges', () => {
  expect(compareItems('port', ['80-90/tcp', '53/udp'], ['82/tcp', '89-91/tcp', '53/tcp'])).toEqual({
    missing: ['89-91/tcp', '53/tcp'],
    extra: ['80-81/tcp', '83-88/tcp', '53/udp'],
  })
})

test.each([
  ['rule source address=10.0.0.1 family=ipv4 destination address=10.0.0.2 priority=0 accept', true],
  ['rule family=ipv4 source address=10.0.0.2 destination address=10.0.0.1 accept', false],
  ['rule family=ipv4 source not address=10.0.0.1 destination address=10.0.0.2 accept', false],
  ['rule family=ipv4 source address=10.0.0.1 destination address=10.0.0.2 drop', false],
])('the rich rule %s is the listed one: %s', (rule, isSame) => {
  const listed = 'rule family="ipv4" source address="10.0.0.1" destination address="10.0.0.2" accept'
  expect(compareItems('rich-rule', [listed], [rule])).toEqual(
    isSame ? { missing: [], extra: [] } : { missing: [rule], extra: [listed] },
  )
})

test.each([
  [{ proto: 'udp', sport: '5:9', match: 'state', jump: 'accept' }, 'ip', 'udp sport { 5-9 } accept'],
  [{ destination: 'fd00::1', counter: false, jump: 'drop' }, 'inet', 'ip6 daddr fd00::1 drop'],
  [{ proto: 'icmp', 'icmp-type': 'echo-request', jump: 'accept' }, 'ip', 'icmp type { echo-request } accept'],
  [{ proto: 'tcp', jump: 'REJECT', 'reject-with': 'tcp reset' }, 'ip', 'meta l4proto tcp reject with tcp reset'],
])('nftables keywords %j', (options, family, rule) => {
  expect(buildRule(Dict.of(options), family)).toBe(rule)
})

test.each([
  ['source', null],
  ['source', ''],
  ['dports', []],
  ['if', ' '],
])('an nftables rule whose %s is %j is refused, since it would match everything', (name, value) => {
  const options = Dict.of({ proto: 'tcp', counter: null, [name]: value, jump: 'accept' })
  expect(() => buildRule(options, 'ip')).toThrow(`argument '${name}' is empty`)
})

test("dnf 5's groups", () => {
  const output = `Id                   : tools
Name                 : The Tools
Description          : What builders
                     : need
Installed            : no
Mandatory packages   : make
                     : gcc
Default packages     : gdb
`
  expect(parseGroup(output)).toMatchObject({ group: 'The Tools', mandatory: ['make', 'gcc'], default: ['gdb'] })
})

test.each([
  ['CRLF', 'weekly\r\nrotate 4\r\n', 'weekly\r\nrotate 2\r\n'],
  ['a byte-order mark', '\uFEFFrotate 4\n', '\uFEFFrotate 2\n'],
  ['no final newline', 'weekly', 'weekly\nrotate 2\n'],
  ['a directive twice', 'rotate 1\nweekly\nrotate=9\n', 'weekly\nrotate 2\n'],
])('logrotate.set in a file with %s', async (_, before, after) => {
  const { root, run } = localMinion()
  writeFiles(root, { conf: before })
  expect((await run('logrotate.set', ['rotate', 2], { conf_file: join(root, 'conf') })).plain).toBe(true)
  expect(readFileSync(join(root, 'conf'), 'utf8')).toBe(after)
})
