import { expect, test } from 'vitest'
import { checkRuntime, describeRuntime, endOfLife } from '../../../scripts/package/runtime.ts'

const node = (version, more = {}) => ({ path: '/opt/node', version, platform: 'linux', isLinked: false, ...more })

test.each([
  [20, '2026-04-30'],
  [21, '2024-06-01'],
  [22, '2027-04-30'],
  [25, '2026-06-01'],
  [26, '2029-04-30'],
  [27, '2030-04-30'],
  [28, '2031-04-30'],
])('Node %i is maintained until %s', (major, day) => {
  expect(endOfLife(major)).toBe(day)
})

test('a Node is refused from the day after its end of life, unless that is allowed', () => {
  const [last, next] = [new Date('2027-04-30T23:59Z'), new Date('2027-05-01T00:00Z')]
  expect(() => checkRuntime(node('22.20.0'), false, last)).not.toThrow()
  expect(() => checkRuntime(node('22.20.0'), false, next)).toThrow(
    /22\.20\.0 has had no security fixes since 2027-04-30/,
  )
  expect(() => checkRuntime(node('22.20.0'), true, next)).not.toThrow()
})

test('a Node that needs libraries of its installation is always refused', () => {
  expect(() => checkRuntime(node('26.0.0', { isLinked: true }), true)).toThrow('cannot be shipped by itself')
})

test('the runtime is asked what it is', async () => {
  expect(await describeRuntime(process.execPath)).toMatchObject({
    path: process.execPath,
    version: process.versions.node,
  })
  await expect(describeRuntime('true')).rejects.toThrow('true is not Node')
})
