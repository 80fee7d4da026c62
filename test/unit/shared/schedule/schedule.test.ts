import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import type { Dict } from '../../../../shared/data/values/dict.ts'
import { loadYaml } from '../../../../shared/data/yaml/load.ts'
import { Scheduler } from '../../../../shared/schedule/scheduler.ts'
import { createLogger } from '../../../../shared/system/log/logger.ts'

const MINUTE = 60_000
const HOUR = 60 * MINUTE
const YEAR = 365 * 24 * HOUR

// A Monday, in local time.
beforeEach(() => void vi.useFakeTimers({ now: new Date(2027, 0, 4, 12, 0) }))
afterEach(() => void vi.useRealTimers())

/** Keeps its records for the next scheduler, as a disk would. */
function newMemory() {
  const records = new Map()
  return {
    records,
    isShared: false,
    read: async (name: string) => records.get(name),
    write: async (name: string, record: unknown) => void records.set(name, record),
    async keepOnly(names: Set<string>) {
      for (const name of records.keys()) if (!names.has(name)) records.delete(name)
    },
  }
}

function start(yaml: string, takesMs = 0, memory = newMemory()) {
  const runs: string[] = []
  const logged: string[] = []
  const run = async () => {
    runs.push(`${new Date().getDate()} ${new Date().toTimeString().slice(0, 8)}`)
    await new Promise((done) => setTimeout(done, takesMs))
  }
  const log = createLogger('error', (_level, message) => logged.push(message))
  let scheduler = new Scheduler({ run, log, memory })
  const update = (text: string, isWhole = true) => scheduler.update(loadYaml(text) as Dict, isWhole)
  update(yaml)
  const restart = async ({ downMs = 0, reboot = false, text = yaml, isWhole = true } = {}) => {
    scheduler.stop()
    await pass(downMs)
    for (const [name, record] of reboot ? memory.records : [])
      memory.records.set(name, { ...record, since: { ...record.since, boot: 'earlier', monotonic: 0 } })
    scheduler = new Scheduler({ run, log, memory })
    update(text, isWhole)
  }
  return { runs, logged, update, restart }
}

const pass = (ms: number) => vi.advanceTimersByTimeAsync(ms)
const stepClock = (ms: number) => vi.setSystemTime(Date.now() + ms)
const job = (timing: string) => `job: {function: test.ping, ${timing}}`

test.each([
  ['hours: 20', ['5 08:00:00', '6 04:00:00']],
  ['hours: 20, run_on_start: True', ['4 12:00:00', '5 08:00:00', '6 04:00:00']],
  ['days: 1, minutes: 30, run_on_start: False', ['5 12:30:00']],
  ["cron: '15 3 * * *'", ['5 03:15:00', '6 03:15:00']],
  ["when: ['5:00pm', 'Tuesday 12:30am']", ['4 17:00:00', '5 00:30:00', '5 17:00:00']],
  ["once: '2027-01-05T01:02:03'", ['5 01:02:03']],
  ["hours: 6, range: {start: 11:00pm, end: '01:00'}", ['5 00:00:00', '6 00:00:00']],
  ["hours: 12, skip_during_range: {start: 11am, end: 1pm}, until: '2027-01-05 23:00'", ['5 00:00:00']],
  ['hours: 24, splay: {start: 90, end: 90}', ['5 12:01:30']],
  ['hours: 1, enabled: False', []],
])('%s', async (timing, expected) => {
  const { runs, logged } = start(`job: {function: test.ping, ${timing}}`)
  await vi.advanceTimersByTimeAsync(47 * HOUR)
  expect({ runs, logged }).toEqual({ runs: expected, logged: [] })
})

test('splay spreads runs within its span', async () => {
  const { runs } = start('job: {function: test.ping, hours: 1, splay: 600}')
  await vi.advanceTimersByTimeAsync(9.5 * HOUR)
  expect(runs.filter((time) => /:0\d:/.test(time))).toHaveLength(9)
  expect(new Set(runs.map((time) => time.slice(-5))).size).toBeGreaterThan(5)
})

test('maxrunning skips runs while earlier ones go on', async () => {
  const { runs } = start('job: {function: test.ping, hours: 1, maxrunning: 2, run_on_start: True}', 3.5 * HOUR)
  await vi.advanceTimersByTimeAsync(5.5 * HOUR)
  expect(runs).toEqual(['4 12:00:00', '4 13:00:00', '4 16:00:00', '4 17:00:00'])
})

test('an update disturbs only the entries that changed', async () => {
  const { runs, update } = start('job: {function: test.ping, hours: 2, run_on_start: True}')
  await vi.advanceTimersByTimeAsync(HOUR)
  update('job: {function: test.ping, hours: 2, run_on_start: True}')
  await vi.advanceTimersByTimeAsync(1.5 * HOUR)
  update('{enabled: False, job: {function: test.ping, hours: 2, run_on_start: True}}')
  await vi.advanceTimersByTimeAsync(9 * HOUR)
  expect(runs).toEqual(['4 12:00:00', '4 14:00:00'])
})

