import { hostname } from 'node:os'
import { expect, test } from 'vitest'
import { collectCoreGrains } from '../../../../modules/grains/collect.ts'
import { distributionGrains } from '../../../../modules/grains/distribution.ts'
import { hardwareGrains } from '../../../../modules/grains/hardware.ts'
import { SystemFiles } from '../../../../modules/grains/system-files.ts'
import { toPlain } from '../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import { repr } from '../../../../shared/data/values/repr.ts'
import { scratch } from '../../../support/scratch.ts'
import { SYSTEMS } from './os-releases.ts'

const hostWith = (files) => new SystemFiles(scratch(files))
const collect = (files) => collectCoreGrains(Dict.of({ id: 'web1' }), hostWith(files))

test.each(SYSTEMS.map(([files, expected]) => [expected, files]))('recognises %j', (expected, files) => {
  const { os, os_family, osrelease, oscodename, osfinger } = distributionGrains(hostWith(files))
  expect([os, os_family, osrelease, oscodename, osfinger]).toEqual(expected)
})

test('an unknown distribution joins the family that it says it is like', () => {
  const files = { 'usr/lib/os-release': "\ufeffNAME='Zorin OS'\r\nID=zorin\r\nID_LIKE=ubuntu" }
  expect(distributionGrains(hostWith(files))).toMatchObject({ os: 'Zorin OS', os_family: 'Debian' })
})

test('grains have the types that they have in Salt', async () => {
  const grains = await collect({
    ...SYSTEMS[0][0],
    'var/lib/dpkg/arch': 'arm64\narmhf\n',
    'proc/cmdline': 'ro root=UUID=1 a="b c"',
  })
  const names = [
    'osrelease',
    'osmajorrelease',
    'osrelease_info',
    'saltversioninfo',
    'osarch',
    'server_id',
    'kernelparams',
  ]
  expect(repr(names.map((name) => grains.get(name)))).toBe(
    "['12', 12, (12,), [3006, 30], 'arm64', 1826842219, [('ro', None), ('root', 'UUID=1'), ('a', 'b c')]]",
  )
})

test('names, resolvers and gateways come from files', async () => {
  const grains = await collect({
    'etc/hosts': `# 10.9.9.9 old ${hostname()}\n10.0.0.5 app.example.com ${hostname()} # us\n2001:db8::5 app.example.com\n`,
    'etc/resolv.conf': 'nameserver 127.0.0.1\nnameserver ::1\nsearch a.example b.example\noptions rotate\n',
    'proc/net/dev': 'lo: 0',
    'proc/net/route':
      'Iface Destination Gateway Flags RefCnt Use Metric Mask\neth0 00000000 0A00000A 0003 0 0 0 00000000\n',
    'proc/net/ipv6_route': `${'0'.repeat(32)} 00 ${'0'.repeat(32)} 00 ${'0'.repeat(32)} ffffffff 1 0 00200200 lo\n`,
  })
  expect(toPlain(grains)).toMatchObject({
    fqdn: 'app.example.com',
    host: 'app',
    domain: 'example.com',
    fqdn_ip4: ['10.0.0.5'],
    fqdn_ip6: grains.get('ipv6').length > 0 ? ['2001:db8::5'] : [],
    ip4_gw: '10.0.0.10',
    ip6_gw: false,
    dns: {
      ip4_nameservers: ['127.0.0.1'],
      ip6_nameservers: ['::1'],
      search: ['a.example', 'b.example'],
      options: ['rotate'],
    },
  })
})

test('a host that describes nothing still has grains', async () => {
  expect(toPlain(await collect({}))).toMatchObject({ os: 'Linux', fqdn: hostname(), mem_total: 0, init: 'unknown' })
})

test.each([
  [{}, { virtual: 'physical' }],
  [{ 'sys/class/dmi/id/sys_vendor': 'VMware, Inc.\n' }, { virtual: 'VMware', manufacturer: 'VMware, Inc.' }],
  [{ 'sys/class/dmi/id/sys_vendor': 'QEMU\n' }, { virtual: 'kvm' }],
  [
    { 'sys/class/dmi/id/sys_vendor': 'QEMU\n', '.dockerenv': '' },
    { virtual: 'container', virtual_subtype: 'Docker' },
  ],
  [{ 'run/systemd/container': 'lxc\n' }, { virtual: 'container', virtual_subtype: 'LXC' }],
  [{ 'proc/meminfo': 'MemTotal:  2097999 kB\n' }, { mem_total: 2048, swap_total: 0 }],
  [
    { 'proc/cpuinfo': 'processor\t: 0\nFeatures\t: fp asimd\n\nprocessor\t: 1\nFeatures\t: fp asimd\n' },
    { num_cpus: 2, cpu_flags: ['fp', 'asimd'], cpu_model: 'Unknown' },
  ],
])('hardware %j', (files, expected) => {
  expect(hardwareGrains(hostWith(files))).toMatchObject(expected)
})
