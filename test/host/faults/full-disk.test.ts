import { execFileSync } from 'node:child_process'
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { expectToRideOutFullDisk } from '../../commands/faults/full-disk.ts'
import { startFleet } from '../../support/fleet.ts'
import { Ledger, outcome, run, submit, succeeded } from '../../support/jobs.ts'
import { scratch } from '../../support/scratch.ts'

function smallDisk() {
  const folder = scratch()
  const ballast = join(folder, 'ballast')
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=8m,mode=0700', 'tmpfs', folder])
  onTestFinished(() => void execFileSync('umount', ['--lazy', folder]))
  return {
    folder,
    fill: () => expect(() => writeFileSync(ballast, Buffer.alloc(9 * 2 ** 20))).toThrow(/ENOSPC/),
    free: () => rmSync(ballast),
  }
}

test('the master rides out a disk that is really full', async () => {
  const disk = smallDisk()
  const { master, minion } = await startFleet({ master: { root_dir: disk.folder }, minions: { web1: {} } })
  await expectToRideOutFullDisk(master, minion('web1'), disk)
})

test('a minion whose disk is full reports the job that was running, and runs the one that makes room', async () => {
  const disk = smallDisk()
  const ledger = new Ledger()
  const { master } = await startFleet({ minions: { web1: { root_dir: disk.folder } } })
  const jid = await submit(master, 'web1', ledger.heldJob('before'))
  await ledger.shows('before')
  disk.fill()
  ledger.release('before')
  expect(await outcome(master, jid)).toEqual(succeeded('before'))
  expect(await run(master, 'web1', 'file.remove', join(disk.folder, 'ballast'))).toEqual(succeeded(true))
  expect(await run(master, 'web1', ...ledger.job('after'))).toEqual(succeeded('after'))
  expect(ledger.entries).toEqual(['before', 'after'])
})
