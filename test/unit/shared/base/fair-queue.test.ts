import { expect, test } from 'vitest'
import { FairQueue } from '../../../../shared/base/async/fair-queue.ts'

test('a small group does not wait out a large one, and each keeps its order', async () => {
  const queue = new FairQueue(2)
  const begun: string[] = []
  let [running, most] = [0, 0]
  const work = async (name) => {
    begun.push(name)
    most = Math.max(most, ++running)
    await new Promise(setImmediate)
    running--
  }
  const names = ['a1', 'a2', 'a3', 'a4', 'a5', 'a6', 'b1', 'b2']
  await Promise.all(names.map((name) => queue.run(name[0], () => work(name))))
  expect(begun).toEqual(['a1', 'a2', 'a3', 'b1', 'a4', 'b2', 'a5', 'a6'])
  expect(most).toBe(2)
})

test('work that fails gives up its place', async () => {
  const queue = new FairQueue(1)
  const results = await Promise.allSettled([
    queue.run('a', () => Promise.reject(new Error('no'))),
    queue.run('a', async () => 'next'),
  ])
  expect(results).toMatchObject([{ status: 'rejected' }, { value: 'next' }])
  expect(await queue.run('b', async () => 'later')).toBe('later')
})
