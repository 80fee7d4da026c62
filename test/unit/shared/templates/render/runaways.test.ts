import { expect, test } from 'vitest'
import { localMinion } from '../../../../support/local.ts'
import { evaluate } from './support.ts'

/** `a` and `b` are equal but not the same, and each holds one value twice at every level. */
const doubled = (shape, expression) => `{% set n = namespace(a=1, b=1) %}{% for _ in range(60) %}
{% set n.a = ${shape.replaceAll('X', 'n.a')} %}{% set n.b = ${shape.replaceAll('X', 'n.b')} %}{% endfor %}
{% set a, b = n.a, n.b %}{% do ${expression} %}`

const ITEMS = /^a.sls:\d: .*limit of \d+ (items|lists and dicts)/

const RUNAWAYS = [
  ['sorting', doubled('[X, X]', '[a, b] | sort'), ITEMS],
  ['searching', doubled("{'l': X, 'r': X}", '[a].index(b)'), ITEMS],
  ['a key', doubled('(X, X)', '{a: 1}'), ITEMS],
  ['merging', doubled("{'l': X, 'r': X}", 'salt.slsutil.update(a, b)'), ITEMS],
  ['copying', doubled("{'l': X, 'r': X}", 'salt.slsutil.merge(a, b)'), ITEMS],
  ["a function's result", doubled('[X, X]', 'salt.grains.get("none", a)'), ITEMS],
  ['permutations', '{{ range(30) | permutations | list }}', ITEMS],
  ['a file that renders itself', "{{ salt.slsutil.renderer('salt://again.sls') }}", /limit of 50 levels/],
  ['a regular expression', "{{ ('a' * 50 ~ '!') | regex_match('(a+)+$') }}", /time limit/],
]

test.each(RUNAWAYS)('%s ends at a limit', async (_name, text, message) => {
  const minion = localMinion({ states: { 'a.sls': text, 'again.sls': text } })
  expect(await minion.run('state.apply', ['a'])).toMatchObject({ retcode: 1, plain: [expect.stringMatching(message)] })
})

test.each(RUNAWAYS.filter(([name]) => ['sorting', 'a file that renders itself'].includes(name)))(
  '%s ends at a limit in pillar',
  async (_name, text) => {
    const minion = localMinion({ pillar: { 'a.sls': text }, states: { 'again.sls': text } })
    expect(await minion.run('pillar.items')).toMatchObject({ retcode: 1, plain: expect.stringContaining('limit of') })
  },
)

test('set filters take long lists of numbers', async () => {
  expect(await evaluate('range(100000) | list | difference(range(1, 100000) | list)')).toBe('[0]')
  expect(await evaluate("[1, 1.0, true, '1', 2.5, 2.5] | unique")).toBe("[1, '1', 2.5]")
})
