import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { createLogger } from '../../../shared/log/logger.ts'
import { Scheduler } from '../../../shared/schedule/scheduler.ts'
import type { Dict } from '../../../shared/values/dict.ts'
import { loadYaml } from '../../../shared/yaml/load.ts'

const HOUR = 3600_000

// A Monday, in local time.
beforeEach(() => void vi.useFakeTimers({ now: new Date(2027, 0, 4, 12, 0) }))
afterEach(() => void vi.useRealTimers())

function start(yaml: string, takesMs = 0) {
  const runs: string[] = []
  const logged: string[] = []
  const run = async () => {
    runs.push(`${new Date().getDate()} ${new Date().toTimeString().slice(0, 8)}`)
    await new Promise((done) => setTimeout(done, takesMs))
  }
  const scheduler = new Scheduler(
    run,
    createLogger('error', (_level, message) => logged.push(message)),
  )
  const update = (text: string) => scheduler.update(loadYaml(text) as Dict)
  update(yaml)
  return { runs, logged, update }
}

test.each([
  ['hours: 20', ['4 12:00:00', '5 08:00:00', '6 04:00:00']],
  ['days: 1, minutes: 30, run_on_start: False', ['5 12:30:00']],
  ["cron: '15 3 * * *'", ['5 03:15:00', '6 03:15:00']],
  ["when: ['5:00pm', 'Tuesday 12:30am']", ['4 17:00:00', '5 00:30:00', '5 17:00:00']],
  ["once: '2027-01-05T01:02:03'", ['5 01:02:03']],
  ["hours: 6, range: {start: 11:00pm, end: '01:00'}", ['5 00:00:00', '6 00:00:00']],
  ["hours: 12, skip_during_range: {start: 11am, end: 1pm}, until: '2027-01-05 23:00'", ['5 00:00:00']],
  ['hours: 24, splay: {start: 90, end: 90}', ['4 12:01:30', '5 12:01:30']],
  ['hours: 1, enabled: False', []],
])('%s', async (timing, expected) => {
  const { runs, logged } = start(`job: {function: test.ping, ${timing}}`)
  await vi.advanceTimersByTimeAsync(47 * HOUR)
  expect({ runs, logged }).toEqual({ runs: expected, logged: [] })
})

test('splay spreads runs within its span', async () => {
  const { runs } = start('job: {function: test.ping, hours: 1, splay: 600}')
  await vi.advanceTimersByTimeAsync(9.5 * HOUR)
  expect(runs.filter((time) => /:0\d:/.test(time))).toHaveLength(10)
  expect(new Set(runs.map((time) => time.slice(-5))).size).toBeGreaterThan(5)
})

test('maxrunning skips runs while earlier ones go on', async () => {
  const { runs } = start('job: {function: test.ping, hours: 1, maxrunning: 2}', 3.5 * HOUR)
  await vi.advanceTimersByTimeAsync(5.5 * HOUR)
  expect(runs).toEqual(['4 12:00:00', '4 13:00:00', '4 16:00:00', '4 17:00:00'])
})

test('an update disturbs only the entries that changed', async () => {
  const { runs, update } = start('job: {function: test.ping, hours: 2}')
  await vi.advanceTimersByTimeAsync(HOUR)
  update('job: {function: test.ping, hours: 2}')
  await vi.advanceTimersByTimeAsync(1.5 * HOUR)
  update('{enabled: False, job: {function: test.ping, hours: 2}}')
  await vi.advanceTimersByTimeAsync(9 * HOUR)
  expect(runs).toEqual(['4 12:00:00', '4 14:00:00'])
})

test.each([
  ['minutse: 5', /Did you mean 'minutes'/],
  ["hours: 1, cron: '* * * * *'", /exactly one of/],
  ["cron: '61 * * * *'", /not a cron pattern/],
  ['when: 17:00', /quote it/],
  ['hours: 1, returner: mysql', /does not support the argument 'returner'/],
])('a bad entry (%s) is named, and costs only itself', async (timing, cause) => {
  const { runs, logged } = start(`bad: {function: test.ping, ${timing}}\ngood: {function: test.ping, days: 1}`)
  await vi.advanceTimersByTimeAsync(HOUR)
  expect(logged).toEqual([expect.stringMatching(cause)])
  expect(runs).toHaveLength(1)
})
