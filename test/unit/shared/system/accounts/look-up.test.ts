import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { askNameServices, lookUpAccount, lookUpLocally } from '../../../../../shared/system/accounts.ts'

const PASSWD = `#old:x:9:9::/:/bin/sh
ann:x:1001:100:Ann:/home/ann:/bin/bash
twin:x:1001:101::/srv:/bin/sh
nine:x:9:9::/:/bin/sh
+bob::::::
broken:x:none:1::/:/bin/sh
42:x:7:7::/:/bin/sh`

function etcWith(nsswitch) {
  const etc = mkdtempSync(join(tmpdir(), 'brine-test-'))
  onTestFinished(() => rmSync(etc, { recursive: true }))
  writeFileSync(join(etc, 'passwd'), PASSWD)
  writeFileSync(join(etc, 'group'), 'crew:x:4000:ann,twin\n')
  if (nsswitch !== undefined) writeFileSync(join(etc, 'nsswitch.conf'), nsswitch)
  return etc
}

test.each(['passwd', 'group'])('every entry of %s is found as getent finds it', async (kind) => {
  const listed = (await askNameServices(kind, [])).slice(0, 20)
  expect(listed.map(({ name }) => name)).toContain('root')
  for (const key of listed.flatMap(({ name, id }) => [name, String(id)])) {
    const line = execFileSync('getent', [kind, key], { encoding: 'utf8' }).trimEnd()
    expect((await lookUpAccount(kind, key))?.line).toBe(line)
  }
})

test.each(['', '--help', '-s', 'no such account', 'ro\0ot'])('%j is no account', async (key) => {
  expect(await lookUpAccount('passwd', key)).toBeUndefined()
})

test('the local file answers by name, and by id with its first entry', () => {
  const etc = etcWith('passwd:   files ldap\ngroup: files\n')
  expect(lookUpLocally('passwd', 'twin', etc)).toMatchObject({ id: 1001, gid: 101, home: '/srv', shell: '/bin/sh' })
  expect(lookUpLocally('passwd', '1001', etc)?.name).toBe('ann')
  expect(lookUpLocally('group', 'crew', etc)).toMatchObject({ id: 4000, gid: 4000, home: '' })
})

test.each(['#old', '9', '+bob', 'broken', '42', 'absent'])('%s is left to the C library', (key) => {
  expect(lookUpLocally('passwd', key, etcWith('passwd: files\n'))).toBeUndefined()
})

test.each([
  undefined,
  'group: files\n',
  '#passwd: files\npasswd: sss files\n',
  'passwd: compat\n',
  'passwd: files  [SUCCESS=continue] ldap\n',
  'passwd: files\npasswd: ldap\n',
  'passwd: filestore\n',
])('the local file has no say under %j', (nsswitch) => {
  expect(lookUpLocally('passwd', 'ann', etcWith(nsswitch))).toBeUndefined()
})
