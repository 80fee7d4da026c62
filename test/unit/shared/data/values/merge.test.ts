import { expect, test } from 'vitest'
import { merge, mergeInPlace } from '../../../../../shared/data/values/merge.ts'
import { repr } from '../../../../../shared/data/values/repr.ts'
import { loadYaml } from '../../../../../shared/data/yaml/load.ts'

const BASE = '{n: {x: 1, l: [1, 2]}, a: 1}'
const UPDATE = '{n: {y: 2, l: [2, 3]}, b: 2}'

test.each([
  [{}, "{'n': {'x': 1, 'l': [2, 3], 'y': 2}, 'a': 1, 'b': 2}"],
  [{ strategy: 'recurse', mergeLists: true }, "{'n': {'x': 1, 'l': [1, 2, 3], 'y': 2}, 'a': 1, 'b': 2}"],
  [{ strategy: 'none', mergeLists: true }, "{'n': {'x': 1, 'l': [2, 3], 'y': 2}, 'a': 1, 'b': 2}"],
  [{ strategy: 'overwrite' }, "{'n': {'y': 2, 'l': [2, 3]}, 'a': 1, 'b': 2}"],
  [{ strategy: 'aggregate' }, "{'n': {'y': 2, 'l': [2, 3]}, 'a': 1, 'b': 2}"],
  [{ strategy: 'list' }, "{'n': [{'x': 1, 'l': [1, 2]}, {'y': 2, 'l': [2, 3]}], 'a': 1}"],
])('%j merges, and changes neither side', (options, expected) => {
  const [base, update] = [loadYaml(BASE), loadYaml(UPDATE)]
  expect(repr(merge(base, update, options))).toBe(expected)
  expect(repr([base, update])).toBe(repr([loadYaml(BASE), loadYaml(UPDATE)]))
})

test('merging in place changes the dicts that others hold', () => {
  const base = loadYaml(BASE)
  const inner = base.get('n')
  expect(mergeInPlace(base, loadYaml(UPDATE))).toBe(base)
  expect(inner.get('y')).toBe(2)
})

test('a scalar or None replaces a dict', () => {
  expect(repr(merge(loadYaml('{a: {x: 1}, b: 1}'), loadYaml('{a: ~, b: {y: 1}}')))).toBe("{'a': None, 'b': {'y': 1}}")
})

test('refuses a dict that contains itself', () => {
  const loop = loadYaml('{}')
  loop.set('self', loop)
  expect(() => mergeInPlace(loop, loop)).toThrow('contains itself')
})
