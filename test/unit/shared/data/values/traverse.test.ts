import { expect, test } from 'vitest'
import { traverse } from '../../../../../shared/data/traverse.ts'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { loadYaml } from '../../../../../shared/data/yaml/load.ts'

const data = loadYaml(
  '{a: {b: 1, none: ~}, list: [x, {k: v}, {0: keyed}], plain: [x, y], 80: http, true: on, "a:b": 2}',
)

test.each([
  ['a:b', 1],
  ['a:none', null],
  ['a:none:deeper', undefined],
  ['a:missing', undefined],
  ['a:b:c', undefined],
  ['plain:1', 'y'],
  ['plain:-2', 'x'],
  ['plain:2', undefined],
  ['list:k', 'v'],
  ['list:0', 'keyed'],
  ['80', 'http'],
  ['True', true],
  [['a:b'], 2],
])('%j', (path, expected) => expect(traverse(data, path)).toBe(expected))

test('takes another delimiter', () => expect(traverse(data, 'a|b', '|')).toBe(1))

test('asks a dict for one key, and never lists it', () => {
  class Unlistable extends Dict {
    entries() {
      throw new Error('listed')
    }
  }
  expect(traverse([new Unlistable([['a', 1]])], 'a')).toBe(1)
})
