import { describe, expect, test } from 'vitest'
import { applySls } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const KEY = 'AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl'
const failures = (results) => Object.values(results).flatMap(({ result, comment }) => (result ? [] : comment))

describe('without /proc', () => {
  async function apply(sls) {
    await system.write('/srv/salt/subject.sls', sls)
    const script = 'mount -t tmpfs none /proc; exec brine-call --local --out=json state.apply subject'
    const { stdout, stderr } = await system.run(['unshare', '--mount', 'sh', '-c', script])
    expect(stdout, stderr).toMatch(/^{/)
    return Object.fromEntries(Object.values(JSON.parse(stdout).local).map((each) => [each.__id__, each]))
  }

  test('what no other user can redirect is changed, and the rest is refused', async () => {
    await system.sh(`useradd -m ann; mkdir -p /srv/ours/old /home/ann/folder/old /home/ann/.ssh; touch /srv/ours/file /home/ann/file
      setfacl -m u:daemon:r /srv/ours/file; echo ssh-ed25519 ${KEY} >/home/ann/.ssh/authorized_keys`)
    const { owner, removal, key, ...ours } = await apply(`
/srv/ours/file: {file.managed: [contents: new]}
/srv/ours: {file.directory: [mode: 750]}
/srv/ours/old: file.absent
owner: {file.managed: [name: /home/ann/file, user: ann, replace: false]}
removal: {file.absent: [name: /home/ann/folder/old]}
key: {ssh_auth.absent: [name: ${KEY}, user: ann, enc: ssh-ed25519]}`)
    expect(failures(ours)).toEqual([])
    expect(failures({ owner, removal, key })).toEqual(Array(3).fill(expect.stringContaining('/proc is not mounted')))
    expect(await system.sh('stat -c %U /home/ann/file /home/ann/folder/old; getfacl -c /srv/ours/file')).toMatch(
      /^root\nroot\n.*user:daemon:r/s,
    )
  })
})

// The kernel is shared and has no SELinux, so restorecon would do nothing. setfiles is the same program, given the policy.
test("under SELinux, what is new gets the policy's label, and what is replaced keeps its own", async () => {
  await system.write(
    '/usr/local/sbin/restorecon',
    '#!/bin/sh\nexec setfiles "$@" /etc/selinux/default/contexts/files/file_contexts\n',
    '755',
  )
  await system.sh(`mount -o remount,rw /sys; mkdir -p /sys/fs/selinux; echo 1 >/sys/fs/selinux/enforce; useradd -m bob
    cd /tmp; touch one two; tar cf /srv/site.tar one two
    touch /etc/own; python3 -c 'import os; os.setxattr("/etc/own", "security.selinux", b"system_u:object_r:own_t:s0")'`)
  const results = await applySls(
    system,
    `/etc/exports: {file.managed: [contents: new]}
/etc/own: {file.managed: [contents: new]}
/etc/httpd: file.directory
/etc/httpd/link: {file.symlink: [target: /etc/own]}
/var/www/html: {archive.extracted: [source: /srv/site.tar, enforce_toplevel: false]}
${KEY}: {ssh_auth.present: [user: bob, enc: ssh-ed25519]}`,
  )
  expect(failures(results)).toEqual([])
  const expected = {
    '/etc/exports': 'exports_t',
    '/etc/own': 'own_t',
    '/etc/httpd': 'httpd_config_t',
    '/etc/httpd/link': 'httpd_config_t',
    '/var/www/html/two': 'httpd_sys_content_t',
    '/home/bob/.ssh': 'ssh_home_t',
    '/home/bob/.ssh/authorized_keys': 'ssh_home_t',
  }
  const types = await system.sh(`stat -c %C ${Object.keys(expected).join(' ')} | cut -d: -f3`)
  expect(types.split('\n')).toEqual(Object.values(expected))
})
