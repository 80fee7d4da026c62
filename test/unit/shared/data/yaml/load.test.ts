import { describe, expect, test } from 'vitest'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { indexEntries, loadYaml } from '../../../../../shared/data/yaml/load.ts'

const loaded = (text) => repr(loadYaml(text))

describe('scalars', () => {
  test.each([
    [
      'leading zeros are dropped, and octal needs a sign',
      '[0644, 0755, 00, 0o644, "0644", 0800, 0x1F, 0b11, -010]',
      "[644, 755, 0, '0o644', '0644', '0800', 31, 3, -8]",
    ],
    [
      'yes, no, on and off are booleans, but y and n are not',
      '[yes, No, ON, off, y, n, True, tRUE]',
      "[True, False, True, False, 'y', 'n', True, 'tRUE']",
    ],
    ['the word None is text', '[~, null, Null, None, none, ""]', "[None, None, None, 'None', 'none', '']"],
    [
      'base 60 and underscores',
      '[22:22, 80:80, 8080:22, 1:30:00, 1_000, 04:30, 0:30]',
      "[1342, '80:80', 484822, 5400, 1000, '04:30', '0:30']",
    ],
    [
      'a float needs a dot, and its exponent a sign',
      '[1.10, 1.0, 1e3, 1.0e+3, 1.0e3, .5, 1., 1.2.3, .inf, -.5, 1:30.5]',
      "[1.1, 1.0, '1e3', 1000.0, '1.0e3', 0.5, 1.0, '1.2.3', inf, '-.5', 90.5]",
    ],
    [
      'dates stay text',
      '[2024-01-02, 2024-01-02 03:04:05, 2024-01-02T03:04:05Z]',
      "['2024-01-02', '2024-01-02 03:04:05', '2024-01-02T03:04:05Z']",
    ],
    ['big integers are exact', '[18446744073709551615, 9007199254740993]', '[18446744073709551615, 9007199254740993]'],
    ['a lone equals sign is text', 'a: =', "{'a': '='}"],
    ['quotes and escapes', `['it''s', "a\\tb\\u00e9", "a\\\n  b"]`, `["it's", 'a\\tbé', 'ab']`],
    [
      'block scalars',
      'a: |\n  x\n   y\nb: >-\n  x\n  y\n\n  z\nc: |+\n  x\n\nd: |2\n    x\n',
      "{'a': 'x\\n y\\n', 'b': 'x y\\nz', 'c': 'x\\n\\n', 'd': '  x\\n'}",
    ],
    [
      'spaces past a stated indentation are text, on the last lines of a block too',
      'a: |2\n    x\n   \nb: |2\n    \n',
      "{'a': '  x\\n \\n', 'b': '  \\n'}",
    ],
    ['a comment after a block that a template left blank', 'a: |\n    \n  # c\nb: 1\n', "{'a': '', 'b': 1}"],
    ['a blank line after an escaped line break', '["a\\\n\n  b", "a\\\\\n\n  b"]', "['a\\nb', 'a\\\\\\nb']"],
    ['a comment after the header of a block', 'a: >- # note\n  x\n', "{'a': 'x'}"],
    ['a block that ends the input gains no line break', 'a: |\n  x', "{'a': 'x'}"],
    [
      'tags',
      '[!!str 1, !!int "2", !!float 3, !!null x, !!bool "on", !!binary aGk=, !!python/unicode 4]',
      "['1', 2, 3.0, None, True, b'hi', '4']",
    ],
  ])('%s', (_title, text, expected) => expect(loaded(text)).toBe(expected))
})

