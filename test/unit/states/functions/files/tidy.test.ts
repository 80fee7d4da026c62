import { utimesSync } from 'node:fs'
import { expect, test } from 'vitest'
import { expectChange } from '../../../../support/contract.ts'
import { sandbox } from './sandbox.ts'

const daysAgo = (days) => new Date(new Date().setDate(new Date().getDate() - days))

test('file.tidied goes by the chosen time, and keeps an old folder that holds a new file', async () => {
  const host = sandbox({ 'd/old': '644 x', 'd/recent': '644 x', 'd/sub/new': '644 x' })
  for (const [path, days] of Object.entries({ old: 7, recent: 6, sub: 30 }))
    utimesSync(`${host.root}/d/${path}`, new Date(), daysAgo(days))
  const args = { name: '/ROOT/d', age: 7, rmdirs: true }
  expect((await host.state('file.tidied', args).apply({ test: false })).changes).toEqual({})
  const { changes } = await expectChange(host.state('file.tidied', { ...args, time_comparison: 'mtime' }))
  expect(changes).toEqual({ removed: ['/ROOT/d/old'] })
})

test('file.rmdir with older_than stops at a folder that it has just changed', async () => {
  const host = sandbox({ 'd/a/old/': '755', 'd/new/': '755' })
  for (const path of ['d/a/old', 'd/a', 'd']) utimesSync(`${host.root}/${path}`, new Date(), daysAgo(3))
  expect(await host.call('file.rmdir', ['/ROOT/d'], { recurse: true, verbose: true, older_than: 2 })).toEqual({
    deleted: ['/ROOT/d/a/old'],
    errors: [['/ROOT/d', 'Directory not empty']],
    result: false,
  })
  expect(Object.keys(host.picture())).toEqual(['d/', 'd/a/', 'd/new/'])
})

test('file.pruned fails on a folder that is not empty, dry or not', async () => {
  const subject = sandbox({ 'd/x': '644 x' }).state('file.pruned', { name: '/ROOT/d' })
  expect(await subject.apply({ test: true })).toMatchObject({ result: false })
  expect(await subject.apply({ test: false })).toMatchObject({
    result: false,
    changes: { deleted: [], errors: [['/ROOT/d', 'Directory not empty']] },
  })
})
