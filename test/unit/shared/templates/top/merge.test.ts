import { expect, test } from 'vitest'
import { loadYaml } from '../../../../../shared/data/yaml/load.ts'
import { matchTop } from '../../../../../shared/templates/top/match.ts'
import { mergePillarTops } from '../../../../../shared/templates/top/merge.ts'
import { parseTop } from '../../../../../shared/templates/top/top-file.ts'

function assigned(...texts) {
  const files = texts.map((text) => parseTop({ value: loadYaml(text), locate: () => ({ file: 'top.sls', line: 1 }) }))
  const matched = matchTop(
    mergePillarTops(files),
    { id: 'web1' },
    { onBadTarget: (error) => expect.fail(error.message) },
  )
  return matched.get('base').map(({ sls, ignoreMissing }) => (ignoreMissing ? `${sls}?` : sls))
}

test('order sorts the targets of pillar, and ties stay as written', () => {
  expect(assigned("base: {'*': [order: 2, last], 'w*': [one], 'we*': [two], web1: [order: '-1', first]}")).toEqual([
    'first',
    'one',
    'two',
    'last',
  ])
})

test('a later file adds to a target of the same text', () => {
  expect(assigned("base: {'*': [old], 'w*': [kept]}", "base: {'*': [new]}")).toEqual(['old', 'new', 'kept'])
})

test('ignore_missing covers the whole of its target', () => {
  expect(assigned("base: {'*': [a, ignore_missing: true, b], 'w*': [c]}")).toEqual(['a?', 'b?', 'c'])
})
