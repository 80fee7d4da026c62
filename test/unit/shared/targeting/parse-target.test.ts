import { describe, expect, test } from 'vitest'
import { fromPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { parseTarget } from '../../../../shared/targeting/parse-target.ts'

const web1 = {
  id: 'web1.example.com',
  grains: fromPlain({
    os: 'Debian',
    osmajorrelease: 12,
    roles: ['web', 'cache'],
    ssd: true,
    mac: '00:11:22',
    ipv4: ['127.0.0.1', '10.1.2.3'],
    ipv6: ['fe80::1'],
    disks: [{ name: 'sda' }, { name: 'sdb' }],
    net: { eth0: { ip: '10.1.2.3' }, 'eth0:1': 'alias' },
    ports: new Map([[80, 'http']]),
    empty: {},
  }),
  pillar: fromPlain({ app: { env: 'prod*', url: 'http://x' } }),
}

const nodegroups = fromPlain({
  debian: 'G@os:Debian',
  either: 'db* or web*',
  words: ['G@os:Debian', 'and', 'N@listed'],
  listed: ['db1', 'web1.example.com'],
  commas: 'db1,db2',
  pattern: 'web[0-9]+',
  tight: '(db1)or(G@os:Debian)',
  phrases: ['db1 or', 'G@os:Debian'],
  choice: '(web|db)[0-9]',
  shouted: 'db1 AND NOT web1.example.com',
  ping: 'N@pong',
  pong: 'N@ping',
})

describe.each([
  ['glob', ['*', 'web?.*', 'web[0-9]*', 'web1.example.com'], ['web1', 'WEB*', 'web[!1]*']],
  ['list', ['a,web1.example.com', 'a, web1.example.com', ['web1.example.com']], ['web*', 'web1', []]],
  ['pcre', ['web', String.raw`(?P<n>web)\d\..*com$`], ['eb1', 'WEB']],
  [
    'grain',
    ['os:debian', 'os:Deb*', 'osmajorrelease:12', 'roles:cache', 'ssd:True', 'mac:00:11:*', 'disks:name:sdb'],
    ['OS:Debian', 'os:Deb', 'missing:*', 'roles:db', 'empty:*', 'disks:0:name:sdb'],
  ],
  [
    'grain',
    ['net:eth0', 'net:eth*', 'net:*:ip:10.*', 'net:eth0:1', 'ports:80:http', '*:Debian'],
    ['net:ip', 'net:*:nope', '*:name'],
  ],
  ['grain_pcre', ['os:(Debian|Ubuntu)', 'os:deb', String.raw`os:\D+$`, 'mac:(?:00):11'], ['os:ebian', 'roles:db']],
  ['pillar', ['app:env:prod*', 'app:url:http://*', 'app:env'], ['os:Debian', 'app:env:test']],
  ['pillar_pcre', ['app:env:pro.'], ['app:env:rod']],
  ['pillar_exact', ['app:env:prod*'], ['app:env:p*']],
  ['ipcidr', ['10.0.0.0/8', '10.1.2.3', '10.1.0.0/255.255.0.0', 'fe80::/10', 'FE80:0::1'], ['10.2.0.0/16', '::/128']],
  ['nodegroup', ['debian', 'either', 'words', 'listed', 'pattern'], ['commas']],
  [
    'compound',
    ['web* and G@os:Debian', 'not db*', 'web* not db*', 'web* or db* and db*', 'G|@net|eth0:1|alias', 'not not web*'],
    ['( web* or db* ) and db*', 'not web* or db*', 'N@pattern and not N@either', 'db* and N@either'],
  ],
  ['nodegroup', ['tight', 'phrases', 'choice'], []],
  [
    'compound',
    ['(web*)', '((db* or web*))and(not(db1))', '(E@(web|db)1)', '(P@os:[)D]e)', 'web[1,2]*', 'not fe80::1', 'not a(1)'],
    ['web* and not (web1* or db1)', 'not(web*)', 'not (db1 or E@(web)\\)?)', 'not (L@a,web1.example.com)', 'dc1:web1'],
  ],
  ['compound', ['E@web and P@os:D and I@app:env:* and J@app:env:p and S@10.0.0.0/8 and L@a,web1.example.com'], []],
])('%s', (type, matching, others) => {
  const matches = (expression) => parseTarget(expression, type, { nodegroups }).matches(web1)
  test.for([...matching.map((each) => [each, true]), ...others.map((each) => [each, false])])(
    '%j gives %s',
    ([expression, expected]) => expect(matches(expression)).toBe(expected),
  )
})

test.each([
  ['os', 'grain', 'has the form key:value'],
  ['(', 'pcre', 'regular expression'],
  ['', 'pcre', 'cannot be empty'],
  ['os:(', 'grain_pcre', 'regular expression'],
  ['10.0.0.1/8', 'ipcidr', 'host bits'],
  ['10.1', 'ipcidr', 'a subnet target is an address'],
  ['nope', 'nodegroup', "there is no nodegroup 'nope'"],
  ['not N@nope', 'compound', "there is no nodegroup 'nope'"],
  ['ping', 'nodegroup', 'ping -> pong -> ping'],
  ['a and', 'compound', 'needs something to match at its end'],
  ['a b', 'compound', "needs 'and' or 'or' at word 2"],
  ['( a or b', 'compound', "needs ')'"],
  ['a or b)', 'compound', "needs 'and' or 'or' at word 4"],
  ['not (web|db)1', 'compound', 'takes E@'],
  ['not web(1', 'compound', 'does not close'],
  ['not !web1', 'compound', 'the operators are'],
  ['web*&&db*', 'compound', 'the operators are'],
  ['G@a:b&&G@c:d', 'compound', 'the operators are'],
  ['not web1,db1', 'compound', 'takes L@'],
  ['not [web1 or db1]', 'compound', 'only parentheses group'],
  ['not web{1,2}', 'compound', 'only parentheses group'],
  ['not g@os:Debian', 'compound', 'in capitals'],
  ['not X@os', 'compound', 'in capitals'],
  ['not (db1 or os:Debian)', 'compound', 'takes G@'],
  ['not 10.0.0.0/8', 'compound', 'takes S@'],
  ["not 'web1'", 'compound', 'cannot be quoted'],
  ["not G@os:'Debian'", 'compound', 'cannot be quoted'],
  ['not L@web*', 'compound', 'no wildcards'],
  ['shouted', 'nodegroup', "needs 'and' or 'or'"],
  ['R@%cluster', 'compound', 'range targets'],
  ['( '.repeat(5000), 'compound', 'levels deep'],
  ['a:'.repeat(5000), 'grain', 'at most 32 parts'],
  [['a'], 'glob', 'must be text (got list)'],
  ['a', 'grains', "Did you mean 'grain'?"],
])('bad target %# is refused', (expression, type, message) => {
  expect(() => parseTarget(expression, type, { nodegroups })).toThrow(message)
})

test('a target says what it needs, and which ids it names', () => {
  const parsed = (expression, type?) => parseTarget(expression, type, { nodegroups })
  expect(parsed('web1')).toMatchObject({ ids: ['web1'], needsGrains: false, needsPillar: false })
  expect(parsed('a or L@b,a or N@commas', 'compound').ids).toEqual(['a', 'b', 'db1', 'db2'])
  expect(parsed('web*').ids).toBeUndefined()
  expect(parsed('not a', 'compound').ids).toBeUndefined()
  expect(parsed('a or not N@debian', 'compound')).toMatchObject({ needsGrains: true, needsPillar: false })
  expect(parsed('a and I@x:y', 'compound')).toMatchObject({ needsGrains: false, needsPillar: true })
})

test('only the grain that is asked about is read', () => {
  const read = new Set()
  class Watched extends Dict {
    get(key) {
      read.add(key)
      return super.get(key)
    }
    entries() {
      read.add('everything')
      return super.entries()
    }
  }
  expect(parseTarget('net:*:ip:10.*', 'grain').matches({ id: 'a', grains: new Watched(web1.grains) })).toBe(true)
  expect([...read]).toEqual(['net'])
})

test('grains of an unexpected shape match nothing', () => {
  const grains = Dict.of({ ipv4: [7, 'nonsense', null] })
  expect(parseTarget('0.0.0.0/0', 'ipcidr').matches({ id: 'a', grains })).toBe(false)
  expect(parseTarget('os:*', 'grain').matches({ id: 'a' })).toBe(false)
})
