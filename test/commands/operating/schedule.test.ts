import { renameSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startFleet, until } from '../../support/fleet.ts'
import { Ledger } from '../../support/jobs.ts'
import { ledgerRunner } from '../../support/ledger-runner.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

/** A fleet in which one daemon, not yet started, has a schedule whose entries write their names in a ledger. */
async function scheduled(role: string, timings: Record<string, object>) {
  const ledger = new Ledger()
  const { master, minion } = await startFleet({ states: ledgerRunner(ledger) })
  const entryOf = (name: string) =>
    role === 'master' ? { function: 'ledger.write', args: [name] } : { function: 'cmd.run', args: [ledger.write(name)] }
  const schedule = Object.fromEntries(
    Object.entries(timings).map(([name, timing]) => [name, { ...entryOf(name), ...timing }]),
  )
  const machine = role === 'master' ? master : minion('a')
  await machine.stop()
  machine.configure({ schedule })
  return { machine, runs: (name: string) => ledger.entries.filter((entry) => entry === name).length }
}

test.for(['minion', 'master'])("restarts neither run a %s's weekly entry nor starve a shorter one", async (role) => {
  const { machine, runs } = await scheduled(role, {
    weekly: { days: 7 },
    short: { seconds: 5 },
    start: { days: 7, run_on_start: true, maxrunning: 2 },
  })
  let starts = 0
  while (starts < 2 || runs('short') === 0) {
    await machine.start()
    starts++
    await until('the run at start', () => runs('start') === starts)
    await machine.stop()
  }
  expect([runs('weekly'), runs('start')]).toEqual([0, starts])
})

test("a crash of the master's schedule process brings no second run at start", async () => {
  const { machine, runs } = await scheduled('master', {
    start: { days: 7, run_on_start: true },
    tick: { seconds: 0.3 },
  })
  const processes = () => Array.from(machine.log.matchAll(/run in process (\d+)/g), ([, pid]) => Number(pid))
  await machine.start()
  await until('the run at start', () => runs('start') === 1 && runs('tick') > 0)
  process.kill(processes()[0], 'SIGKILL')
  await until('a new process', () => processes().length === 2)
  const before = runs('tick')
  await until('two more runs', () => runs('tick') >= before + 2)
  expect(runs('start')).toBe(1)
})

test.for(['minion', 'master'])("a %s's intervals go on, and none runs early, when the clock is set", async (role) => {
  const { machine, runs } = await scheduled(role, { weekly: { days: 7 }, tick: { seconds: 0.3 } })
  const folder = scratch({ step: '0' })
  const preload = `--import=${join(import.meta.dirname, '../../support/stepped-clock.mjs')}`
  await machine.start({ env: { NODE_OPTIONS: preload, CLOCK_STEP_FILE: join(folder, 'step') } })
  for (const hours of [0, -8, 365 * 24, 0]) {
    writeFiles(folder, { next: String(hours * 3600_000) })
    renameSync(join(folder, 'next'), join(folder, 'step'))
    const before = runs('tick')
    await until('two more runs', () => runs('tick') >= before + 2)
  }
  expect(runs('weekly')).toBe(0)
})