describe('structure', () => {
  test.each([
    [
      'keys keep their type and order',
      '{443: a, 80: b, "22": c, on: d, 1.5: e, ~: f}',
      "{443: 'a', 80: 'b', '22': 'c', True: 'd', 1.5: 'e', None: 'f'}",
    ],
    [
      'merged keys come first, and local ones win',
      'b: &b {x: 1, y: 2}\nc: {y: 9, <<: *b, z: 3}',
      "{'b': {'x': 1, 'y': 2}, 'c': {'x': 1, 'y': 9, 'z': 3}}",
    ],
    ['a list of merges', '[&a {x: 1}, &b {y: 2}, {<<: [*a, *b]}]', "[{'x': 1}, {'y': 2}, {'y': 2, 'x': 1}]"],
    [
      'brackets continue at any indentation',
      'a:\n  b: [1,\n2]\n  c: {x: 1,\ny: 2}',
      "{'a': {'b': [1, 2], 'c': {'x': 1, 'y': 2}}}",
    ],
    ['so do quotes', 'a:\n  b: "one\ntwo"', "{'a': {'b': 'one two'}}"],
    ['so does bare text inside brackets', 'a:\n  b: [one\ntwo]', "{'a': {'b': ['one two']}}"],
    [
      'a dict indented by two under a list item is its sibling',
      '- context:\n  port: 80',
      "[{'context': None, 'port': 80}]",
    ],
    ['a list level with its key', 'a:\n- 1\n- - 2\nb:', "{'a': [1, [2]], 'b': None}"],
    ['document markers', '%YAML 1.1\n---\na: 1\n...\n', "{'a': 1}"],
    ['a tab after the colon', 'a:\tb', "{'a': 'b'}"],
    ['a comment straight after a quote or bracket', 'a: "x"# c\nb: [1]# c', "{'a': 'x', 'b': [1]}"],
    ['an unindented comment before a value', 'a:\n#c\n  x\nb: 1', "{'a': 'x', 'b': 1}"],
    [
      'colons inside brackets',
      '[a:b, http://h:1/p, {k:v}, k: v, {"k":1}]',
      "['a:b', 'http://h:1/p', {'k:v': None}, {'k': 'v'}, {'k': 1}]",
    ],
    ['an alias as a key', 'a: &k x\n*k: 1', "{'a': 'x', 'x': 1}"],
    ['an explicit key whose value has an anchor', '? a\n: &l\n- 1\nb: *l', "{'a': [1], 'b': [1]}"],
    ['keys that objects inherit', '{__proto__: 1, constructor: 2}', "{'__proto__': 1, 'constructor': 2}"],
    ['nothing but a comment', '# nothing\n', 'None'],
    ['CRLF and a byte-order mark', '\ufeffa: |\r\n  x\r\nb: 1\r\n', "{'a': 'x\\n', 'b': 1}"],
  ])('%s', (_title, text, expected) => expect(loaded(text)).toBe(expected))
})

describe('faults', () => {
  test.each([
    ['a: 1\na: 2', "f.yaml:2: duplicate key: 'a'"],
    ['{1: a, true: b}', 'f.yaml:1: duplicate key'],
    ['a: &a {x: 1}\nb: &b {x: 2}\nc: {<<: [*a, *b]}', 'f.yaml:3: two merged dicts have the same key'],
    ['a: {<<: 1}', "f.yaml:1: '<<' takes a dict"],
    ['a: 1\n---\nb: 2', 'f.yaml:2: a second document'],
    ['a: %admin', "f.yaml:1: a value that starts with '%' must be quoted"],
    ['a: *.conf', "f.yaml:1: a value that starts with '*' must be quoted"],
    ['a: >=1.2', "f.yaml:1: a value that starts with '|' or '>' must be quoted"],
    ['a: |\n    \n  x\n', 'f.yaml:1: the first line of this block is indented less'],
    ['a: b: c', "f.yaml:1: a value that contains ': '"],
    ['a:\n\tb: 1', 'f.yaml:2: a tab cannot be used to indent'],
    ['a:\n    b: 1\n  c: 2', 'f.yaml:3: this line does not line up'],
    ['a: 1\n  b: 2', 'f.yaml:2: a key cannot start here'],
    ['a: 1\nb\nc: 2', "f.yaml:2: expected a key followed by ': '"],
    ['a: 1\n- b', 'f.yaml:2: a list item cannot stand among keys'],
    ['a: "x\nb: 1', 'f.yaml:1: this quote is never closed'],
    ["a: 'x''", 'f.yaml:1: this quote is never closed'],
    ['a: "x\\"', 'f.yaml:1: this quote is never closed'],
    ['a: "x" y', 'f.yaml:1: unexpected text after a value'],
    ['a: "c:\\dir"', 'f.yaml:1: unknown escape'],
    ['a: [1, 2\nb: 3', "f.yaml:1: expected ',' or ']'"],
    ['a: {{ b }}', 'f.yaml:1: a key cannot be a list or a dict'],
    ['a: *b', "f.yaml:1: unknown alias: 'b'"],
    ['a: &a [*a]', 'f.yaml:1: an alias cannot be used inside its own anchor'],
    ['a: &a 1\nb: &a 2', 'f.yaml:2: duplicate anchor'],
    ['a: !!python/name:os.getcwd', 'f.yaml:1: unknown tag'],
    ['a: !!int x', 'f.yaml:1: the value does not fit its tag'],
    ['a: 1\nb: \x02', 'f.yaml:2: control characters'],
  ])('%j', (text, message) => expect(() => loadYaml(text, 'f.yaml')).toThrow(message))

  test('shows the line and column', () => {
    expect(() => loadYaml('a: 1\nb: @c\n', 'f.yaml')).toThrow('  2 | b: @c\n         ^')
  })

  test('quotes nothing of a text that is not a file', () => {
    expect(() => loadYaml('hunter2: 1\nhunter2: 2')).toThrow(/^<text>:2: duplicate key$/)
  })
})

