import { expect, test } from 'vitest'
import { SETTLE_MS, SteadyClock } from '../../../../master/core/clock.ts'
import { retentionOf } from '../../../../master/core/jobs/retention.ts'

const [HOUR, YEAR] = [3600_000, 365 * 86_400_000]

/** `error()` is how far the clock is from the true time, with the system's off by `world.off`. */
function started(off = 0) {
  const world = { elapsed: 0, off }
  const truth = () => 50 * YEAR + world.elapsed
  const clock = new SteadyClock({ wall: () => truth() + world.off, monotonic: () => world.elapsed })
  return { world, clock, error: () => clock.now() - truth() }
}

test.for([YEAR, -8 * HOUR])('a step of %i ms is followed only once it has lasted', (off) => {
  const { world, error } = started()
  world.elapsed += SETTLE_MS
  for (const each of [off, 0, off]) {
    world.off = each
    expect(error()).toBe(0)
    world.elapsed += SETTLE_MS - 1
    expect(error()).toBe(0)
  }
  world.elapsed += 1
  expect(error()).toBe(off)
})

test('a clock that has only just started is put back at once, and may return', () => {
  const { world, error } = started(YEAR)
  for (const off of [0, -YEAR, 0]) {
    world.off = off
    expect(error()).toBe(off)
  }
})

test('a clock that starts behind what the store holds is put forward at once', () => {
  const { world, clock, error } = started(-YEAR)
  clock.noteStoredTime(clock.now() + YEAR - HOUR)
  world.off = 0
  expect(error()).toBe(0)
  world.off = YEAR
  expect(error()).toBe(0)
})

test('nothing is dropped for its age until the clock has run steadily for an hour', () => {
  const { world, clock } = started()
  const retention = (keep_jobs_seconds = 86_400) =>
    retentionOf(
      { keep_jobs_seconds, keep_jobs_megabytes: 1, keep_events_seconds: 7200, keep_events_megabytes: 2 },
      clock,
    )
  const nothing = { endedBefore: 0, expiredBy: 0, maxBytes: 2 ** 20, firedBefore: 0, maxEventBytes: 2 ** 21 }
  world.elapsed += HOUR - 1
  expect([retention(), retention(60).endedBefore]).toEqual([nothing, clock.now() - 60_000])
  world.elapsed += 1
  expect(retention()).toMatchObject({
    endedBefore: clock.now() - 24 * HOUR,
    expiredBy: clock.now(),
    firedBefore: clock.now() - 2 * HOUR,
  })
  expect(retention(0).endedBefore).toBe(0)

  world.off = YEAR
  clock.now()
  world.elapsed += SETTLE_MS
  expect(retention()).toEqual(nothing)
})
