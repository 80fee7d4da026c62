import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import * as publicApi from '../../../../states/extensions/public-api.ts'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'

test('the public API loses no name', () => {
  const promised = `BrineError Dict anything blocked change converged defaulted defineFunction defineState dict either
    flag integer keywords listOf number oneOf optional refused required rest text toPlain`
  expect(Object.keys(publicApi).sort()).toEqual(promised.split(/\s+/))
})

test('the examples in the manual work, and the state predicts, applies and converges', async () => {
  const manual = readFileSync(new URL('../../../../docs/modules.md', import.meta.url), 'utf8')
  const examples = Array.from(manual.matchAll(/```ts\n\/\/ (_\S+)\n(.*?)```/gs), ([, path, source]) => [path, source])
  const path = join(scratch(), 'ready')
  const minion = localMinion({
    states: { ...Object.fromEntries(examples), 'top.sls': "base: {'*': [a]}", 'a.sls': `${path}: marker.present` },
    pillar: { 'a.sls': 'domain: example.com' },
  })
  const apply = async (named = {}) => Object.values((await minion.run('state.apply', [], named)).plain)
  expect(await apply({ test: true })).toMatchObject([{ result: null, changes: { created: path } }])
  expect(existsSync(path)).toBe(false)
  expect(await apply()).toMatchObject([{ result: true, changes: { created: path } }])
  expect(await apply()).toMatchObject([{ result: true, comment: `${path} exists` }])
  expect((await minion.run('site.url', ['shop'])).value).toBe('https://shop.example.com:443')
  expect((await minion.run('grains.get', ['role'])).value).toBe('web')
})

test.each([
  ['plan: () => ({ result: true })', "_states/s.js: 's.f' must return converged()"],
  ['plan: () => missing', '_states/s.js:2: ReferenceError'],
  ["plan: () => change({ comment: '', changes: { a: 1 }, apply: () => missing })", '_states/s.js:2: ReferenceError'],
  ["plan: () => change({ comment: '', changes: { a: 1 }, apply() {} })", 'must return { comment } from apply()'],
  ['run() {}', "'s.f' has no plan()"],
])('a state with %s fails with the cause', async (member, message) => {
  const module = `import { change, required, text } from 'brine-cm'
    export const f = { name: 's.f', params: { name: required(text, '') }, ${member} }`
  const minion = localMinion({ states: { '_states/s.js': module, 'top.sls': "base: {'*': [a]}", 'a.sls': 'a: s.f' } })
  expect(Object.values((await minion.run('state.apply')).plain)).toMatchObject([
    { result: false, comment: expect.stringContaining(message) },
  ])
})
