import { expect, onTestFinished, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../../../support/contract.ts'
import { localMinion } from '../../../../support/local.ts'
import { stateOn } from './subject.ts'

async function grainState(fun, args, initial) {
  const minion = localMinion()
  await minion.run('grains.setvals', [initial])
  return stateOn(minion, fun, args, async () => (await minion.run('grains.get', ['g', 'gone'])).plain)
}

test.each([
  ['grains.present', { name: 'g', value: 1 }, {}, 1, { g: 1 }],
  ['grains.present', { name: 'g|b', delimiter: '|', value: 2 }, { g: { a: 1 } }, { a: 1, b: 2 }, { g: { a: 1, b: 2 } }],
  ['grains.present', { name: 'g', value: 'x', force: true }, { g: [1] }, 'x', { g: 'x' }],
  ['grains.absent', { name: 'g' }, { g: 1 }, null, { grain: 'g', value: null }],
  ['grains.absent', { name: 'g', destructive: true }, { g: 1 }, 'gone', { deleted: 'g' }],
  ['grains.absent', { name: 'g:a', destructive: true }, { g: { a: 1, b: 2 } }, { b: 2 }, { deleted: 'g:a' }],
  ['grains.list_present', { name: 'g', value: ['a', 'b'] }, { g: ['a'] }, ['a', 'b'], { new: { g: ['a', 'b'] } }],
  ['grains.list_present', { name: 'g', value: 'a' }, {}, ['a'], { new: { g: ['a'] } }],
  ['grains.list_absent', { name: 'g', value: ['a', 'z'] }, { g: ['a', 'b'] }, ['b'], { deleted: ['a'] }],
  ['grains.append', { name: 'g', value: 'b', convert: true }, { g: 'a' }, ['a', 'b'], { added: 'b' }],
])('%s %j on %j', async (fun, args, initial, final, changes) => {
  const subject = await grainState(fun, args, initial)
  expect((await expectChange(subject)).changes).toEqual(changes)
  expect(await subject.snapshot()).toEqual(final)
})

test.each([
  ['grains.present', { name: 'g', value: 'x' }, { g: [1] }],
  ['grains.present', { name: 'g:a', value: 'x' }, { g: 'text' }],
  ['grains.absent', { name: 'g' }, { g: { a: 1 } }],
  ['grains.list_present', { name: 'g', value: 'a' }, { g: 'text' }],
  ['grains.append', { name: 'g', value: 'a' }, {}],
  ['grains.exists', { name: 'g' }, {}],
])('%s %j is refused on %j', async (fun, args, initial) => {
  await expectRefusal(await grainState(fun, args, initial))
})

test('grains.exists finds a nested grain', async () => {
  await expectNoChange(await grainState('grains.exists', { name: 'g:a' }, { g: { a: 1 } }))
})

test('a grain that the configuration overrides fails, rather than changing on every run', async () => {
  const subject = stateOn(localMinion({ grains: { g: 1 } }), 'grains.present', { name: 'g', value: 2 })
  expect(await subject.apply({ test: false })).toMatchObject({
    result: false,
    comment: expect.stringContaining('configuration'),
  })
})

test('environ.setenv sets and removes variables', async () => {
  const name = 'BRINE_TEST_VARIABLE'
  onTestFinished(() => void delete process.env[name])
  const state = (args) => stateOn(localMinion(), 'environ.setenv', args, () => process.env[name])
  await expectNoChange(state({ name, value: false, false_unsets: true }))
  expect((await expectChange(state({ name, value: 'x' }))).changes).toEqual({ [name]: 'x' })
  await expectChange(state({ name: 'several', value: { [name]: false }, false_unsets: true }))
  expect(process.env[name]).toBeUndefined()
})
