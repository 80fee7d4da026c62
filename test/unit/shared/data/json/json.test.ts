import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { dumpJson } from '../../../../../shared/data/json/dump.ts'
import { loadJson } from '../../../../../shared/data/json/load.ts'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { Tuple } from '../../../../../shared/data/values/value.ts'
import { loadYaml } from '../../../../../shared/data/yaml/load.ts'
import { awkwardText, nestedValues, SEEDED, scalar } from '../values/arbitrary.ts'

describe('loading', () => {
  test.each([
    ['{"443": 1, "80": 2, "443": 3}', "{'443': 3, '80': 2}"],
    ['[1, 1.0, 1e3, -0, 9007199254740993]', '[1, 1.0, 1000.0, 0, 9007199254740993]'],
    ['[null, true, false, NaN, -Infinity]', '[None, True, False, nan, -inf]'],
    ['\ufeff\r\n["\\u00e9\\"\\\\", {}]\r\n', `['é"\\\\', {}]`],
  ])('%j', (text, expected) => expect(repr(loadJson(text))).toBe(expected))

  test.each([
    ['', 'f.json:1: expected a JSON value'],
    ['[1,\n]', 'f.json:2: expected a JSON value'],
    ["{'a': 1}", 'expected a key in double quotes'],
    ['{"a" 1}', "expected ':'"],
    ['[01]', "expected ',' or ']'"],
    ['"a', 'never closed'],
    ['"\\q"', 'unknown escape'],
    ['1 2', 'unexpected text'],
    ['['.repeat(201), 'nested more than 200 levels'],
  ])('refuses %j', (text, message) => expect(() => loadJson(text, 'f.json')).toThrow(message))
})

describe('dumping', () => {
  const data = loadYaml('{b: [1.0, é😀], a: {}}')

  test.each([
    [{}, '{"b": [1.0, "é😀"], "a": {}}'],
    [{ sortKeys: true, separators: [',', ':'] }, '{"a":{},"b":[1.0,"é😀"]}'],
    [{ ensureAscii: true }, '{"b": [1.0, "\\u00e9\\ud83d\\ude00"], "a": {}}'],
    [{ indent: 1 }, '{\n "b": [\n  1.0,\n  "é😀"\n ],\n "a": {}\n}'],
    [{ indent: 0 }, '{\n"b": [\n1.0,\n"é😀"\n],\n"a": {}\n}'],
  ])('%j', (options, expected) => expect(dumpJson(data, options)).toBe(expected))

  test('keys become text after they are sorted', () => {
    expect(dumpJson(loadYaml('{10: a, 9: b, true: c}'), { sortKeys: true })).toBe('{"true": "c", "9": "b", "10": "a"}')
  })

  test('refuses a tuple as a key', () => {
    expect(() => dumpJson(new Dict([[new Tuple([1]), 1]]))).toThrow('got tuple')
  })
})

test('what is dumped loads as the same value', () => {
  const same = (data, ensureAscii) => repr(loadJson(dumpJson(data, { ensureAscii }))) === repr(data)
  fc.assert(fc.property(nestedValues(scalar, awkwardText), fc.boolean(), same), SEEDED)
})
