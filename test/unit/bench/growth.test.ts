import { expect, test } from 'vitest'
import { holds } from '../../../bench/growth/series.ts'

test.each([
  ['linear', [1, 10, 100], true],
  ['linear', [5, 10, 1000], false],
  ['flat', [10, 12], true],
  ['flat', [10, 100], false],
  ['flat', [0, 0], false],
] as const)('%s work that measures %j holds: %s', (needs, values, verdict) => {
  expect(holds({ what: 'time', unit: 'ms', needs, values })).toBe(verdict)
})