describe('limits', () => {
  test('refuses aliases that multiply', () => {
    const levels = Array.from({ length: 30 }, (_, level) => `- &n${level + 1} [*n${level}, *n${level}, *n${level}]`)
    expect(() => loadYaml(['- &n0 x', ...levels].join('\n'))).toThrow('aliases expand to more than 10000000 characters')
  })

  test('takes a line of millions of words', () => {
    const words = 'a:b c '.repeat(1_500_000).trim()
    expect(loadYaml(`key: ${words}\n`).get('key') === words).toBe(true)
  })

  test('digits past any number that Python reads are text', () => {
    expect(typeof loadYaml(`1${':1'.repeat(3000)}`)).toBe('string')
  })

  test('text goes on after any number of blank lines', () => {
    expect(loadYaml(`a: x${'\n'.repeat(201)} y\n`).get('a')).toBe(`x${'\n'.repeat(200)}y`)
  })

  test('takes thousands of uses of one anchor', () => {
    expect(loadYaml(`- &a {x: 1}\n${'- *a\n'.repeat(5000)}`)).toHaveLength(5001)
  })

  test.each([
    ['brackets', '['.repeat(50_000)],
    ['blocks', `${'- '.repeat(50_000)}x`],
    ['aliases', ['- &n0 x', ...Array.from({ length: 300 }, (_, level) => `- &n${level + 1} [*n${level}]`)].join('\n')],
  ])('refuses deep nesting of %s', (_kind, text) => expect(() => loadYaml(text)).toThrow('nested more than 200 levels'))
})

test('each load of a text gives a value of its own, in which an alias is still its anchor', () => {
  const text = 'a: &list [1]\nb: *list'
  const first = loadYaml(text)
  first.get('a').push(2)
  expect(repr(first)).toBe("{'a': [1, 2], 'b': [1, 2]}")
  expect(loaded(text)).toBe("{'a': [1], 'b': [1]}")
})

test('dicts are ordered only on request', () => {
  expect(loadYaml('[{a: 1}]', undefined, { ordered: true })[0].ordered).toBe(true)
  expect(loadYaml('[{a: 1}]')[0].ordered).toBe(false)
})

test('finds an entry, or the nearest one above it', () => {
  const text = 'a: 1\nb:\n  - x\n  - {c: 1, 80: 2}\n'
  expect(indexEntries(text)(['b', 1, 80])).toBe(text.indexOf('80'))
  expect(indexEntries(text)(['b', 7, 'c'])).toBe(text.indexOf('b'))
})
