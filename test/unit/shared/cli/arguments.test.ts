import { expect, test } from 'vitest'
import { parseArguments } from '../../../../shared/cli/arguments.ts'
import { repr } from '../../../../shared/data/values/repr.ts'

test.each([
  ['1', '1'],
  ['1.0', '1.0'],
  ['True', 'True'],
  ['None', 'None'],
  ["'1'", "'1'"],
  ['1_000', "'1_000'"],
  ['', "''"],
  ['[1, a]', "[1, 'a']"],
  ['{a: {80: b}}', "{'a': {80: 'b'}}"],
  ['echo a: b', "'echo a: b'"],
  ['- a', "'- a'"],
  ['ls # all', "'ls # all'"],
  ['[ -f x ] && echo', "'[ -f x ] && echo'"],
  ['a\nb', "'a\\nb'"],
  ['*', "'*'"],
  ['|', "'|'"],
  ['a==b', "'a==b'"],
  ['20260102030405060708', '20260102030405060708'],
])('the word %j is %s', (word, expected) => {
  expect(parseArguments([word]).positional.map(repr)).toEqual([expected])
})

test('name=value is a keyword', () => {
  expect(repr(parseArguments(['test=True', 'a.b=x=y', 'empty=', '__proto__=1']).named)).toBe(
    "{'test': True, 'a.b': 'x=y', 'empty': '', '__proto__': 1}",
  )
})
