import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { chmodSync, readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { totalmem } from 'node:os'
import { join } from 'node:path'
import { afterEach, expect, onTestFinished, test, vi } from 'vitest'
import { which } from '../../../../modules/process/which.ts'
import { localMinion } from '../../../support/local.ts'
import { scratch } from '../../../support/scratch.ts'
import { echoServer } from '../core/web-server.ts'

const ask = async (fun, positional = [], named = {}) => (await localMinion().run(fun, positional, named)).plain

afterEach(() => vi.unstubAllEnvs())

/** Puts a script in the place of a program, and makes sure that it is the one that will run. */
function mockProgram(name, script) {
  const path = join(scratch({ [name]: `#!/bin/sh\n${script}\n` }), name)
  chmodSync(path, 0o755)
  vi.stubEnv('PATH', `${join(path, '..')}:${process.env.PATH}`)
  expect(which(name)).toBe(path)
}

test.each([
  ['system.reboot', [], 'shutdown', '-r now'],
  ['system.reboot', [5], 'shutdown', '-r 5'],
  ['system.shutdown', ['23:00'], 'shutdown', '-h 23:00'],
  ['system.halt', [], 'halt', ''],
  ['system.poweroff', [], 'poweroff', ''],
  ['system.init', [3], 'init', '3'],
  ['network.ping', ['db1', 2], 'ping', '-W 2 -c 4 db1'],
])('%s %j runs %s', async (fun, args, program, expected) => {
  mockProgram(program, 'echo "mock:$*"')
  expect(await ask(fun, args)).toBe(`mock:${expected}`)
})

test('an argument cannot pose as an option, and a failure is reported', async () => {
  mockProgram('shutdown', 'echo denied >&2; exit 1')
  expect(await ask('system.reboot', ['-c'])).toContain('does not start with a dash')
  expect(await ask('system.reboot')).toBe('ERROR: shutdown failed with status 1: denied')
})

test('disk.usage reads names with spaces, though df fails on another mount', async () => {
  mockProgram(
    'df',
    `printf 'Filesystem 1024-blocks Used Available Capacity Mounted on\\n//a/b c  100 40 60  40%% /mnt/my disk\\n'; exit 1`,
  )
  expect(await ask('disk.usage')).toEqual({
    '/mnt/my disk': { filesystem: '//a/b c', '1K-blocks': '100', used: '40', available: '60', capacity: '40%' },
  })
  expect(await ask('disk.percent', ['/mnt/my disk'])).toBe('40%')
})

test('disk.blkid reads tags', async () => {
  mockProgram('blkid', `echo '/dev/sda1: LABEL="my disk" TYPE="ext4"'`)
  expect(await ask('disk.blkid')).toEqual({ '/dev/sda1': { LABEL: 'my disk', TYPE: 'ext4' } })
})

test('network.interfaces has the shape that Salt gives it', async () => {
  const addr_info = [
    { family: 'inet', local: '10.1.0.5', prefixlen: 24, broadcast: '10.1.0.255', label: 'd0' },
    { family: 'inet', local: '10.1.0.6', prefixlen: 24, secondary: true, label: 'd0:1' },
    { family: 'inet6', local: 'fe80::1', prefixlen: 64, scope: 'link' },
  ]
  mockProgram(
    'ip',
    `echo '${JSON.stringify([{ ifname: 'd0', flags: ['UP'], address: '02:00:00:00:00:01', addr_info }])}'`,
  )
  expect(await ask('network.interfaces')).toEqual({
    d0: {
      up: true,
      hwaddr: '02:00:00:00:00:01',
      inet: [{ address: '10.1.0.5', netmask: '255.255.255.0', broadcast: '10.1.0.255', label: 'd0' }],
      secondary: [{ type: 'inet', address: '10.1.0.6', netmask: '255.255.255.0', broadcast: null, label: 'd0:1' }],
      inet6: [{ address: 'fe80::1', prefixlen: '64', scope: 'link' }],
    },
  })
  expect(await ask('network.interface_ip', ['d0'])).toBe('10.1.0.5')
  expect(await ask('network.hw_addr', ['d9'])).toContain('not in available interfaces: "d0"')
})

test('loopback addresses are listed only when asked for', async () => {
  expect(await ask('network.ip_addrs', ['l?'], { include_loopback: true, cidr: '127.0.0.0/30' })).toEqual(['127.0.0.1'])
  expect(await ask('network.ip_addrs')).not.toContain('127.0.0.1')
})

test('network.connect tells an open port from a closed one', async () => {
  const { port, close } = await echoServer(200)
  expect((await ask('network.connect', ['127.0.0.1', port])).result).toBe(true)
  await close()
  expect((await ask('network.connect', ['127.0.0.1', port])).result).toBe(false)
})

test('network.netstat names the program behind a socket', async () => {
  const { port } = await echoServer(200)
  expect(await ask('network.netstat')).toContainEqual(
    expect.objectContaining({
      proto: 'tcp',
      'local-address': `127.0.0.1:${port}`,
      'remote-address': '0.0.0.0:*',
      state: 'LISTEN',
      program: expect.stringMatching(`^${process.pid}/`),
    }),
  )
})

test('network.active_tcp lists established connections', async () => {
  const { port } = await echoServer(200)
  const socket = connect(port, '127.0.0.1')
  onTestFinished(() => socket.destroy())
  await once(socket, 'connect')
  const ends = { local_addr: '127.0.0.1', local_port: socket.localPort, remote_addr: '127.0.0.1', remote_port: port }
  expect(Object.values(await ask('network.active_tcp'))).toContainEqual(ends)
})

test('a process can be found, described and signalled', async () => {
  const marker = randomUUID()
  const child = spawn('sh', ['-c', 'echo; read line', marker])
  onTestFinished(() => child.stdin.end())
  await once(child.stdout, 'data')
  expect(await ask('ps.pgrep', [marker], { full: true })).toEqual([child.pid])
  expect(await ask('ps.pgrep', [marker])).toBeNull()
  expect(await ask('status.pid', [marker])).toBe(String(child.pid))
  expect(await ask('ps.proc_info', [child.pid, ['name', 'ppid']])).toEqual({ name: 'sh', ppid: process.pid })
  expect(await ask('ps.pkill', [marker], { full: true, signal: 0 })).toEqual({ killed: [child.pid] })
  expect(await ask('ps.kill_pid', [0, 0])).toContain('a process id above 0')
  const ended = once(child, 'exit')
  expect(await ask('ps.kill_pid', [child.pid, 'hup'])).toBe(true)
  expect(await ended).toEqual([null, 'SIGHUP'])
})

test('status and ps report what the kernel counts', async () => {
  const status = await ask('status.all_status')
  expect(status.meminfo.MemTotal).toEqual({ value: String(totalmem() / 1024), unit: 'kB' })
  expect(status.netdev.lo).toMatchObject({ iface: 'lo', rx_bytes: expect.any(Number) })
  expect(status.uptime.since_t).toBe(await ask('ps.boot_time'))
  expect(status.diskusage['/'].total).toBe((await ask('ps.disk_usage', ['/'])).total)
  expect((await ask('ps.virtual_memory')).total).toBe(totalmem())
  expect(await ask('ps.cpu_percent', [0, true])).toHaveLength(await ask('status.nproc'))
  expect(await ask('ps.top', [1, 0])).toMatchObject([{ pid: expect.any(Number), mem: { rss: expect.any(Number) } }])
})

test('the clock can be read at an offset', async () => {
  vi.setSystemTime(new Date('2030-01-15T23:00:00Z'))
  onTestFinished(() => vi.useRealTimers())
  expect(await ask('system.get_system_date_time', ['+0530'])).toBe('2030-01-16 04:30:00')
  expect(await ask('system.get_system_time', [-830])).toBe('02:30:00 PM')
})

test("minion.restart has systemd restart the package's service, and no other", async () => {
  const calls = join(scratch(), 'calls')
  const context = await localMinion().context()
  mockProgram('systemctl', `echo "$*" >> ${calls}`)
  await expect(async () => context.call('minion.restart')).rejects.toThrow('nothing would start it again')
  context.opts.set('config_dir', '/etc/brine')
  expect((await context.call('minion.restart')).get('retcode')).toBe(0)
  expect(readFileSync(calls, 'utf8')).toBe('is-enabled --quiet brine-minion.service\nrestart brine-minion.service\n')
})
