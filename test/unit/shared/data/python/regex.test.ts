import { describe, expect, test } from 'vitest'
import {
  compileRegex,
  escapeRegex,
  regexFlagNamed,
  withRegexTimeLimit,
} from '../../../../../shared/data/python/regex.ts'

describe('gives the answers of Python 3.11', () => {
  test.each([
    ['(?P<l>[a-z])(\\d)?', 0, '1ab2', ['a', 'a', null]],
    ['a$', 0, 'a\n', ['a']],
    ['a\\Z', 0, 'a\n', null],
    ['^b$', 0, 'a\nb\nc', null],
    ['^b$', 8, 'a\nb\nc', ['b']],
    ['(?m)\\Ab', 0, 'a\nb', null],
    ['(?m)a$', 0, 'a\r\n', null],
    ['a.b', 0, 'a\rb', ['a\rb']],
    ['a.b', 0, 'a\nb', null],
    ['a.b', 16, 'a\nb', ['a\nb']],
    ['\\w+', 0, '-größe_1-', ['größe_1']],
    ['\\w+', 256, 'größe', ['gr']],
    ['\\d+', 0, 'x٣4', ['٣4']],
    ['\\bé\\b', 0, 'aé é', ['é']],
    ['\\s', 0, '﻿\u001c', ['\u001c']],
    ['[^\\W\\d]+', 0, '1é_2', ['é_']],
    ['[\\S\\n]+', 0, ' a\nb c', ['a\nb']],
    ['[]a-]+', 0, 'x]a-', [']a-']],
    ['(?i)É', 0, 'é', ['é']],
    ['a(?i:b)c', 0, 'ABc aBc', ['aBc']],
    ['(?i)a(?-i:b)', 0, 'AB Ab', ['Ab']],
    ['(?x) a \\  b + # note\n [ ]', 0, 'a bb ', ['a bb ']],
    ['(a|b)\\1', 0, 'abb', ['bb', 'b']],
    ['(?P<q>["x]).*?(?P=q)', 0, '"a"b"', ['"a"', '"']],
    ['a{,2}b{2}c{x}{', 0, 'aaabbc{x}{', ['aabbc{x}{']],
    ['(a)++a', 0, 'aaa', null],
    ['(?>(a+))(b)', 0, 'aab', ['aab', 'aa', 'b']],
    ['(?<=a)b(?!c)(?#note)', 0, 'abc ab', ['b']],
    ['\\x41\\u00e9\\101\\-\\"\\/', 0, 'AéA-"/', ['AéA-"/']],
    ['^.$', 0, '😀', ['😀']],
  ])('search for %j with flags %i in %j', (pattern, flags, text, expected) => {
    const match = compileRegex(pattern, flags).search(text)
    expect(match ? [match.text, ...match.groups] : null).toEqual(expected)
  })

  test.each([
    ['(?P<l>[a-z])(\\d)', '\\2\\g<l>\\g<0>', 'ab1', 0, 'a1bb1'],
    ['a', '$&\\n\\\\\\.\\101', 'a', 0, '$&\n\\\\.A'],
    ['\\B', '-', 'a😀bb', 0, 'a😀b-b'],
    ['x*', '-', 'axb', 0, '-a--b-'],
    ['a', 'b', 'aaa', 2, 'bba'],
    ['(a)|b', '[\\1]', 'ab', 0, '[a][]'],
    ['$', '!', 'a\n', 0, 'a!\n!'],
    ['', '-', '😀é', 0, '-😀-é-'],
    ['(a)', '\\g<1>0', 'a', 0, 'a0'],
  ])('sub of %j by %j in %j', (pattern, replacement, text, count, expected) => {
    expect(compileRegex(pattern).sub(replacement, text, count)).toBe(expected)
  })

  test('match, fullmatch and finditer', () => {
    expect(compileRegex('b').match('ab')).toBeUndefined()
    expect(compileRegex('a|ab').fullmatch('ab').text).toBe('ab')
    expect(compileRegex('a').fullmatch('a\n')).toBeUndefined()
    expect(compileRegex('(?P<a>a)(x)?').finditer('abac')).toMatchObject([
      { start: 0, end: 1, groups: ['a', null] },
      { start: 2, end: 3, groups: ['a', null] },
    ])
  })

  test('escape and the names of flags', () => {
    expect(escapeRegex('a.b-c_d/e f#é:')).toBe('a\\.b\\-c_d/e\\ f\\#é:')
    expect(['ignorecase', 'M', 'DOTALL', 'x', 'nope'].map(regexFlagNamed)).toEqual([2, 8, 16, 64, undefined])
  })
})

test.each([
  ['(a', 'missing ), unterminated subpattern'],
  ['a)', 'unbalanced parenthesis'],
  ['[a', 'unterminated character set'],
  ['*a', 'nothing to repeat'],
  ['^*', 'nothing to repeat'],
  ['a**', 'multiple repeat'],
  ['[z-a]', 'bad character range'],
  ['\\q', 'bad escape \\q'],
  ['(a)\\2', 'invalid group reference 2'],
  ['(?<n>a)', 'unknown extension'],
  ['a(?i)', 'global flags not at the start'],
  ['(a)?(?(1)b|c)', 'does not support conditional groups'],
  ['('.repeat(200), 'more than 100 deep'],
])('the pattern %j is refused', (pattern, reason) => {
  expect(() => compileRegex(pattern)).toThrow(reason)
})

test.each(['\\2', '\\g<nope>', '\\q', '\\'])(
  'the replacement %j is refused even where nothing matches',
  (replacement) => {
    expect(() => compileRegex('(a)').sub(replacement, 'b')).toThrow('bad replacement')
  },
)

describe('a pattern that backtracks without end', () => {
  const text = `${'a'.repeat(60)}!`

  test('is stopped, and later matches still work', () => {
    expect(() => compileRegex('(a+)+$').search(text)).toThrow('time limit of 2000 ms')
    expect(compileRegex('(a+)+$').test('aa')).toBe(true)
  })

  test('is stopped by the limit of its batch', () => {
    const batch = () => ['aa', text].map((subject) => compileRegex('(a|aa)*$').match(subject))
    expect(() => withRegexTimeLimit(batch, 50)).toThrow('time limit of 50 ms')
  })
})
