import { expect, test } from 'vitest'
import { trendsOf } from '../../../bench/soak/levelling.ts'

const STEADY = { megabytes: 100, peakMegabytes: 0, cpuSeconds: 0, descriptors: 30, threads: 12, children: 0 }

function growing(change: (round: number) => Partial<typeof STEADY>) {
  const samples = Array.from({ length: 90 }, (_, round) => ({ ...STEADY, ...change(round) }))
  return trendsOf(samples)
    .filter(({ levelsOff }) => !levelsOff)
    .map(({ measure }) => measure)
}

test('warming up, and the sawtooth of garbage collection, count as level', () => {
  expect(growing((round) => ({ megabytes: 50 + Math.min(round, 30) + 5 * (round % 6) }))).toEqual([])
})

test.each(['megabytes', 'descriptors', 'threads', 'children'] as const)('a slow leak of %s is found', (measure) => {
  expect(growing((round) => ({ [measure]: STEADY[measure] + Math.floor(round / 4) }))).toEqual([measure])
})
