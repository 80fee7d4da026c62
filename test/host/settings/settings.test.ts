import { expect, test } from 'vitest'
import { expectChange, expectRefusal } from '../../support/contract.ts'
import { stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const state = (name, args, observe = '') => stateIn(system, name, args, observe)

test('hosts and aliases', async () => {
  await expectChange(state('host.only', { name: '10.0.0.1', hostnames: ['db', 'old'] }))
  await expectChange(state('host.present', { name: 'db', ip: '10.0.0.2', clean: true, comment: 'new' }))
  await expectChange(state('host.absent', { name: 'old', ip: '10.0.0.1' }))
  expect(await system.sh('grep ^10 /etc/hosts')).toBe('10.0.0.2\t\tdb\t\t# new')
  await expectChange(state('alias.present', { name: 'ops', target: ['a', 'b'] }))
  await expectChange(state('alias.absent', { name: 'ops' }))
})

test('a kernel parameter is set and kept, unless the kernel refuses it', async () => {
  const name = 'net.ipv4.ip_local_port_range'
  await expectChange(state('sysctl.present', { name, value: '20000 30000' }, `sysctl ${name}`))
  expect(await system.sh(`sysctl -n ${name}`)).toBe('20000\t30000')
  expect((await state('sysctl.present', { name, value: 'many' }).apply({ test: false })).result).toBe(false)
  expect(await system.sh('tail -1 /etc/sysctl.d/99-salt.conf')).toBe(`${name} = 20000 30000`)
})

test('time zone and locale', async () => {
  await expectChange(state('timezone.system', { name: 'Asia/Tokyo' }))
  expect(await system.sh('date +%Z; cat /etc/timezone')).toBe('JST\nAsia/Tokyo')
  await expectChange(state('locale.present', { name: 'de_DE' }))
  await expectChange(state('locale.system', { name: 'de_DE' }))
  expect(await system.sh('cat /etc/default/locale')).toMatch(/^LANG=("?)de_DE\1$/m)
})

test('kernel modules, against mock programs', async () => {
  await system.write('/etc/loaded', 'Module\n')
  await system.write('/usr/local/sbin/lsmod', '#!/bin/sh\ncat /etc/loaded', '755')
  await system.write('/usr/local/sbin/rmmod', '#!/bin/sh\nsed -i /^mock_fs/d /etc/loaded', '755')
  const modprobe =
    'case "$*" in --dry-run*mock-fs) echo insmod x;; mock-fs) echo mock_fs 1 0 >>/etc/loaded;; *) exit 1;; esac'
  await system.write('/usr/local/sbin/modprobe', `#!/bin/sh\n${modprobe}`, '755')
  await expectChange(state('kmod.present', { name: 'mock-fs', persist: true }))
  await expectRefusal(state('kmod.present', { name: 'mock-none' }))
  await expectChange(state('kmod.absent', { name: 'mock-fs', persist: true }))
  expect(await system.read('/etc/modules-load.d/salt_managed.conf')).toBe('#mock-fs\n')
})
