import { describe, expect, test } from 'vitest'
import { loadOutputter, OUTPUTTER_NAMES } from '../../../../shared/cli/output/format.ts'
import { loadJson } from '../../../../shared/data/json/load.ts'
import { fromPlain, toPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { Tuple } from '../../../../shared/data/values/value.ts'
import { loadYaml } from '../../../../shared/data/yaml/load.ts'

const format = async (name, data, options) => (await loadOutputter(name))(fromPlain(data), options)
const lines = (...texts) => `${texts.join('\n')}\n`

const RETURNS = { web1: { b: [1, 'x\ny', { k: true }], a: null }, db1: 'one\ntwo' }

test.each([
  ['txt', {}, lines("web1: {'b': [1, 'x\\ny', {'k': True}], 'a': None}", 'db1: one', 'db1: two')],
  ['raw', {}, lines("{'web1': {'b': [1, 'x\\ny', {'k': True}], 'a': None}, 'db1': 'one\\ntwo'}")],
  ['json', { indent: -1 }, lines('{"web1": {"b": [1, "x\\ny", {"k": true}], "a": null}, "db1": "one\\ntwo"}')],
  [
    'yaml',
    {},
    lines("db1: 'one", '', "  two'", 'web1:', '  a: null', '  b:', '  - 1', "  - 'x", '', "    y'", '  - k: true'),
  ],
  ['pprint', {}, lines("{'db1': 'one\\ntwo', 'web1': {'a': None, 'b': [1, 'x\\ny', {'k': True}]}}")],
  ['quiet', {}, ''],
])('%s', async (name, options, expected) => expect(await format(name, RETURNS, options)).toBe(expected))

test('a table is drawn as Salt draws it, and keeps what is not a list', async () => {
  const web = [
    { user_name: 'root', uid: 0 },
    { user_name: 'nobody', uid: 65534 },
  ]
  expect(await format('table', { web, db: 'down' })).toBe(`db:
----------
    down
web:
----------
    ---------------------
    |  Uid  | User Name |
    ---------------------
    |   0   |    root   |
    ---------------------
    | 65534 |   nobody  |
    ---------------------
`)
})

test('JSON is valid whatever a minion returns', async () => {
  const odd = new Dict([[new Tuple([1, 'a']), loadYaml('[.nan, -.inf, 1.5]')]])
  expect(JSON.parse(await format('json', { web1: odd }))).toEqual({ web1: { "(1, 'a')": ['NaN', '-Infinity', 1.5] } })
})

test('nested', async () => {
  expect(await format('nested', RETURNS)).toBe(`db1:
    one
    two
web1:
    ----------
    a:
        None
    b:
        - 1
        - x
          y
        |_
          ----------
          k:
              True
`)
})

test('newline_values_only', async () => {
  expect(await format('newline_values_only', { a: [1, 2], b: 'x' })).toBe(lines(1, 2, 'x'))
})

test('key', async () => {
  expect(await format('key', { minions_pre: ['b', 'a'], minions: { c: 'aa:bb' } })).toBe(
    lines('Accepted Keys:', 'c:  aa:bb', 'Unaccepted Keys:', 'a', 'b'),
  )
})

test('an unknown outputter is refused with the list', async () => {
  await expect(loadOutputter('xml')).rejects.toThrow("there is no outputter 'xml'; choose from nested, highstate")
})

const state = (order, result, changes, more = {}) => ({ result, changes, comment: 'Done', __run_num__: order, ...more })

describe('highstate', () => {
  const RUN = {
    web1: {
      'cmd_|-check_|-false_|-run': state(2, false, {}),
      'file_|-conf_|-/etc/a_|-managed': state(1, true, { diff: '@@ -1 +1 @@\n-old\n+new' }),
      'pkg_|-vim_|-vim_|-installed': state(0, true, {}),
    },
  }

  test('shows a state in full, then the summary', async () => {
    const more = { comment: 'First\nsecond', start_time: '10:00:00.000001', duration: 1200.5, warnings: ['Careful'] }
    const run = { web1: { 'file_|-conf_|-/etc/a_|-managed': state(0, null, { mode: '0644' }, more) } }
    expect(await format('highstate', run)).toBe(`web1:
----------
          ID: conf
    Function: file.managed
        Name: /etc/a
      Result: None
     Comment: First
              second
     Started: 10:00:00.000001
    Duration: 1200.5 ms
     Changes:${'   '}
              ----------
              mode:
                  0644
    Warnings: Careful

Summary for web1
------------
Succeeded: 1 (unchanged=1, changed=1)
Failed:    0
Warnings:  1
------------
Total states run:     1
Total run time:   1.200 s
`)
  })

  test.each([
    [{}, ['ID: vim', 'ID: conf', 'ID: check']],
    [{ state_verbose: false }, ['ID: conf', 'ID: check']],
    [{ state_output: 'terse' }, ['vim - ', '/etc/a - ', 'false - ']],
    [{ state_output: 'terse_id' }, ['vim - ', 'conf - ', 'check - ']],
    [{ state_output: 'mixed' }, ['vim - ', '/etc/a - ', 'ID: check']],
    [{ state_output: 'changes' }, ['vim - ', 'ID: conf', 'ID: check']],
    [{ state_output: 'filter', state_output_exclude: ['True'], state_output_terse: ['False'] }, ['false - ']],
  ])('with %j', async (options, shown) => {
    const text = await format('highstate', RUN, options)
    expect(text.match(/ID: \w+|(?<=Name: )\S+ - /g)).toEqual(shown)
    expect(text).toContain('Succeeded: 2 (changed=1)\nFailed:    1\n')
  })

  test('colours the lines of a diff', async () => {
    const text = await format('highstate', RUN, { color: true })
    expect(text).toContain('\x1b[0;31m-old\x1b[0;0m')
    expect(text).toContain('\x1b[0;1;32m+new\x1b[0;0m')
  })

  test('shows compile errors', async () => {
    expect(await format('highstate', { web1: ['a.sls:1: bad\n  1 | x'] })).toBe(
      lines('web1:', '    Data failed to compile:', '----------', '    a.sls:1: bad', '      1 | x'),
    )
  })

  test('hides nothing of a return that is not a state run', async () => {
    const odd = { web1: { note: 'hello' }, db1: null }
    expect(await format('highstate', odd)).toBe(
      lines('web1:', '    ----------', '    note:', '        hello', 'db1:', '    None'),
    )
  })
})

describe('text from a minion', () => {
  const controls = 'a\x1b]0;title\x07\x9b2J\rb\b\x7f'
  const fields = { comment: controls, warnings: [controls], start_time: controls, duration: controls }
  const returns = [
    controls,
    { [controls]: controls, bytes: new TextEncoder().encode(controls), list: [controls] },
    { web1: { [Array(4).fill(controls).join('_|-')]: state(0, true, { [controls]: controls }, fields) } },
    { minions: [controls], minions_pre: { [controls]: controls } },
  ]

  test.each(OUTPUTTER_NAMES)('sends no control character through %s', async (name) => {
    for (const data of returns) {
      for (const state_output of ['full', 'terse'])
        expect(await format(name, data, { state_output })).not.toMatch(/[^\P{Cc}\n]/u)
    }
  })

  test('is still exact in JSON', async () => {
    expect(toPlain(loadJson(await format('json', { web1: controls })))).toEqual({ web1: controls })
  })

  test("cannot pass a key off as another minion's line", async () => {
    expect(await format('nested', { web1: { 'x\ndb1': 1 } })).not.toMatch(/^db1/m)
  })
})
