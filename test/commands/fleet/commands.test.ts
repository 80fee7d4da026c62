import { once } from 'node:events'
import { readFileSync, truncateSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { Fleet } from '../../../scripts/fleet/fleet.ts'
import { Command, type Ended } from '../../../scripts/fleet/processes.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

function expectRefusal({ status, stdout, stderr }: Ended, exit: number, cause: RegExp) {
  expect(stdout + stderr).toMatch(cause)
  expect(stdout + stderr).not.toMatch(/^\s+at .*:\d+:\d+/m)
  expect(status).toBe(exit)
}

async function idleFleet() {
  const fleet = await Fleet.create(scratch())
  onTestFinished(() => fleet.destroy())
  return fleet
}

test('results are printed in each format, and arguments keep their types', async () => {
  const { master } = await startFleet({ minions: { web1: {}, web2: {} } })
  const printed = async (...args: string[]) => (await master.brine(...args)).stdout
  expect(await printed('web1', 'test.ping')).toBe('web1:\n    True\n')
  expect(await printed('*', 'test.ping', '--out=txt', '--static')).toBe('web1: True\nweb2: True\n')
  expect(await printed('*', 'test.ping', '--out=yaml', '--static')).toBe('web1: true\nweb2: true\n')
  expect(await printed('web1', 'cmd.run', 'echo a | tr a b', '--out=txt')).toBe('web1: b\n')
  expect(await printed('web1', 'state.single', 'test.nop', 'x')).toMatch(/Summary for web1[\s\S]*Succeeded: 1/)
  expect(await printed('web1', 'test.arg', '1.0', '{443: a, 80: b}', 'n=0644', '--out=json', '--out-indent=-1')).toBe(
    '{"web1": {"args": [1.0, {"443": "a", "80": "b"}], "kwargs": {"n": 644}}}\n',
  )
})

test('a job sent with --async is found by its id', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {}, web2: {} } })
  await minion('web2').stop()
  const sent = await master.brine('*', 'cmd.run', 'echo hello', '--async', '--ttl=600')
  const [, jid] = /^Executed command with job ID: (\d{20})\n$/.exec(sent.stdout) ?? []
  await until('the result', async () => json(await master.run('jobs.lookup_jid', jid, '--out=json')).web1 === 'hello')

  expect(json(await master.run('jobs.list_job', jid, '--out=json'))).toMatchObject({
    Function: 'cmd.run',
    Arguments: ['echo hello'],
    Status: { web1: 'succeeded', web2: 'queued' },
    Result: { web1: { return: 'hello', retcode: 0, success: true } },
  })
  expect(Object.keys(json(await master.run('jobs.list_jobs', 'search_function=cmd.*', '--out=json')))).toEqual([jid])
  expect(json(await master.run('jobs.list_jobs', 'search_function=state.*', '--out=json'))).toEqual({})
  expect(json(await master.run('manage.status', '--out=json'))).toEqual({ up: ['web1'], down: ['web2'] })
})

test('bad input to a running fleet gets its cause, and no stack', async () => {
  const { master } = await startFleet({
    states: { 'jinja.sls': 'a: test.nop\n{% if %}\n', 'yaml.sls': 'a: test.nop\nb: [1\nc: }\n' },
    minions: { web1: {} },
  })
  expectRefusal(await master.brine('web1', 'test.pnig'), 1, /'test.pnig' is not available. Did you mean 'test.ping'\?/)
  expectRefusal(await master.brine('web1', 'test.echo'), 1, /argument 'text' of test.echo is required/)
  expectRefusal(await master.brine('db*', 'test.ping'), 2, /No minions matched/)
  expectRefusal(await master.brine('-L', 'web1,gone', 'test.ping'), 3, /No minion 'gone'/)
  expectRefusal(await master.brine('-C', 'web1 and', 'test.ping'), 1, /^brine: /)
  expectRefusal(await master.brine('web1', 'state.apply', 'jinja'), 1, /jinja\.sls:2: /)
  expectRefusal(await master.brine('web1', 'state.apply', 'yaml'), 1, /yaml\.sls:[23]: /)
  expectRefusal(await master.run('jobs.lookup_jid', '20200101000000000000'), 1, /there is no job/)
  expectRefusal(await master.run('jobs.lookup_id'), 1, /Did you mean 'jobs.lookup_jid'\?/)
  expectRefusal(await master.command('brine-master', []).ended(), 1, /a running brine-master is using/)
})

test('without a master, each command says so', async () => {
  const fleet = await idleFleet()
  expectRefusal(await fleet.master.brine('*', 'test.ping'), 69, /the master is not running/)
  expectRefusal(await fleet.master.run('manage.status'), 69, /the master is not running/)
  expectRefusal(await fleet.master.key('-L'), 69, /the master is not running/)
  expectRefusal(await fleet.addMinion('web1').call('test.ping'), 69, /cannot be reached/)
})

