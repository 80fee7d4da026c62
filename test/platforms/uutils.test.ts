import { beforeAll, expect, test } from 'vitest'
import { stateIn } from '../host/system/states.ts'
import { useSystem } from '../host/system/system.ts'
import { expectChange } from '../support/contract.ts'

const system = useSystem()
const managed = (name, args = {}) => stateIn(system, 'file.managed', { name, contents: 'new', ...args })
const withAcl = (path) => system.sh(`echo old >${path}; chmod 600 ${path}; setfacl -m u:daemon:rw ${path}`)
const aclOf = async (path) => (await system.sh(`getfacl -cE ${path}`)).replaceAll('\n', ' ')

beforeAll(async () => {
  await system.sh('ln -s /usr/lib/cargo/bin/coreutils/* /usr/local/bin')
  expect(await system.sh('cp --version')).toContain('uutils')
})

test('a file keeps its ACL and its attributes', async () => {
  await withAcl('/srv/kept')
  await system.sh(`python3 -c 'import os; os.setxattr("/srv/kept", "user.note", b"kept")'`)
  await expectChange(managed('/srv/kept'))
  expect(await aclOf('/srv/kept')).toBe('user::rw- user:daemon:rw- group::--- mask::rw- other::---')
  await expectChange(managed('/srv/kept', { contents: 'newer', mode: 640 }))
  expect(await aclOf('/srv/kept')).toBe('user::rw- user:daemon:rw- group::--- mask::r-- other::---')
  expect(await system.sh(`python3 -c 'import os; print(os.getxattr("/srv/kept", "user.note").decode())'`)).toBe('kept')
})

test("a file without an ACL does not gain its folder's", async () => {
  await system.sh('mkdir /srv/shared; echo old >/srv/shared/plain; setfacl -dm u:daemon:rw /srv/shared')
  await expectChange(managed('/srv/shared/plain'))
  expect(await aclOf('/srv/shared/plain')).toBe('user::rw- group::r-- other::r--')
})

test('folders are removed', async () => {
  await system.sh('mkdir -p /srv/tree/inner; touch /srv/tree/inner/file')
  await expectChange(stateIn(system, 'file.absent', { name: '/srv/tree' }))
})

test('without Python, only a file with an ACL is refused', async () => {
  await withAcl('/srv/refused')
  await system.sh('echo old >/srv/plain; rm /usr/bin/python3')
  await expectChange(managed('/srv/plain'))
  const { result, comment } = await managed('/srv/refused').apply({ test: false })
  expect([result, comment]).toEqual([false, expect.stringContaining('GNU cp or python3')])
  expect([await system.read('/srv/refused'), await aclOf('/srv/refused')]).toEqual([
    'old\n',
    expect.stringContaining('daemon'),
  ])
})
