import { expect, test } from 'vitest'
import { Dice } from '../../../../bench/chaos/dice.ts'
import { LoopGuard, SETTLE_MS } from '../../../../master/automation/reactor/loop-guard.ts'

const HOUR = 3600_000

/** Plays a rule for an hour. `honest` are the times of events that come regardless, and `echo` gives those that a reaction causes. */
function play(honest: number[], echo: (now: number) => number[] = () => [], startsAt = 0) {
  const guard = new LoopGuard(60)
  const waiting = [...honest]
  const tally = { acted: 0, stopped: 0, tests: 0 }
  for (let now = startsAt; waiting.length > 0 && now < HOUR && tally.acted < 100_000; ) {
    const firedAt = waiting[0]
    now = Math.max(now, firedAt) + 1
    const verdict = guard.judge('a', firedAt, 'tag')
    if (verdict === 'hold') {
      const from = now + SETTLE_MS
      now = from + guard.quietMs('a')
      guard.tested('a', from, now)
      tally.tests++
      continue
    }
    waiting.shift()
    if (verdict === 'stop') tally.stopped++
    else {
      tally.acted++
      guard.acted('a', firedAt, now)
      // An echo comes after all that waits, since its delay is always the same.
      waiting.push(...echo(now))
    }
  }
  return { ...tally, left: waiting.length }
}

const burst = (start: number, count: number, apartMs = 10) =>
  Array.from({ length: count }, (_, n) => start + n * apartMs)

test.each([
  ['one event each time', (now: number) => [now + 50]],
  ['one event, most of a second later', (now: number) => [now + 900]],
  ["two events each time, on a beacon's interval", (now: number) => [now + 1000, now + 1000]],
])('a loop that causes %s is stopped', (_name, echo) => {
  const { acted, stopped, left } = play([0], echo)
  expect([stopped > 0, left, acted < 1500]).toEqual([true, 0, true])
})

/** Plays a loop whose events have these tags until the guard has found it, and gives the time at which its reactions settle. */
function findLoop(guard: LoopGuard, tagOf: (n: number) => string) {
  for (let n = 0, now = 0, settled = 0; ; n++) {
    const firedAt = now + 50
    let verdict = guard.judge('a', firedAt, tagOf(n))
    now = firedAt
    if (verdict === 'hold') {
      settled = now + SETTLE_MS
      now = settled + guard.quietMs('a')
      guard.tested('a', settled, now)
      verdict = guard.judge('a', firedAt, tagOf(n))
    }
    if (verdict === 'stop') return settled
    expect(n).toBeLessThan(100)
    guard.acted('a', firedAt, now)
  }
}

test("only a loop's own events are stopped: none with another tag, and none that comes once its reactions have settled", () => {
  const guard = new LoopGuard(60)
  const settled = findLoop(guard, () => 'changed')
  expect(guard.judge('a', settled - 2, 'disk/full')).toBe('act')
  expect(guard.judge('a', settled - 1, 'changed')).toBe('stop')
  expect(guard.judge('a', settled, 'changed')).toBe('act')
})

test('a loop whose tags never repeat is stopped too', () => {
  expect(findLoop(new LoopGuard(60), (n) => `run/${n}`)).toBeGreaterThan(0)
})

test('a backlog is not even paused for', () => {
  expect(play(burst(0, 5000), undefined, 100_000)).toEqual({ acted: 5000, stopped: 0, tests: 0, left: 0 })
})

test('no steady stream is stopped, and no rhythm of bursts', () => {
  for (const apartMs of [5, 100, 500, 999])
    expect(play(burst(0, 2000, apartMs))).toMatchObject({ acted: 2000, stopped: 0 })
  for (let periodMs = 1500; periodMs <= 30_000; periodMs += 500) {
    const times = burst(0, 20, periodMs).flatMap((start) => burst(start, 100))
    expect(play(times), `every ${periodMs} ms`).toMatchObject({ acted: 2000, stopped: 0 })
  }
})

test('bursts at random times are not stopped', () => {
  const dice = new Dice('bursts')
  for (let run = 0; run < 20; run++) {
    let start = 0
    const times = Array.from({ length: 10 }, () => {
      start += dice.between(1000, 30_000)
      return burst(start, 100)
    })
    expect(play(times.flat())).toMatchObject({ acted: 1000, stopped: 0 })
  }
})
