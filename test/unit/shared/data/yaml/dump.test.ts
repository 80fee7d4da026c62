import { expect, test } from 'vitest'
import { dumpYaml } from '../../../../../shared/data/yaml/dump.ts'
import { loadYaml } from '../../../../../shared/data/yaml/load.ts'

const words = (count) => 'word '.repeat(count).trim()

test.each([
  [
    'brackets go around scalars only, unless told',
    '{b: [1, {c: [x]}], a: {}, d: {e: f}}',
    {},
    'a: {}\nb:\n- 1\n- c: [x]\nd: {e: f}\n',
  ],
  [
    'block style',
    '{b: [1, {c: [x]}], a: {}, d: {e: f}}',
    { flowStyle: false },
    'a: {}\nb:\n- 1\n- c:\n  - x\nd:\n  e: f\n',
  ],
  ['flow style', '{b: [1, {c: [x]}], a: {}, d: {e: f}}', { flowStyle: true }, '{a: {}, b: [1, {c: [x]}], d: {e: f}}\n'],
  [
    'a wider indent',
    '{b: [1, {c: [x]}], a: {}, d: {e: f}}',
    { flowStyle: false, indent: 4 },
    'a: {}\nb:\n- 1\n-   c:\n    - x\nd:\n    e: f\n',
  ],
  ['unsorted', '{b: [1, {c: [x]}], a: {}, d: {e: f}}', { sortKeys: false }, 'b:\n- 1\n- c: [x]\na: {}\nd: {e: f}\n'],
  ['keys of mixed types stay in order', '{b: 1, 2: x, a: 3}', {}, '{b: 1, 2: x, a: 3}\n'],
  ['a bare scalar', 'x', {}, 'x\n'],
  ['document markers', '[1]', { explicitStart: true, explicitEnd: true }, '--- [1]\n...\n'],
  [
    'text that would be misread is quoted',
    "['yes', '0644', '', '~', '2024-01-02', '1:30', '=', 'a: b', ' a', '#a', '- a', -a, a#b, y]",
    { flowStyle: false },
    "- 'yes'\n- '0644'\n- ''\n- '~'\n- '2024-01-02'\n- '1:30'\n- '='\n- 'a: b'\n- ' a'\n- '#a'\n- '- a'\n- -a\n- a#b\n- y\n",
  ],
  ['brackets need more quoting', "['a:b', 'a,b', 'a?', a b]", {}, "['a:b', 'a,b', 'a?', a b]\n"],
  [
    'numbers',
    '[1.0, 1.0e+17, 1.5e-7, .inf, .nan, 100000000000000000000, ~, true]',
    {},
    '[1.0, 1.0e+17, 1.5e-07, .inf, .nan, 100000000000000000000, null, true]\n',
  ],
  ['line breaks', '{a: "x\\ny\\n", b: "x \\ny"}', { flowStyle: false }, 'a: \'x\n\n  y\n\n  \'\nb: "x \\ny"\n'],
  ['unicode is kept, but not controls or emoji', '["é", "\\t", "\\e", "😀"]', {}, '[é, "\\t", "\\e", "\\U0001F600"]\n'],
  ['ASCII only', '["é"]', { allowUnicode: false }, '["\\xE9"]\n'],
  ['bytes', '{a: !!binary aGk=}', {}, 'a: !!binary |\n  aGk=\n'],
  ['what occurs twice gets an anchor', '{a: &x [1], b: *x}', { flowStyle: false }, 'a: &id001\n- 1\nb: *id001\n'],
  ['a key of several lines', '{"a\\nb": [1]}', { flowStyle: false }, "? 'a\n\n  b'\n: - 1\n"],
  [
    'a list wraps after the width',
    '[1000, 1001, 1002, 1003, 1004, 1005]',
    { width: 20 },
    '[1000, 1001, 1002, 1003,\n  1004, 1005]\n',
  ],
  [
    'text wraps at single spaces',
    '[one two three four five six, \'one: two three four  five six\', "one\\ttwo three four  five"]',
    { width: 16, flowStyle: false },
    '- one two three four\n  five six\n- \'one: two three\n  four  five six\'\n- "one\\ttwo three\n  four  five"\n',
  ],
])('%s', (_title, source, options, expected) => expect(dumpYaml(loadYaml(source), options)).toBe(expected))

test('an ordered dict keeps its order', () => {
  expect(dumpYaml(loadYaml('{z: 1, a: 2}', undefined, { ordered: true }))).toBe('{z: 1, a: 2}\n')
})

test('a key of more than 128 bytes is made explicit', () => {
  const key = 'k'.repeat(129)
  expect(dumpYaml(loadYaml(`${key}: 1`), { flowStyle: false })).toBe(`? ${key}\n: 1\n`)
})

test('a negative width turns wrapping off', () => {
  expect(dumpYaml(words(40), { width: -1 })).toBe(`${words(40)}\n`)
})