test('a mistyped flag or a bad option stops a command at once', async () => {
  const fleet = await idleFleet()
  const start = (settings: object) =>
    fleet
      .addMaster('other', fleet.port, { ...settings })
      .launch()
      .ended()
  expectRefusal(await fleet.master.brine('*', 'test.ping', '--asnyc'), 64, /Did you mean --async\?/)
  expectRefusal(await fleet.master.brine('*', 'test.ping', '-t', 'soon'), 64, /number of seconds/)
  expectRefusal(await start({ ret_port: 'high' }), 1, /option 'ret_port' must be a port number/)
  expectRefusal(await start({ fileserver_backend: ['svnfs'] }), 1, /option 'fileserver_backend'/)
  expectRefusal(await start({ master_tops: { ext_node: 'x' } }), 1, /option 'master_tops': 'ext_node'/)
  expectRefusal(await fleet.addMinion('web1', { master: null }).launch().ended(), 1, /option 'master' is not set/)
})

test('a port that is in use is named', async () => {
  const fleet = await idleFleet()
  const squatter = createServer().listen(fleet.port, '127.0.0.1')
  onTestFinished(() => void squatter.close())
  await once(squatter, 'listening')
  expectRefusal(await fleet.master.launch().ended(), 1, new RegExp(`127.0.0.1:${fleet.port}: the port is in use`))
})

test('brine-call --local needs no master, and can pass its return code on', async () => {
  const folder = scratch({
    minion: 'id: solo',
    'states/bad.sls': '{{ pillar.name }}: test.fail_without_changes',
    'pillar/top.sls': "base: {'*': [p]}",
    'pillar/p.sls': 'name: doomed',
  })
  const roots = ['--file-root', 'states', '--pillar-root', 'pillar']
  writeFiles(folder, { 'minion.d/root.conf': `root_dir: ${folder}` })
  const call = (...args: string[]) =>
    new Command('brine-call', ['-c', folder, '--local', ...roots, ...args], { cwd: folder }).ended()

  expectRefusal(await call('state.apply', 'bad'), 1, /ID: doomed/)
  expect((await call('--retcode-passthrough', 'state.apply', 'bad')).status).toBe(2)
  expect((await call('--retcode-passthrough', 'cmd.run', 'exit 7')).status).toBe(7)
  expect(json(await call('grains.get', 'id', '--out=json'))).toEqual({ local: 'solo' })
})

test('daemons stop cleanly on SIGTERM, also with a very long root_dir', async () => {
  const { master, minion } = await startFleet({
    master: { root_dir: join(scratch(), 'x'.repeat(120)) },
    minions: { web1: {} },
  })
  expect((await master.brine('web1', 'cmd.run', 'true ')).stdout).toMatch(/web1/)
  expect(await minion('web1').daemon?.kill('SIGTERM')).toBe(0)
  expect(await master.daemon?.kill('SIGTERM')).toBe(0)
})

test('-d returns once the daemon is up', async () => {
  const fleet = await idleFleet()
  const pidFile = join(fleet.master.folder, 'master.pid')
  expect((await fleet.master.command('brine-master', ['-d', '--pid-file', pidFile]).ended()).status).toBe(0)
  const pid = Number(readFileSync(pidFile, 'utf8'))
  onTestFinished(() => void process.kill(pid, 'SIGKILL'))
  expect(json(await fleet.master.run('manage.status', '--out=json'))).toEqual({ up: [], down: [] })
  expectRefusal(await fleet.master.command('brine-master', ['-d']).ended(), 1, /a running brine-master/)
})

test('brine-cp copies files byte for byte, and refuses what is too large', async () => {
  const binary = Buffer.from(Array.from({ length: 100_000 }, (_, index) => index % 256))
  const [here, there] = [scratch({ 'a.bin': binary, 'b.txt': 'b\r\n', huge: '' }), scratch()]
  truncateSync(join(here, 'huge'), 257 * 2 ** 20)
  const { master } = await startFleet({ minions: { web1: {} } })
  const copy = (...paths: string[]) => master.command('brine-cp', ['web1', ...paths], { cwd: here }).ended()

  expect((await copy('a.bin', 'b.txt', there)).status).toBe(0)
  expect(readFileSync(join(there, 'a.bin')).equals(binary)).toBe(true)
  expect(readFileSync(join(there, 'b.txt'), 'utf8')).toBe('b\r\n')
  expectRefusal(await copy('huge', there), 1, /use cp.get_file/)
  expectRefusal(await copy('missing', there), 1, /missing is not a file/)
  expectRefusal(await copy('a.bin', 'b.txt', join(there, 'nowhere')), 1, /there is no folder/)
})
