import { expect, test } from 'vitest'
import { bench, TIMEOUT_MS } from '../../support/bench.ts'

test(
  'with every kind of fault striking, no job runs twice, no report is lost and every status is true',
  async () => {
    const { status, output } = await bench(
      'chaos',
      '--deliveries=200',
      '--events=100',
      '--minions=4',
      '--salt-minions=2',
    )
    expect(output).toMatch(/^ok +no job, reaction or step ran twice/m)
    expect(output).toMatch(/^ok +enough of the Salt minions' jobs ran/m)
    expect(status, output).toBe(0)
  },
  TIMEOUT_MS,
)

// Their verdicts on time and on memory mean nothing at this size, or on a machine that runs other tests.
test(
  'the storm benchmark runs to its end',
  async () => {
    const { output } = await bench('storm', '--minions=20')
    expect(output).toMatch(/Only their functions and disk are simulated/)
    expect(output).toMatch(/^ok +every report is stored once: 20 runs, 20 reports/m)
    expect(output).toMatch(/^ok +every report is still there/m)
  },
  TIMEOUT_MS,
)

test(
  'the storm of Salt minions runs to its end, and says when no stock minion was pinged',
  async () => {
    const { output } = await bench('storm', '--kind=salt', '--salt=', '--minions=3')
    expect(output).toMatch(/A stock minion is not measured/)
    expect(output).toMatch(/^ok +every report is stored once: 3 runs, 3 reports/m)
  },
  TIMEOUT_MS,
)

test(
  'the soak benchmark runs to its end',
  async () => {
    const { output } = await bench('soak', '--minutes=0.01', '--minions=3')
    expect(output).toMatch(/^ok +every job succeeds/m)
    expect(output).toMatch(/master, descriptors level off: \d+ -> \d+ -> \d+/)
  },
  TIMEOUT_MS,
)

test(
  'the plan benchmark runs to its end',
  async () => {
    const { output } = await bench('plan', '--minions=20')
    expect(output.match(/^ok +the minions that change are one group/gm)).toHaveLength(3)
  },
  TIMEOUT_MS,
)
