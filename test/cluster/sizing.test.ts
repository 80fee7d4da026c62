import { expect, test } from 'vitest'
import { bench, TIMEOUT_MS } from '../support/bench.ts'

// Its figures mean nothing at this size.
test('the benchmark behind the sizing estimate runs to its end', { timeout: TIMEOUT_MS }, async () => {
  const { status, output } = await bench('cluster', '--minions=5', '--idle=0.1')
  expect(output).toMatch(/^ESTIMATE for 100000 minions/m)
  expect(output).not.toMatch(/NaN|Infinity/)
  expect(status, output).toBe(0)
})
