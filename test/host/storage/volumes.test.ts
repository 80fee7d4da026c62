import { execFileSync } from 'node:child_process'
import { closeSync, mkdtempSync, openSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { stateIn } from '../system/states.ts'
import { RELEASE, useSystem } from '../system/system.ts'

/** An empty loop device. It is detached while this process holds it open, so the kernel frees it when the process ends. */
function loopDevice(): string {
  const folder = mkdtempSync(join(tmpdir(), 'brine-loop-'))
  execFileSync('truncate', ['--size=64M', join(folder, 'disk')])
  const device = execFileSync('losetup', ['--find', '--show', join(folder, 'disk')], { encoding: 'utf8' }).trim()
  const held = openSync(device, 'r')
  execFileSync('losetup', ['--detach', device])
  rmSync(folder, { recursive: true })
  afterAll(() => closeSync(held))
  return device
}

const [one, two] = [loopDevice(), loopDevice()]
const system = useSystem([one, two])
const OBSERVE = `head -qc 1M ${one} ${two} | cksum; blockdev --getra --getro ${one}`
const state = (name, args) => stateIn(system, name, args, OBSERVE)

// The kernel is shared, so volumes exist only in the devices' metadata. LVM's own notes of what it saw are not a change.
beforeAll(() => system.write('/etc/lvm/lvmlocal.conf', 'global { activation = 0 }\nbackup { backup = 0 archive = 0 }'))

test('a device is tuned, and formatted only if nothing would be lost', async () => {
  const usual = await system.sh(`blockdev --getra ${one}`)
  const { changes } = await expectChange(state('blockdev.tuned', { name: one, 'read-ahead': 24, 'read-write': true }))
  expect(changes).toEqual({ 'read-ahead': `Changed from ${usual} to 24` })
  await system.sh(`blockdev --setra ${usual} ${one}`)
  await expectRefusal(state('blockdev.tuned', { name: '/etc/passwd', 'read-ahead': 24 }))

  expect((await expectChange(state('blockdev.formatted', { name: one }))).changes).toEqual({ old: '', new: 'ext4' })
  expect((await expectRefusal(state('blockdev.formatted', { name: one, fs_type: 'ext2' }))).comment).toContain(
    'holds ext4',
  )
  await expectRefusal(state('blockdev.formatted', { name: two, fs_type: 'nofs' }))
  await expectChange(state('blockdev.formatted', { name: one, fs_type: 'ext2', force: true }))
})

test('volumes are made, grown, shrunk by force, and removed', async () => {
  const lvm = (name, args) => state(`lvm.${name}`, args)
  const www = (args) => lvm('lv_present', { name: 'www', vgname: 'data', zero: false, ...args })
  const size = () => system.sh('lvs --noheadings --units m -o lv_size data/www 2>/dev/null | xargs')
  await system.sh(`mkfs.ext4 -qF ${one}; ln -s ${two} /dev/second`)

  await expectRefusal(lvm('pv_present', { name: one }))
  await expectChange(lvm('pv_present', { name: one, force: true }))
  const { changes } = await expectChange(lvm('vg_present', { name: 'data', devices: one }), { unknowable: ['created'] })
  expect(changes.created.data['Physical Extent Size (kB)']).toBe('4096')
  await expectChange(lvm('vg_present', { name: 'data', devices: `${one},/dev/second` }))
  await expectRefusal(lvm('vg_present', { name: 'other', devices: [two] }))

  await expectChange(www({ size: '5M', stripes: 1 }), { unknowable: ['created'] })
  expect(await size()).toBe('8.00m')
  await expectChange(www({ size: '0.015GB' }))
  expect(await size()).toBe('16.00m')
  await expectRefusal(www({ extents: 1 }))
  await expectNoChange(www({ extents: '100%FREE' }))
  const shrunk = www({ extents: 1, force: true })
  // A newer LVM shrinks only an active volume, whose file system it can check.
  if (RELEASE === 'bookworm') await expectChange(shrunk)
  else expect([(await shrunk.apply({ test: false })).result, await size()]).toEqual([false, '16.00m'])
  await expectChange(www({ name: 'striped', size: 12, stripes: 2 }), { unknowable: ['created'] })

  await expectRefusal(lvm('pv_absent', { name: one }))
  await expectChange(lvm('lv_absent', { name: 'www', vgname: 'data' }))
  await expectChange(lvm('vg_absent', { name: 'data' }))
  await expectChange(lvm('pv_absent', { name: one }))
})
