import { expect, test } from 'vitest'
import { bench, TIMEOUT_MS } from '../support/bench.ts'

test(
  'while masters die and freeze and Redis fails over, no job runs twice, no report is lost and every status is true',
  async () => {
    const { status, output } = await bench('chaos', '--masters=2', '--deliveries=200', '--events=100', '--minions=4')
    expect(output).toMatch(/Redis primary killed/)
    expect(output).toMatch(/^ok +no job, reaction or step ran twice/m)
    expect(status, output).toBe(0)
  },
  TIMEOUT_MS,
)
