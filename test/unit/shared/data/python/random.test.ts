import { expect, test } from 'vitest'
import { PythonRandom, sample } from '../../../../../shared/data/python/random.ts'

test('a seed gives the numbers that Python gives', () => {
  expect(new PythonRandom('web1').below(1000)).toBe(840)
  expect(new PythonRandom('abc').below(1000)).toBe(790)
  expect(new PythonRandom(42).below(10 ** 12)).toBe(123005401501)
})

test('a seeded sample is the one that Salt draws, from a short list and from a long one', () => {
  expect(sample([...'abcdef'], 6, 's')).toEqual([...'ceabdf'])
  expect(sample([...Array(100).keys()], 3, 's')).toEqual([34, 64, 74])
})

test('an impossible draw is refused', () => {
  expect(() => new PythonRandom().below(0)).toThrow('the range is empty')
  expect(() => sample([1], 2)).toThrow('Sample larger than population')
})
