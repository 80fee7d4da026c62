import { expect } from 'vitest'
import { until } from '../../support/fleet.ts'

/** Timers count whole milliseconds from the start of a turn of the event loop, so one may fire a little early. */
const SLACK = 0.8

/** Only lower bounds are checked, which a slow machine cannot break. */
export function expectWaitsOfAtLeast(times: readonly number[], leastMs: readonly number[]): void {
  const waits = times.slice(1).map((time, index) => time - times[index])
  expect(waits).toHaveLength(leastMs.length)
  for (const [index, wait] of waits.entries()) expect(wait, `waits of ${waits}`).toBeGreaterThan(SLACK * leastMs[index])
}

export async function firstOf(count: number, times: () => readonly number[]): Promise<number[]> {
  await until(`${count} attempts`, () => times().length >= count)
  return times().slice(0, count)
}
