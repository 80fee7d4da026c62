import { execFileSync } from 'node:child_process'
import { chmodSync, chownSync, lstatSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { hostFiles } from '../../../modules/files/backend.ts'
import { entryPoint } from '../../../shared/system/process/entry-point.ts'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { stored, tarOf } from '../../unit/states/functions/files/make-archive.ts'
import { sandbox } from '../../unit/states/functions/files/sandbox.ts'

// These need root, and touch nothing but their scratch folder. Every Linux has the user and group daemon.
const DAEMON = { user: 'daemon', group: 'daemon' }
const daemon = ['-u', '-g'].map((option) => execFileSync('id', [option, 'daemon']).toString().trim()).join(':')

function owners(host, ...names) {
  return names.map((name) => lstatSync(join(host.root, name))).map(({ uid, gid }) => `${uid}:${gid}`)
}

test('a new file and its new parents get the owner', async () => {
  const host = sandbox()
  const subject = host.state('file.managed', {
    name: '/ROOT/d/f',
    contents: 'x',
    makedirs: true,
    mode: 4750,
    ...DAEMON,
  })
  const { changes } = await expectChange(subject)
  expect(changes).toEqual({ diff: 'New file', mode: '4750', ...DAEMON })
  expect(owners(host, 'd', 'd/f')).toEqual([daemon, daemon])
  expect(host.picture()).toEqual({ 'd/': '750', 'd/f': '4750 x\n' })
})

test.each([
  ['file.managed', { contents: 'new' }],
  ['file.replace', { pattern: 'old', repl: 'new' }],
  ['file.append', { text: 'new' }],
])('%s keeps the owner, set-id bits and extended attributes', async (fun, args) => {
  const host = sandbox({ f: '644 old\n' })
  const path = join(host.root, 'f')
  const python = (code) => execFileSync('python3', ['-c', `import os, sys; ${code}`, path]).toString()
  chownSync(path, 1234, 5678)
  chmodSync(path, 0o6750)
  python('os.setxattr(sys.argv[1], "user.note", b"kept")')
  await expectChange(host.state(fun, { name: '/ROOT/f', ...args }))
  expect(owners(host, 'f')).toEqual(['1234:5678'])
  expect(host.picture().f).toMatch(/^6750 .*new\n$/s)
  expect(python('print(os.getxattr(sys.argv[1], "user.note").decode())')).toBe('kept\n')
})

test('an ACL outlasts new contents with a new mode', async () => {
  const host = sandbox({ f: '644 old\n' })
  const python = (code) => execFileSync('python3', ['-c', `import os, sys; ${code}`, join(host.root, 'f')]).toString()
  // The owner, the user 1234, the group, the mask and others.
  const acl = (others) =>
    `0200000001000600ffffffff02000400d204000004000400ffffffff10000400ffffffff2000${others}ffffffff`
  python(`os.setxattr(sys.argv[1], "system.posix_acl_access", bytes.fromhex("${acl('0400')}"))`)
  await expectChange(host.state('file.managed', { name: '/ROOT/f', contents: 'new', mode: 640 }))
  expect(python('print(os.getxattr(sys.argv[1], "system.posix_acl_access").hex())')).toBe(`${acl('0000')}\n`)
})

test('a change of owner alone keeps the mode, and takes ids without names', async () => {
  const host = sandbox({ f: '4755 x' })
  const { changes } = await expectChange(host.state('file.managed', { name: '/ROOT/f', user: 1234, group: 0 }))
  expect(changes).toEqual({ user: 1234 })
  expect(host.picture()).toEqual({ f: '4755 x' })
})

test('recursion changes links and not what they point at', async () => {
  const host = sandbox({ 'd/f': '644 x', 'd/l': '-> ../out', 'out/f': '644 x' })
  await expectChange(host.state('file.directory', { name: '/ROOT/d', recurse: ['user', 'group'], ...DAEMON }))
  expect(owners(host, 'd', 'd/f', 'd/l', 'out', 'out/f')).toEqual([daemon, daemon, daemon, '0:0', '0:0'])
})

test("a link gets its user's primary group, and can keep its owner", async () => {
  const host = sandbox({ l: '-> t', t: '644 x' })
  const link = (args) => host.state('file.symlink', { name: '/ROOT/l', target: 't', ...args })
  const { changes } = await expectChange(link({ user: 'daemon' }))
  expect(changes).toEqual({ ownership: 'daemon:daemon' })
  expect(owners(host, 'l', 't')).toEqual([daemon, '0:0'])
  await expectNoChange(link({ inherit_user_and_group: true }))
})

test('a copy can preserve the owner', async () => {
  const host = sandbox({ s: '644 x' })
  chownSync(join(host.root, 's'), 1234, 5678)
  await expectChange(host.state('file.copy', { name: '/ROOT/f', source: '/ROOT/s', preserve: true }))
  expect(owners(host, 'f')).toEqual(['1234:5678'])
})

test('an archive keeps its owners unless others are given', async () => {
  const host = sandbox({ 'a.tar': stored(await tarOf({ 'a/': '755', 'a/f': '644 x' }, { uid: 1234, gid: 5678 })) })
  const extract = (name, args) => host.state('archive.extracted', { name, source: '/ROOT/a.tar', ...args })
  await expectChange(extract('/ROOT/x'))
  await expectChange(extract('/ROOT/y', { options: '--no-same-owner' }))
  expect(owners(host, 'x/a', 'x/a/f', 'y/a/f')).toEqual(['1234:5678', '1234:5678', '0:0'])
  expect((await expectChange(extract('/ROOT/x', DAEMON))).changes).toEqual({ 'updated ownership': true })
  expect(owners(host, 'x', 'x/a', 'x/a/f')).toEqual(['0:0', daemon, daemon])
})

test('attrs sets flags, and an immutable file can still be updated', async () => {
  const host = sandbox({ f: '644 old\n' })
  const path = join(host.root, 'f')
  onTestFinished(() => void execFileSync('chattr', ['-i', path]))
  const managed = (contents) => host.state('file.managed', { name: '/ROOT/f', contents, attrs: 'i' })
  await expectChange(managed('old'), { invisible: 'the snapshot has no flags' })
  await expectChange(managed('new'))
  expect(host.picture()).toEqual({ f: '644 new\n' })
  expect(execFileSync('lsattr', [path]).toString()).toMatch(/^-+i/)
})

test('a file that is a mount point is rewritten in place', () => {
  const host = sandbox({ f: '644 under', mounted: '640 old\n', 'etc/minion': '600 ' })
  writeFileSync(join(host.root, 'etc/minion'), `root_dir: ${host.minion.root}\nid: web1\n`)
  const apply = [
    process.execPath,
    entryPoint('brine-call'),
    '--local',
    '-c',
    join(host.root, 'etc'),
    'state.single',
    'file.managed',
    join(host.root, 'f'),
    'contents=new',
  ]
  execFileSync('unshare', ['--mount', 'sh', '-c', 'mount --bind mounted f && exec "$@"', 'sh', ...apply], {
    cwd: host.root,
  })
  expect(Object.keys(host.picture())).toEqual(['etc/', 'etc/minion', 'f', 'mounted'])
  expect(host.picture()).toMatchObject({ f: '644 under', mounted: '640 new\n' })
})

describe("a user's link", () => {
  function homeWithLink(target) {
    const host = sandbox({ 'home/l': `-> ${target}`, 'home/own/f': '644 x', 'out/f': '644 x' })
    execFileSync('chown', ['-hR', 'daemon:daemon', join(host.root, 'home')])
    return host
  }
  const CASES = [
    ['file.absent', { name: '/ROOT/home/l/f' }],
    ['file.directory', { name: '/ROOT/home/l', clean: true }],
    ['file.directory', { name: '/ROOT/home/l', recurse: ['user'], user: 1234, children_only: true }],
  ]

  test.each(CASES)("does not lead %s %j to another's files", async (fun, args) => {
    expect((await expectRefusal(homeWithLink('../out').state(fun, args))).comment).toContain('Refusing to follow')
  })

  test.each(CASES)("leads %s %j to the user's own", async (fun, args) => {
    expect(await homeWithLink('own').state(fun, args).apply({ test: false })).toMatchObject({ result: true })
  })

  test('is not followed when it takes the place of a folder after the plan was made', async () => {
    const host = homeWithLink('../out')
    const { write } = (await host.minion.context()).use(hostFiles)
    const planned = join(host.root, 'home/l/f')
    await expect(write.setPermissions(planned, { ...DAEMON, followLinks: false })).rejects.toThrow('Refusing to follow')
    await expect(write.remove(planned)).rejects.toThrow('Refusing to follow')
    await write.remove(join(host.root, 'home'))
    expect([host.picture(), owners(host, 'out/f')]).toEqual([{ 'out/': '755', 'out/f': '644 x' }, ['0:0']])
  })
})
