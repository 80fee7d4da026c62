import { beforeAll, expect, test } from 'vitest'
import { applySls } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()

beforeAll(async () => {
  await system.sh('groupadd crew; groupadd other; useradd -m -G crew -s /bin/bash ada')
  await system.write('/home/ada/.profile', 'echo welcome\nexport FROM_PROFILE="a  b"\n')
})

const asAda = (command, ...args) => system.call('cmd.run', command, 'runas=ada', ...args)

test("a command has the user's groups, home and login environment, without the profile's chatter", async () => {
  expect(await asAda('id -un; id -Gn; pwd; echo "$HOME $FROM_PROFILE"')).toBe(
    'ada\nada crew\n/home/ada\n/home/ada a  b',
  )
  expect(await asAda('printenv FROM_PROFILE', 'env={FROM_PROFILE: given}')).toBe('given')
  expect(await asAda('id -gn; umask', 'group=other', 'umask=077')).toBe('other\n0077')
})

test('the user can reopen the standard streams', async () => {
  expect(await asAda('cat /dev/stdin > /dev/stderr', 'stdin=hello')).toBe('hello')
})

test('an account with no home and no shell can still run a command', async () => {
  expect(await system.call('cmd.run', 'id -un; pwd', 'runas=nobody')).toBe('nobody\n/')
})

test('the variables act on the command, and not on the program that changes user', async () => {
  const loaded = await system.call('cmd.run_stderr', '/bin/true', 'runas=ada', 'env={LD_DEBUG: files}')
  expect(loaded).toContain('needed by /bin/true')
  expect(loaded).not.toContain('setpriv')
})

test('a script belongs to its user alone', async () => {
  await system.write('/srv/salt/who.sh', '#!/bin/sh\nstat -c "%U %a" "$0"\n')
  const { who } = await applySls(system, 'who: {cmd.script: [source: salt://who.sh, runas: ada]}')
  expect(who).toMatchObject({ result: true, changes: { stdout: 'ada 500' } })
})

test('root runs the command inside another root folder', async () => {
  await system.sh('mkdir -p /jail/usr /jail/inside; mount --bind -o ro /usr /jail/usr; cp -P /bin /lib* /jail')
  const { jailed } = await applySls(
    system,
    'jailed: {cmd.run: [name: pwd; id -u, root: /jail, cwd: /inside, runas: nobody]}',
  )
  expect(jailed.changes.stdout).toBe('/inside\n65534')
})
