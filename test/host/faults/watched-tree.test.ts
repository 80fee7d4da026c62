import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { MIN_WATCHED_FILES } from '../../../master/core/trees/folder-watch.ts'
import { startFleet } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

const PADDING = Object.fromEntries(Array.from({ length: MIN_WATCHED_FILES }, (_, n) => [`pad/${n}`, '']))

/** Gives the command that enters a new mount namespace, which ends with the test. */
async function mountNamespace() {
  const holder = spawn('unshare', ['--mount', 'sh', '-c', 'echo && exec cat'])
  onTestFinished(() => void holder.kill())
  await once(holder.stdout, 'data')
  return ['nsenter', `--mount=/proc/${holder.pid}/ns/mnt`]
}

test('a large tree shows edits under its mounts that the kernel does not report', async () => {
  const disk = scratch({ 'release/data/note': 'first', 'lower/note': 'first' })
  const { fleet, master } = await startFleet({ states: { ...PADDING, 'sub/hidden': '' }, minions: { web1: {} } })
  const sub = join(fleet.states, 'sub')
  const through = await mountNamespace()
  await master.stop()
  await master.start({ through })
  await master.sees('web1')
  const [enter, ...flags] = through
  const run = (script: string) => execFileSync(enter, [...flags, 'sh', '-ec', `cd "$1"; ${script}`, sub, disk])
  const note = async () => (await master.brine('web1', 'cp.get_file_str', 'salt://sub/note')).stdout

  run('mount --bind release/data "$0"')
  expect(await note()).toContain('first')
  // The list of mounts ends up as it was.
  run(
    'umount "$0"; mv release old; mkdir -p release/data; echo second >release/data/note; mount --bind release/data "$0"',
  )
  expect(await note()).toContain('second')

  run('umount "$0"; mkdir empty; mount -t overlay -o lowerdir=lower:empty overlay "$0"')
  expect(await note()).toContain('first')
  run('echo third >>lower/note')
  expect(await note()).toContain('third')
})
