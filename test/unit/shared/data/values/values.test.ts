import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { decodeDict, decodeValue, encodeValue } from '../../../../../shared/data/values/codec.ts'
import { compare, equals, isTruthy } from '../../../../../shared/data/values/compare.ts'
import { deepCopy, fromPlain, toPlain } from '../../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { float, int, Tuple, typeName } from '../../../../../shared/data/values/value.ts'
import { awkwardText, nestedValues, SEEDED, scalar } from './arbitrary.ts'

const anyValue = nestedValues(
  fc.oneof(
    scalar,
    fc.uint8Array(),
    fc.array(scalar).map((items) => new Tuple(items)),
  ),
  fc.oneof(awkwardText, fc.integer(), fc.constantFrom(null, true, false)),
)

describe('Dict', () => {
  test('1, 1.0 and True are one key, which keeps its first spelling', () => {
    expect(
      repr(
        new Dict([
          [true, 'a'],
          [1, 'b'],
          [float(1), 'c'],
          ['1', 'd'],
        ]),
      ),
    ).toBe("{True: 'c', '1': 'd'}")
  })

  test('a deleted key loses its place and its spelling', () => {
    const dict = new Dict([
      [true, 'a'],
      [0, 'b'],
    ])
    dict.delete(1)
    expect(repr(dict.set(1, 'c'))).toBe("{0: 'b', 1: 'c'}")
  })

  test('tuples and bytes are keys by their contents', () => {
    const dict = new Dict([
      [new Tuple([1, 'a']), 'tuple'],
      [Uint8Array.of(1), 'bytes'],
    ])
    expect(dict.get(new Tuple([1, 'a']))).toBe('tuple')
    expect(dict.get(new Tuple(['1', 'a']))).toBeUndefined()
    expect(dict.get(Uint8Array.of(1))).toBe('bytes')
  })

  test('a list is not a key', () => expect(() => new Dict().set([], 1)).toThrow("unhashable type: 'list'"))
})

test.each([
  [float(1), '1.0', 'float'],
  [float(-0), '-0.0', 'float'],
  [float(1e16), '1e+16', 'float'],
  [0.00001, '1e-05', 'float'],
  [int(2n ** 64n), '18446744073709551616', 'int'],
  ["it's", `"it's"`, 'str'],
  ['\'"\n\x1b\xa0é', `'\\'"\\n\\x1b\\xa0é'`, 'str'],
  [Uint8Array.of(97, 255), "b'a\\xff'", 'bytes'],
  [new Tuple([null]), '(None,)', 'tuple'],
])('value %# prints as in Python', (value, text, type) => expect([repr(value), typeName(value)]).toEqual([text, type]))

test('empty and zero are false', () => {
  expect([null, 0, float(0), '', [], new Tuple([]), new Dict(), new Uint8Array()].filter(isTruthy)).toEqual([])
  expect(['0', [0], Number.NaN, -1].every(isTruthy)).toBe(true)
})

test('equality ignores the order of a dict and the type of a number, but not that of a sequence', () => {
  expect(equals(fromPlain({ a: 1, b: [true] }), fromPlain({ b: [1], a: float(1) }))).toBe(true)
  expect(equals([1], new Tuple([1]))).toBe(false)
  expect(equals(1, '1')).toBe(false)
})

test('lists order by their first difference, and unlike types not at all', () => {
  expect(compare([3006, 0], [2018, 3])).toBeGreaterThan(0)
  expect(compare([1], [1, 0])).toBeLessThan(0)
  expect(() => compare('a', 1)).toThrow("'<' not supported between instances of 'str' and 'int'")
})

describe('converting', () => {
  test('a key called __proto__ stays a key', () => {
    expect(Object.keys(toPlain(new Dict([['__proto__', new Dict()]])))).toEqual(['__proto__'])
  })

  test('a deep copy shares nothing', () => {
    const original = fromPlain({ a: [{ b: 1 }] })
    deepCopy(original).get('a')[0].set('b', 2)
    expect(toPlain(original)).toEqual({ a: [{ b: 1 }] })
  })

  test.each([deepCopy, toPlain, encodeValue])('%o refuses a list that contains itself', (convert) => {
    const loop = []
    loop.push(loop)
    expect(() => convert(loop)).toThrow('contains itself')
  })
})

describe('the binary form', () => {
  test('keeps every value as it is', () => {
    fc.assert(
      fc.property(anyValue, (value) => repr(decodeValue(encodeValue(value))) === repr(value)),
      SEEDED,
    )
  })

  test('keeps a dict ordered', () => {
    expect(decodeDict(encodeValue(Object.assign(new Dict(), { ordered: true }))).ordered).toBe(true)
  })

  test('refuses what is cut short, or is not a dict where one is due', () => {
    expect(() => decodeValue(encodeValue(['some text']).subarray(0, 5))).toThrow('malformed data')
    expect(() => decodeDict(encodeValue([]))).toThrow('expected a dict')
  })
})
