import { expect } from 'vitest'
import type { Master, Minion } from '../../../scripts/fleet/fleet.ts'
import { journalOf, until } from '../../support/fleet.ts'
import { history, Ledger, occurrences, outcome, run, statusOf, submit, succeeded } from '../../support/jobs.ts'
import { expectWaitsOfAtLeast } from './waits.ts'

export interface Disk {
  fill(): void
  free(): void
}

/** What must hold whichever way the master's disk fills. The minion must have the tests' quick retry timers. */
export async function expectToRideOutFullDisk(master: Master, minion: Minion, disk: Disk): Promise<void> {
  const ledger = new Ledger()
  const jid = await submit(master, '*', ledger.heldJob('before'))
  await ledger.shows('before')
  disk.fill()
  expect(await master.brine('*', ...ledger.job('refused'))).toMatchObject({
    status: 69,
    stderr: expect.stringMatching(/nothing can be stored in .*store.sqlite: its disk is full/),
  })

  const releasedAt = performance.now()
  ledger.release('before')
  await until('six offers', () => occurrences(minion.log, 'will be offered again') >= 6)
  // From return_retry_timer to return_retry_timer_max; jitter may halve each wait.
  expectWaitsOfAtLeast([releasedAt, performance.now()], [(100 + 200 + 400 + 800 + 1000) / 2])
  expect(await statusOf(master, jid)).toBe('running')
  expect(journalOf(minion)).toContain(`${jid}.report`)

  disk.free()
  expect(await outcome(master, jid)).toEqual(succeeded('before'))
  expect(await run(master, '*', ...ledger.job('after'))).toEqual(succeeded('after'))
  expect(ledger.entries).toEqual(['before', 'after'])
  await master.stop('SIGKILL')
  await master.start()
  expect(await history(master)).toHaveLength(2)
}
