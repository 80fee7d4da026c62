import { execFileSync } from 'node:child_process'
import { chmodSync } from 'node:fs'
import { userInfo } from 'node:os'
import { expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { sandbox } from '../../unit/states/functions/files/sandbox.ts'

function setUp(given = { f: '640 x' }) {
  const host = sandbox(given)
  const listing = (...args) => execFileSync('getfacl', ['-n', ...args], { cwd: host.root, encoding: 'utf8' })
  return {
    host,
    entries: (path) => listing('--omit-header', path).trim().split('\n'),
    state: (fun, args) => ({
      ...host.state(fun, { name: '/ROOT/f', acl_type: 'user', ...args }),
      snapshot: () => listing('-R', '.'),
    }),
  }
}

test('an entry is added, changed and removed, by name or by id', async () => {
  const { state, entries } = setUp()
  const entry = { acl_name: 'daemon', acl_type: 'user' }
  expect((await expectChange(state('acl.present', { ...entry, perms: 'rw' }))).changes).toEqual({
    new: { ...entry, perms: 'rw' },
  })
  expect(entries('f')).toContain('user:1:rw-')
  await expectNoChange(state('acl.present', { acl_name: 1, perms: 6 }))
  expect((await expectChange(state('acl.present', { ...entry, perms: 'r-x' }))).changes).toEqual({
    new: { ...entry, perms: 'r-x' },
    old: { ...entry, perms: 'rw-' },
  })
  await expectChange(state('acl.absent', entry))
  expect(entries('f').join()).not.toContain('user:1')
})

test('an entry that a change of mode has masked takes effect again', async () => {
  const { host, state, entries } = setUp()
  const subject = state('acl.present', { acl_name: 5001, perms: 'rw' })
  await expectChange(subject)
  chmodSync(`${host.root}/f`, 0o600)
  await expectChange(subject)
  expect(entries('f')).toContain('user:5001:rw-')
})

test('recurse gives X to folders and programs, defaults to folders, and nothing through a link', async () => {
  const { state, entries } = setUp({ 'f/a b\\c': '600 x', 'f/d/run': '700 x', 'f/l': '-> ../out', out: '600 x' })
  const entry = { acl_name: 5001, perms: 'rX', recurse: true }
  await expectChange(state('acl.present', { ...entry, acl_type: 'group' }))
  await expectChange(state('acl.present', { ...entry, acl_type: 'd:group' }))
  expect(entries('f/a b\\c')).toContain('group:5001:r--')
  expect(entries('f/d/run')).toContain('group:5001:r-x')
  expect(entries('f/d')).toContain('default:group:5001:r-x')
  expect(entries('out')).toHaveLength(3)
  await expectChange(state('acl.absent', { ...entry, acl_type: 'default:group' }))
  expect(entries('f/d').filter((line) => line.includes('5001'))).toEqual(['group:5001:r-x'])
})

test('lists of names, and force', async () => {
  const { state, entries } = setUp()
  const named = () => entries('f').filter((line) => /^user:\d/.test(line))
  await expectChange(state('acl.list_present', { acl_names: [5001, 5002], perms: 'r' }))
  await expectChange(state('acl.list_present', { acl_names: [5002, 5003], perms: 'r', force: true }))
  expect(named()).toEqual(['user:5002:r--', 'user:5003:r--'])
  await expectChange(state('acl.list_absent', { acl_names: [5001, 5002, 'no-such-user'] }))
  expect(named()).toEqual(['user:5003:r--'])
})

test.each([
  ['acl.present', { acl_name: 'no-such-user' }, 'is not available'],
  ['acl.present', { acl_name: '5001:rwx,user:5002' }, "argument 'acl_name'"],
  ['acl.present', { acl_name: 5001, perms: 'r,other::rwx' }, "argument 'perms'"],
  ['acl.present', { acl_type: 'default:user', acl_name: 5001 }, 'not a directory'],
  ['acl.present', { name: '/ROOT/missing' }, 'does not exist'],
  ['acl.absent', {}, 'cannot be removed'],
])('%s refuses %j', async (fun, args, message) => {
  expect((await expectRefusal(setUp().state(fun, args))).comment).toContain(message)
})

test("the functions give Salt's shapes", async () => {
  const { host, entries } = setUp({ 'd/': '1750' })
  const { username } = userInfo()
  const allowing = (octal) => ({
    octal,
    permissions: { read: octal > 3, write: !!(octal & 2), execute: !!(octal & 1) },
  })
  await host.call('acl.modfacl', ['user', 'daemon', 'rw', '/ROOT/d'])
  await host.call('acl.modfacl', ['d:u', 'daemon', 'r', '/ROOT/d'])
  expect((await host.call('acl.getfacl', ['/ROOT/d']))['/ROOT/d']).toMatchObject({
    comment: { file: '/ROOT/d', owner: username, flags: '--t' },
    sticky: true,
    user: [{ [username]: allowing(7) }, { daemon: allowing(6) }],
    other: [{ '': allowing(0) }],
    defaults: { user: [{ [username]: allowing(7) }, { daemon: allowing(4) }] },
  })
  await host.call('acl.delfacl', ['user', 'daemon', '/ROOT/d'])
  expect(entries('d')).not.toContain('user:1:rw-')
  await host.call('acl.wipefacls', ['/ROOT/d'])
  expect(entries('d')).toHaveLength(3)
  expect(await host.call('acl.version')).toMatch(/^\d+\.\d/)
})
