import { expect, test } from 'vitest'
import { aliasTarget, listAliases, removeAlias, setAlias } from '../../../../modules/settings/aliases/aliases-file.ts'
import { addHost, hostNames, removeHost, setHost } from '../../../../modules/settings/hosts/hosts-file.ts'
import { buildRule } from '../../../../modules/settings/iptables/rule.ts'
import { enableInLocaleGen } from '../../../../modules/settings/locale/backend.ts'
import { missingOptions, parseMountInfo } from '../../../../modules/settings/mounts/active.ts'
import { parseFstab, setEntry } from '../../../../modules/settings/mounts/fstab.ts'
import { setInConfig } from '../../../../modules/settings/sysctl/backend.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'

test('hosts', () => {
  const hosts = '# top\n127.0.0.1 a\n\n::1 six # v6\n127.0.0.1 b c'
  expect(addHost(hosts, '127.0.0.1', 'd')).toBe('# top\n127.0.0.1\t\ta b c d\n::1\t\tsix\t\t# v6\n')
  expect(removeHost(hosts, '127.0.0.1', 'a')).toBe('# top\n\n::1 six # v6\n127.0.0.1\t\tb c \n')
  expect(setHost(hosts, '127.0.0.1', ['z'])).toBe('# top\n127.0.0.1\t\tz\n\n::1 six # v6\n')
  expect(hostNames.read('a\n10.0.0.1 bank')).toBeUndefined()
})

test('aliases keep their continued lines', () => {
  const aliases = '# top\nall:   a,\n\tb\nroot: x  # why\n'
  expect(listAliases(aliases).get('all')).toBe('a, b')
  expect(setAlias(aliases, 'root', 'y')).toBe('# top\nall: a,\n\tb\nroot: y  # why\n')
  expect(removeAlias(aliases, 'all')).toBe('# top\nroot: x  # why\n')
  expect(aliasTarget.read('a\nroot: b')).toBeUndefined()
})

test('sysctl.conf and locale.gen', () => {
  expect(setInConfig('', 'a.b', '1')).toBe('#\n# Kernel sysctl configuration\n#\na.b = 1\n')
  expect(setInConfig('#a.b=0\na.b=1\t2\na.b=3', 'a.b', '1 2')).toBe('#a.b=0\na.b=1\t2\na.b = 1 2\n')
  expect(enableInLocaleGen('# a A\n# b.U U\n# c C\n', 'b.U U')).toBe('# a A\nb.U U\n\n# c C\n')
})

test('fstab', () => {
  const entry = { device: '/dev/b', name: '/b', fstype: 'ext4', opts: 'ro,nodev', dump: '0', pass_num: '0' }
  expect(setEntry('/dev/b /b/ ext4 nodev,ro # note', entry, []).status).toBe('present')
  expect(setEntry('/dev/b /old ext4 ro 0 0\n', entry, [])).toEqual({
    status: 'change',
    text: '/dev/b\t\t/b\text4\tro,nodev\t0 0\n',
  })
  const odd = { ...entry, name: '/a b\n/dev/c /c ext4' }
  expect(parseFstab(setEntry('#/dev/b /b ext4', odd, []).text)).toEqual([odd])
})

test('only options that the kernel would show can be missing', () => {
  const mount = parseMountInfo('1 2 0:5 / /a\\040b ro,noexec shared:1 - tmpfs none rw,size=1024k,mode=755\n').get(
    '/a b',
  )
  const wanted = [
    'defaults',
    'size=1M',
    'mode=0755',
    'uid=0',
    'x-systemd.automount',
    'suid',
    'mine',
    'exec',
    'rw',
    'nodev',
  ]
  expect(missingOptions(wanted, mount, { ignored: ['mine'], translations: new Map() })).toEqual(['exec', 'rw', 'nodev'])
})

test('iptables rules', () => {
  const rule = {
    'log-prefix': 'a b ',
    jump: 'LOG',
    dports: [80, 443],
    proto: 'tcp',
    connstate: 'NEW',
    comment: '"-x y"',
    s: 'not 10.0.0.1',
    syn: null,
  }
  expect(buildRule(Dict.of(rule)).join('|')).toBe(
    '-p|tcp|-m|state|--state|NEW|-m|multiport|--dports|80,443|-m|comment|--comment|-x y|--jump|LOG|--log-prefix|a b |!|-s|10.0.0.1|--syn',
  )
  expect(() => buildRule(Dict.of({ source: '10.0.0.1 -j ACCEPT' }))).toThrow('cannot hold another option')
})
