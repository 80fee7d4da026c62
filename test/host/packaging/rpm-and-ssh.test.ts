// One story, told on two machines without Node: each test begins where the one before it ended. `redhat` is the master
// and a minion, both from .rpm files. `debian` has nothing but sshd.
import { chmodSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest'
import { until } from '../../../scripts/fleet/processes.ts'
import { IMAGE_BUILD_LIMIT_MS, System } from '../system/system.ts'
import { buildPackages } from './build.ts'
import { blockWith } from './pages.ts'
import { passFor, ROCKY } from './rpm-system.ts'

const STEP = { timeout: 600_000 }
const built = mkdtempSync(join(tmpdir(), 'brine-packages-'))
const redhat = new System()
const debian = new System()

const TOKEN = '[0-9a-f]{8}[.][0-9a-f]{32}'

/** sudo logs every command with its arguments. This does the same for ssh. */
const LOGGING_SSH = '#!/bin/sh\necho "$*" >>/root/ssh-arguments\nexec /usr/bin/ssh "$@"\n'

/** Installs a package that damages the runtime of the minion's next release as it is unpacked. */
const SPOILER = `cat >/tmp/spoiler.spec <<END
Name: spoiler
Version: 1
Release: 1
Summary: spoiler
License: MIT
%description
%triggerin -- brine-minion > $(rpm --query --queryformat %{EVR} brine-minion)
ln -sf /bin/false /opt/brine-minion/package/libexec/brine-minion
%files
END
rpmbuild --quiet -bb -D '_rpmdir /tmp' -D '_rpmfilename spoiler.rpm' /tmp/spoiler.spec; rpm --install /tmp/spoiler.rpm`

async function startSshd(system: System, user: string, publicKey: string) {
  await system.sh(
    `install -d -o ${user} -m 700 ~${user}/.ssh; cat >~${user}/.ssh/authorized_keys
    rm /etc/ssh/ssh_host_*; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key; systemctl start ssh`,
    publicKey,
  )
}

beforeAll(async () => {
  chmodSync(built, 0o755)
  await Promise.all([
    buildPackages('--out', built, '--role', 'master', '--format', 'rpm'),
    buildPackages('--out', built, '--role', 'minion', '--format', 'deb', 'rpm'),
    buildPackages('--out', `${built}/next`, '--role', 'minion', '--format', 'rpm', '--revision', '2'),
    redhat.bootWithoutNode([built]),
    debian.bootWithoutNode([]),
  ])
  await redhat.connect(debian, '192.0.2.1/24', '192.0.2.2/24')
  await passFor(redhat, ROCKY)
  await redhat.sh('echo 192.0.2.2 web1 >>/etc/hosts')
  await redhat.write('/usr/local/bin/ssh', LOGGING_SSH, '755')
  const publicKey = await redhat.sh("ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519; cat ~/.ssh/id_ed25519.pub")
  // Shells' start-up files often print something.
  await debian.sh("useradd -m -s /bin/bash admin; echo 'echo Welcome' >~admin/.bashrc")
  await Promise.all([startSshd(redhat, 'root', publicKey), startSshd(debian, 'admin', publicKey)])
}, IMAGE_BUILD_LIMIT_MS)

afterAll(async () => {
  await Promise.all([redhat.shutDown(), debian.shutDown()])
  rmSync(built, { recursive: true })
})

beforeEach(({ onTestFailed }) => {
  onTestFailed(async () => {
    for (const system of [redhat, debian]) console.log(await system.sh('journalctl -n 30 -u "brine-*" -u ssh || true'))
  })
})

const brine = async (command: string) => JSON.parse(await redhat.sh(`${command} --out=json`))
const pidOf = (system: System, unit: string) => system.sh(`systemctl show --value -p MainPID ${unit}`)
const present = async (system: System, paths: string) => (await system.run(['bash', '-c', `ls -d ${paths}`])).stdout

async function bootstrap(...args: string[]) {
  const { status, stdout, stderr } = await redhat.run(['brine-run', '--out=json', 'manage.bootstrap', ...args])
  expect(stdout, stderr).not.toBe('')
  return { status, ...JSON.parse(stdout) }
}

test("the master's .rpm asks for its libraries, starts the master, and keeps its files private", STEP, async () => {
  const early = await redhat.run(['sh', '-c', `rpm --install --test ${built}/brine-master-*.rpm`])
  expect(early.stderr).toMatch(/libc\.so\.6\(GLIBC_.* is needed by brine-master/)
  await redhat.sh(`rpm --install /tmp/base.rpm; cd ${built}; ${blockWith('installing.md', 'dnf install')}`)
  expect(await redhat.sh('systemctl is-active brine-master; systemctl is-enabled brine-master')).toBe('active\nenabled')
  expect((await redhat.run(['systemctl', 'is-enabled', 'brine-worker'])).stdout).toBe('disabled\n')
  expect(await redhat.sh('rpm --verify brine-master; stat -c "%a %U %n" /etc/brine{,/*} /var/lib/brine{,/*}')).toBe(
    [
      '755 root /etc/brine',
      '640 root /etc/brine/master',
      '750 root /etc/brine/master.d',
      '755 root /var/lib/brine',
      '700 root /var/lib/brine/master',
    ].join('\n'),
  )
  expect(await redhat.sh('find /opt/brine-master ! -type l -perm /go=w -o ! -user root')).toBe('')
})

test('a host is left alone if its key is unknown or changed, sudo refuses, or no package suits', STEP, async () => {
  const reason = async (...args: string[]) => {
    const result = await bootstrap('admin@web1', ...args)
    expect(result).toMatchObject({ status: 1, changed: [], unchanged: [] })
    return result.failed.web1
  }
  expect(await reason()).toMatch(/Host key verification failed.*accept_new_host_keys=True/s)

  const otherKey = await redhat.sh('cut -d" " -f1,2 /etc/ssh/ssh_host_ed25519_key.pub')
  await redhat.write('/root/other hosts', `web1 ${otherKey}\n`)
  await redhat.write('/root/lax', 'web1: {host: web1, user: admin, ssh_options: [StrictHostKeyChecking=no]}\n')
  const lax = await bootstrap('roster=/root/lax', 'known_hosts=/root/other hosts', 'accept_new_host_keys=True')
  expect(lax.failed.web1).toMatch(/Host key for web1 has changed/)
  await redhat.write('/root/forgetful', 'web1: {host: web1, user: admin, ssh_options: [UserKnownHostsFile=/dev/null]}')
  const forgetful = await bootstrap('roster=/root/forgetful', 'accept_new_host_keys=True')
  expect(forgetful.failed.web1).toMatch(/any key would pass/)
  await redhat.write('/root/tunnel', 'near: {host: 127.0.0.1, ssh_options: [NoHostAuthenticationForLocalhost=yes]}')
  expect((await bootstrap('roster=/root/tunnel')).failed.near).toMatch(/Host key verification failed/)
  expect(await debian.sh('journalctl -u ssh')).not.toContain('Accepted')

  expect(await reason('accept_new_host_keys=True')).toMatch(/sudo: a password is required/)
  await debian.write('/etc/sudoers.d/admin', 'admin ALL=(root) NOPASSWD: ALL\n', '440')
  await redhat.sh(`install -D -t /srv/salt/brine ${built}/brine-minion-*.rpm`)
  expect(await reason()).toMatch(/no package of brine-minion for debian on \w+ at salt:\/\/brine\//)
  expect(await present(debian, '/opt/brine* /etc/brine')).toBe('')
})

test('a package that cannot be installed, or that has no minion in it, fails with the cause', STEP, async () => {
  async function reason(depends: string) {
    const control = `Package: hollow\nVersion: 1\nArchitecture: all\nMaintainer: T\nDescription: t\nDepends: ${depends}\n`
    await redhat.write('/root/hollow/DEBIAN/control', control)
    await redhat.sh('dpkg-deb --build /root/hollow /srv/salt/hollow.deb')
    return (await bootstrap('admin@web1', 'package=salt://hollow.deb')).failed.web1
  }
  expect(await reason('libc6 (>= 99)')).toMatch(/^installing .*Depends:? libc6 \(>= 99\)/s)
  expect(await reason('libc6')).toMatch(/^installing .*it left no \S+brine-minion$/s)
})

test('a host that hangs fails in its time, holds up no other, and leaves no ssh behind', STEP, async () => {
  await debian.sh("useradd -m -s /bin/bash stuck; echo 'sleep 600' >~stuck/.bashrc")
  await debian.sh('cp -R ~admin/.ssh ~stuck; chown -R stuck ~stuck')
  await redhat.write(
    '/root/hung',
    'login: {host: web1, user: stuck}\nnetwork: {host: web1, ssh_options: [ProxyCommand=sleep 600]}\n',
  )
  const late = 'inspecting the host did not end within 1.5 s'
  expect((await bootstrap('roster=/root/hung', 'timeout=1.5', 'batch=1')).failed).toEqual({
    login: late,
    network: late,
  })
  await until('ssh to end', async () => (await redhat.run(['pgrep', '-x', 'ssh|sleep'])).status === 1)
})

test('a host that has only sshd becomes a minion with one command, and the token shows nowhere', STEP, async () => {
  await redhat.sh(`ln -s ${built} packages; ${blockWith('installing.md', '/srv/salt/brine packages/')}`)
  const { status, stdout, stderr } = await redhat.run(['brine-run', '-l', 'debug', 'manage.bootstrap', 'admin@web1'])
  expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: expect.stringMatching(/^changed:\n +- web1$/m) })
  expect(await brine('brine web1 cmd.run whoami')).toEqual({ web1: 'root' })
  expect(await debian.sh('dpkg-query --show brine-minion; systemctl is-enabled brine-minion')).toMatch(/-1\nenabled$/)
  expect(await present(debian, '/var/tmp/tmp.*')).toBe('')

  const logs = [await redhat.read('/root/ssh-arguments'), await debian.sh('journalctl --all -t sudo')]
  for (const log of logs) expect(log).toContain('--master-finger')
  expect(logs.join() + stdout + stderr).not.toMatch(new RegExp(TOKEN))
  for (const system of [redhat, debian]) {
    const search = `journalctl --all >/tmp/journal; grep -rlE '${TOKEN}' /tmp/journal /{etc,var/lib,var/cache}/brine`
    expect(await system.run(['bash', '-c', search])).toMatchObject({ status: 1, stdout: '' })
  }
  expect(await brine('brine-key --list-tokens')).toEqual({})
})

test('a roster gives each host its own package and its own result, and its values stay text', STEP, async () => {
  const id = "-db 1'; $(touch pwned) `touch pwned`"
  await redhat.write(
    '/root/roster',
    `${JSON.stringify(id)}: {host: 127.0.0.1}
web1: {host: web1, user: admin, sudo: True, tty: True}
alias: {host: 192.0.2.2, user: admin}
{% for port in [1, 2] %}
closed{{ port }}: {host: 127.0.0.1, port: {{ port }}}
{% endfor %}
option: {host: '-oProxyCommand=touch pwned'}
`,
  )
  const before = await pidOf(debian, 'brine-minion')
  expect(await bootstrap('roster=/root/roster', 'accept_new_host_keys=True')).toEqual({
    status: 1,
    changed: [id],
    unchanged: ['web1'],
    failed: {
      alias: 'the host is already the minion web1',
      closed1: expect.stringContaining('port 1: Connection refused'),
      closed2: expect.stringContaining('port 2: Connection refused'),
      option: expect.stringContaining('must be a host name or address'),
    },
  })
  expect(await pidOf(debian, 'brine-minion')).toBe(before)
  expect(await present(redhat, '/pwned /root/pwned')).toBe('')
  expect(await brine("brine '*db*' pkg.version brine-minion")).toEqual({ [id]: expect.stringMatching(/-1$/) })
})

test('a second run starts a minion that has stopped, and gives no id to another key', STEP, async () => {
  const keys = await brine('brine-key -F')
  await debian.sh('systemctl disable --now brine-minion')
  expect(await bootstrap('hosts=web1', 'ssh_user=admin')).toMatchObject({ status: 0, changed: ['web1'] })
  await redhat.write('/root/usurper', 'web1: 127.0.0.1\n')
  expect((await bootstrap('roster=/root/usurper')).failed.web1).toMatch(/^this id has another key/)
  expect(await brine('brine-key -F')).toEqual(keys)
  expect(await brine('brine-key --list-tokens')).toEqual({})
})

test('an upgrade to a release that cannot start fails on every run, and the old one goes on', STEP, async () => {
  const running = `readlink /opt/brine-minion/current; systemctl show --value -p MainPID brine-minion`
  const before = await redhat.sh(running)
  await redhat.write('/srv/salt/brine/upgrade.sls', blockWith('installing.md', 'upgrade.sls'))
  await redhat.sh(`cp ${built}/next/*.rpm /srv/salt/brine/brine-minion.rpm; ${SPOILER}`)

  for (const _ of [1, 2]) {
    const { status, stdout } = await redhat.run(['brine', '-t', '120', '*db*', 'state.apply', 'brine.upgrade'])
    expect({ status, stdout }).toEqual({ status: 1, stdout: expect.stringContaining('the old one is still in use') })
  }
  expect(await redhat.sh(running)).toBe(before)
  await redhat.sh(`rpm --erase spoiler; rpm --upgrade --oldpackage ${built}/brine-minion-*.rpm`)
})

test('a minion upgrades its own .rpm through a state, which goes on and reports', STEP, async () => {
  const before = await pidOf(redhat, 'brine-minion')
  const oldRelease = await redhat.sh('readlink -f /opt/brine-minion/current')
  const afterwards = '/etc/after-upgrade: {file.managed: [{source: salt://brine/upgrade.sls}]}\n'
  await redhat.write('/srv/salt/brine/upgrade.sls', blockWith('installing.md', 'upgrade.sls') + afterwards)
  await redhat.sh(`cp ${built}/next/*.rpm /srv/salt/brine/brine-minion.rpm`)

  const [states] = Object.values(await brine("brine -t 120 '*db*' state.apply brine.upgrade"))
  expect(Object.values(states)).toMatchObject([
    {
      result: true,
      changes: { 'brine-minion': { old: expect.stringMatching(/-1$/), new: expect.stringMatching(/-2$/) } },
    },
    { result: true, name: 'the new release starts' },
    { result: true, name: '/etc/after-upgrade' },
  ])
  const pid = await pidOf(redhat, 'brine-minion')
  expect(pid).not.toBe(before)
  expect(await redhat.sh(`readlink /proc/${pid}/exe`)).not.toContain(oldRelease)
  expect(await present(redhat, oldRelease), 'the job was running from it').toBe(`${oldRelease}\n`)
  expect(await redhat.sh('rpm --verify brine-minion')).toBe('')
  expect(Object.values(await brine("brine -t 60 '*db*' cmd.run 'echo after'"))).toEqual(['after'])
})

test("installing over the master keeps its keys and history, and its configuration's group", STEP, async () => {
  await redhat.sh('echo "log_level: info" >>/etc/brine/master; chgrp adm /etc/brine/master{,.d}')
  const known = 'brine-key -F; cat /etc/brine/master; stat -c %G /etc/brine/master{,.d}; brine-run jobs.list_jobs'
  const before = { known: await redhat.sh(known), pid: await pidOf(redhat, 'brine-master') }
  await redhat.sh(`rpm --reinstall ${built}/brine-master-*.rpm`)
  expect(await pidOf(redhat, 'brine-master')).not.toBe(before.pid)
  expect(await redhat.sh(known)).toBe(before.known)
  expect(await redhat.sh('ls /opt/brine-master/releases | wc -l')).toBe('1')
})

test('erasing the packages stops the services, and keeps the keys and the configuration', STEP, async () => {
  await redhat.sh('brine-minion --salt-aliases add; rpm --erase brine-master brine-minion')
  expect(await present(redhat, '/opt/brine* /usr/bin/{brine,salt}* /etc/systemd/system/*/brine*')).toBe('')
  expect((await redhat.run(['pgrep', 'brine'])).stdout).toBe('')
  await redhat.sh('grep -q "^log_level: info" /etc/brine/master; ls /var/lib/brine/master/* /etc/brine/pki/minion/*')

  await redhat.sh(`rpm --install ${built}/brine-{master,minion}-*.rpm`)
  expect(Object.values(await brine("brine -t 60 '*db*' test.ping"))).toEqual([true])
})
