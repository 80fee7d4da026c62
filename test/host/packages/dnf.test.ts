import { beforeAll, expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { RELEASE, useSystem } from '../system/system.ts'
import { dnf } from './repository.ts'

const system = useSystem()
const repo = (name, args) => stateIn(system, 'pkgrepo.managed', { name, ...args })

beforeAll(async () => {
  await dnf.setUp(system)
  await dnf.publish(system, { name: 'alpha', version: '1.0-1' })
  await system.sh('rm /etc/yum.repos.d/local.repo')
})

test('a dry run with no index at all fetches none', async () => {
  await system.write('/etc/yum.repos.d/first.repo', '[first]\nbaseurl=file:///srv/rpms\n')
  const { alpha, all } = await applySls(system, 'alpha: pkg.latest\nall: pkg.uptodate', { test: true })
  expect([alpha.result, all.result], alpha.comment).toEqual([null, true])
  expect(await system.sh(`rm /etc/yum.repos.d/first.repo; ${dnf.indexStamp}`)).toBe('')
})

test('pkgrepo.managed adds a repository that dnf can use', async () => {
  const settings = {
    humanname: 'Acme',
    baseurl: 'file:///srv/rpms',
    gpgcheck: false,
    enabled: false,
    comments: ['Ours'],
  }
  expect((await expectChange(repo('acme', settings))).changes).toEqual({ repo: 'acme' })
  expect(await system.read('/etc/yum.repos.d/acme.repo')).toBe(
    '[acme]\nbaseurl=file:///srv/rpms\ngpgcheck=0\nname=Acme\nenabled=0\n# Ours\n\n',
  )
  const { disabled, chosen } = await applySls(
    system,
    'disabled: {pkg.installed: [name: alpha]}\nchosen: {pkg.installed: [name: alpha, fromrepo: acme, version: "1.*"]}',
  )
  expect([disabled.result, chosen.result], chosen.comment).toEqual([false, true])
  await expectChange(stateIn(system, 'pkgrepo.absent', { name: 'acme' }))
  expect(await system.read('/etc/yum.repos.d/acme.repo')).toBeUndefined()
})

test('pkgrepo edits only its own settings', async () => {
  const path = '/etc/yum.repos.d/shared.repo'
  await system.write(
    path,
    '# Head\n[one]\nname = One\nmirrorlist=file:///list\ngpgcheck=True\n\n[two]\nbaseurl=file:///two\n',
  )
  await expectNoChange(repo('one', { humanname: 'One', gpgcheck: 1 }))
  const { changes } = await expectChange(repo('one', { baseurl: ['file:///a', 'file:///b'] }))
  expect(changes).toEqual({
    baseurl: { old: null, new: 'file:///a\nfile:///b' },
    mirrorlist: { old: 'file:///list', new: null },
  })
  await expectChange(stateIn(system, 'pkgrepo.absent', { name: 'two' }))
  expect(await system.read(path)).toBe('# Head\n[one]\nname = One\ngpgcheck=True\nbaseurl=file:///a\n file:///b\n\n')
})

test('a change of password is reported without it', async () => {
  const secured = (password) =>
    repo('secured', { baseurl: `https://me:${password}@127.0.0.1/`, password, enabled: false })
  await secured('hunter1').apply({ test: false })
  const { changes } = await expectChange(secured('hunter2'))
  expect(Object.keys(changes)).toEqual(['baseurl', 'password'])
  expect(JSON.stringify(changes)).not.toContain('hunter')
})

test.each([
  ['../escape', { baseurl: 'file:///a' }],
  ['nowhere', {}],
  ['both', { baseurl: 'file:///a', mirrorlist: 'file:///b' }],
])('pkgrepo.managed refuses %s', async (name, args) => {
  await expectRefusal(repo(name, args))
})

// Debian 13's dnf 4.23 crashes on any question about a group.
test.skipIf(RELEASE === 'trixie')('pkg.group_installed installs what dnf would', async () => {
  const group = (id, members) =>
    `<group><id>${id}</id><name>The ${id}</name><packagelist>${Object.entries(members)
      .map(([name, type]) => `<packagereq type="${type}">${name}</packagereq>`)
      .join('')}</packagelist></group>`
  await system.write(
    '/srv/comps.xml',
    `<comps>${group('tools', { one: 'mandatory', two: 'default', elsewhere: 'default', three: 'optional' })}
    ${group('extras', { three: 'mandatory' })}
    <environment><id>desk</id><name>Desk</name><grouplist><groupid>tools</groupid></grouplist>
    <optionlist><groupid>extras</groupid></optionlist></environment></comps>`,
  )
  await dnf.publish(system, ...['one', 'two', 'three'].map((name) => ({ name, version: '1-1' })))
  await system.sh('createrepo_c -g /srv/comps.xml /srv/rpms; rm -f /etc/yum.repos.d/*')
  await system.write('/etc/yum.repos.d/groups.repo', '[groups]\nbaseurl=file:///srv/rpms\ngpgcheck=0\n')
  await system.sh('dnf makecache')
  const state = (args) => stateIn(system, 'pkg.group_installed', { refresh: false, ...args })
  const { changes } = await expectChange(state({ name: 'Desk', skip: ['two'] }))
  expect(changes).toEqual({ one: { old: '', new: '1-1' } })
  const more = await state({ name: 'tools', include: ['three'] }).apply({ test: false })
  expect(Object.keys(more.changes), more.comment).toEqual(['three', 'two'])
})

test('takes the same arguments with dnf 4 and dnf 5', async () => {
  await dnf.publish(system, { name: 'excluded', version: '1-1' }, { name: 'fetched', version: '1-1' })
  await system.sh('rm -f /etc/yum.repos.d/*')
  await system.write('/etc/yum.repos.d/own.repo', '[own]\nbaseurl=file:///srv/rpms\ngpgcheck=0\nexclude=excluded\n')
  const { refused, allowed } = await applySls(
    system,
    `refused: {pkg.installed: [name: excluded]}
allowed: {pkg.installed: [name: excluded, disableexcludes: all, disablerepo: 'absent,other*']}`,
  )
  expect([refused.result, allowed.changes], allowed.comment).toEqual([false, { excluded: { old: '', new: '1-1' } }])
  expect(await system.call('pkg.install', 'fetched', 'downloadonly=True', 'refresh=False')).toEqual({})
})
