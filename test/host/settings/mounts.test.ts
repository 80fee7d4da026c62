import { expect, test } from 'vitest'
import { expectChange } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const state = (name, args) => stateIn(system, `mount.${name}`, args, 'grep /mnt /proc/mounts || true')

test('a file system is mounted, remounted, bound and unmounted', async () => {
  const scratch = { name: '/mnt/a b', device: 'tmpfs', fstype: 'tmpfs', mkmnt: true }
  await expectChange(state('mounted', { ...scratch, opts: 'size=1M,mode=0755' }))
  await system.write('/mnt/a b/kept', 'x')
  const { changes } = await expectChange(state('mounted', { ...scratch, opts: ['size=2m', 'noexec', 'nofail'] }))
  expect(changes).toEqual({ umount: 'Forced remount because options (noexec,size=2m) changed', persist: 'update' })
  await expectChange(
    state('mounted', { name: '/mnt/bound', device: '/mnt/a b', fstype: 'none', opts: 'bind', mkmnt: true }),
  )
  expect(await system.read('/mnt/bound/kept')).toBe('x')
  await expectChange(state('unmounted', { name: '/mnt/bound', persist: true }))
  expect(await system.sh('grep /mnt /etc/fstab')).toBe('tmpfs\t\t/mnt/a\\040b\ttmpfs\tsize=2m,noexec,nofail\t0 0')
})

test('a mount is remounted when a watched state changes', async () => {
  const sls = (ending) => `
cause: test.succeed_${ending}_changes
/mnt/watching: {mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: true, persist: false, watch: [cause]]}`
  const comment = async (ending) => (await applySls(system, sls(ending)))['/mnt/watching'].comment
  expect(await comment('with')).toBe('Target was successfully mounted')
  expect(await comment('without')).toBe('Target was already mounted')
  expect(await comment('with')).toBe('/mnt/watching remounted')
})

test('entries of fstab', async () => {
  await system.sh('mkdir /mnt/entry')
  await expectChange(state('fstab_present', { name: 'tmpfs', fs_file: '/mnt/entry', fs_vfstype: 'tmpfs' }))
  expect(await system.sh('findmnt -no FSTYPE /mnt/entry')).toBe('tmpfs')
  await expectChange(state('fstab_absent', { name: 'tmpfs', fs_file: '/mnt/entry' }))
})

test('swap, against a mock program', async () => {
  await system.sh('touch /etc/swaps /swapfile')
  const swapon = 'case $1 in --show*) cat /etc/swaps;; *) echo $2 file 2048 0 -2 >>/etc/swaps;; esac'
  await system.write('/usr/local/sbin/swapon', `#!/bin/sh\n${swapon}`, '755')
  const { changes } = await expectChange(state('swap', { name: '/swapfile' }), {
    unknowable: ['size', 'used', 'priority'],
  })
  expect(changes).toEqual({ type: 'file', size: '2', used: '0', priority: '-2', persist: 'new' })
})
