import { beforeAll, expect, test } from 'vitest'
import { expectChange, expectRefusal } from '../../support/contract.ts'
import { stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const state = (name, args) => stateIn(system, name, { user: 'ann', ...args })
const KEYS = '/home/ann/.ssh/authorized_keys'

beforeAll(() => system.sh('useradd -m ann; useradd -m eve'))

test('keys are authorized, replaced and removed', async () => {
  await expectChange(state('ssh_auth.present', { name: 'AAAA', enc: 'ed25519', options: ['no-pty'] }))
  expect(await system.sh(`stat -c '%U %a' /home/ann/.ssh ${KEYS}`)).toBe('ann 700\nann 600')
  await system.write('/srv/salt/keys', 'ssh-rsa BBBB b@x\r\n')
  const managed = await expectChange(
    state('ssh_auth.manage', { name: 'all', ssh_keys: ['ssh-rsa CCCC c', ''], source: 'salt://keys' }),
  )
  expect(managed.changes).toEqual({ AAAA: 'Key removed', BBBB: 'New', CCCC: 'New' })
  await expectChange(state('ssh_auth.absent', { name: 'CCCC' }))
  expect(await system.read(KEYS)).toBe('ssh-rsa BBBB b@x\n')
})

test("root follows none of a user's links", async () => {
  const subject = state('ssh_auth.present', { name: 'AAAA', user: 'eve' })
  await system.sh('mkdir -p /root/.ssh; runuser -u eve -- ln -s /root/.ssh /home/eve/.ssh')
  expect((await expectRefusal(subject)).comment).toContain("Refusing to follow the link '.ssh'")
  await system.sh("runuser -u eve -- sh -c 'cd ~eve; rm .ssh; mkdir .ssh; ln -s /etc/passwd .ssh/authorized_keys'")
  expect((await expectRefusal(subject)).comment).toContain("Refusing to follow the link 'authorized_keys'")
})

test("a server's key is taken only if it has the given fingerprint", async () => {
  await system.sh('ssh-keygen -A; systemctl start ssh')
  const fingerprint = await system.sh("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub | cut -d' ' -f2")
  await expectRefusal(state('ssh_known_hosts.present', { name: '127.0.0.1', fingerprint: 'aa:bb' }))
  await expectChange(state('ssh_known_hosts.present', { name: '127.0.0.1', fingerprint }))
  expect(await system.sh('ssh-keygen -lF 127.0.0.1 -f /home/ann/.ssh/known_hosts')).toContain(fingerprint)
  await expectChange(state('ssh_known_hosts.absent', { name: '127.0.0.1' }))
  expect(await system.read('/home/ann/.ssh/known_hosts')).toBe('')
})