test.each([
  ['minutse: 5', /Did you mean 'minutes'/],
  ["hours: 1, cron: '* * * * *'", /exactly one of/],
  ["cron: '61 * * * *'", /not a cron pattern/],
  ['when: 17:00', /quote it/],
  ['hours: 1, skip_function: test.ping', /does not support the argument 'skip_function'/],
])('a bad entry (%s) is named, and costs only itself', async (timing, cause) => {
  const { runs, logged } = start(`bad: {function: test.ping, ${timing}}\ngood: {function: test.ping, minutes: 45}`)
  await vi.advanceTimersByTimeAsync(HOUR)
  expect(logged).toEqual([expect.stringMatching(cause)])
  expect(runs).toHaveLength(1)
})

test.each([false, true])('restarts neither repeat an interval nor put it off (with reboots: %s)', async (reboot) => {
  const { runs, restart } = start(job('minutes: 50'))
  for (let n = 0; n < 9; n++) await pass(19 * MINUTE).then(() => restart({ reboot }))
  expect(runs).toEqual(['4 12:50:00', '4 13:40:00', '4 14:30:00'])
})

test('an interval that ran out while the daemon was stopped runs once', async () => {
  const { runs, restart } = start(job('hours: 1'))
  await pass(MINUTE)
  await restart({ downMs: 5 * HOUR })
  await pass(MINUTE)
  await restart()
  await pass(HOUR)
  expect(runs).toEqual(['4 17:01:00', '4 18:01:00'])
})

test('it does not if that cannot be recorded, since it would then run at every start', async () => {
  const memory = newMemory()
  const { runs, restart } = start(job('hours: 1'), 0, memory)
  await pass(MINUTE)
  memory.write = () => Promise.reject(new Error('disk full'))
  await restart({ downMs: 5 * HOUR })
  await pass(HOUR + MINUTE)
  expect(runs).toEqual(['4 18:01:00'])
})

test.each(['hours: 1', "cron: '0 13 * * *'"])('a restart during the splay of %s loses no run', async (timing) => {
  const { runs, restart } = start(job(`${timing}, splay: {start: 600, end: 600}`))
  await pass(65 * MINUTE)
  for (let n = 0; n < 4; n++) await restart().then(() => pass(2 * MINUTE))
  expect(runs).toEqual(['4 13:10:00'])
})

test('an edit keeps the count and is no start; an entry that was off counts afresh', async () => {
  const { runs, update } = start(job('hours: 1, run_on_start: True'))
  await pass(30 * MINUTE)
  update(job('hours: 1, run_on_start: True, args: [edited]'))
  await pass(40 * MINUTE)
  update(job('hours: 1, enabled: False'))
  await pass(2 * HOUR)
  update(job('hours: 1, run_on_start: True'))
  await pass(61 * MINUTE)
  expect(runs).toEqual(['4 12:00:00', '4 13:00:00', '4 16:10:00'])
})

test.each(['{}', job('minutes: 10')])("pillar's entry keeps its count after a start with only %s", async (text) => {
  const { runs, update, restart } = start(job('hours: 2'))
  await pass(HOUR)
  await restart({ text, isWhole: false })
  await pass(10_000)
  update(job('hours: 2'))
  await pass(HOUR)
  expect(runs).toEqual(['4 14:00:00'])
})

test.each([-8 * HOUR, YEAR])('an interval ignores a step of %d ms, also after a reboot', async (step) => {
  const { runs, restart } = start(job('hours: 1'))
  await pass(10 * MINUTE)
  stepClock(step)
  await pass(10 * MINUTE)
  await restart({ reboot: true })
  await pass(39 * MINUTE)
  expect(runs).toHaveLength(0)
  await pass(2 * MINUTE)
  expect(runs).toHaveLength(1)
})

test.each(["when: '12:30'", "cron: '30 12 * * *'", "once: '2027-01-04 12:30'"])(
  '%s runs once, however the clock is set',
  async (timing) => {
    const { runs, restart } = start(job(timing))
    await pass(MINUTE)
    stepClock(YEAR)
    await pass(10_000)
    stepClock(-YEAR)
    await pass(10_000)
    expect(runs).toEqual([])
    stepClock(2 * HOUR)
    await pass(10_000)
    expect(runs).toHaveLength(1)
    stepClock(-2 * HOUR)
    await pass(HOUR)
    stepClock(-HOUR)
    await restart()
    await pass(HOUR)
    expect(runs).toHaveLength(1)
  },
)

test('a time that falls while the clock is a year ahead is run on its return', async () => {
  const { runs } = start(job("once: '2027-01-04 12:30'"))
  await pass(29 * MINUTE)
  stepClock(YEAR)
  await pass(2 * MINUTE)
  stepClock(-YEAR)
  await pass(MINUTE)
  expect(runs).toEqual(['4 12:31:05'])
})

test('a pattern for every hour is not repeated by a small step back, nor stopped by a large one', async () => {
  const { runs } = start(job("cron: '*/20 * * * *'"))
  await pass(41 * MINUTE)
  stepClock(-2 * MINUTE)
  await pass(5 * MINUTE)
  stepClock(-8 * HOUR)
  await pass(20 * MINUTE)
  expect(runs).toEqual(['4 12:20:00', '4 12:40:00', '4 05:00:00'])
})
