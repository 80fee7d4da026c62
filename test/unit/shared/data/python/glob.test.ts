import { expect, test } from 'vitest'
import { fnmatch } from '../../../../../shared/data/python/glob.ts'

test.each([
  ['web1.example.com', 'web*', true],
  ['a/b/.c', 'a*c', true],
  ['a\nb', 'a?b', true],
  ['A', 'a', false],
  ['😀', '?', true],
  ['b', '[a-c]', true],
  ['b', '[!a-c]', false],
  ['^', '[^a]', true],
  ['b', '[^a]', false],
  [']', '[]]', true],
  ['a', '[!]]', true],
  ['-', '[a-]', true],
  ['b', '[c-a]', false],
  ['b', '[!c-a]', true],
  ['[a', '[a', true],
  ['[]', '[]', true],
  ['\\a', '\\*', true],
  ['*', '\\*', false],
  ['a+(b)', 'a+(?)', true],
  ['abab', '*a*b', true],
  ['a1', '*a*[0-9]*1', false],
  ['', '*', true],
  ['ab', '{a,b}*', false],
])('%j against %j is %s, as in Python', (name, pattern, expected) => {
  expect(fnmatch(name, pattern)).toBe(expected)
})

test('many stars do not make it backtrack without end', () => {
  expect(fnmatch('a'.repeat(200), `${'*a'.repeat(50)}*b`)).toBe(false)
})
