import { execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, chownSync, readFileSync, statSync } from 'node:fs'
import { connect } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { MasterClient } from '../../../master/control/client/client.ts'
import { socketFiles } from '../../../master/control/protocol/socket-files.ts'
import { loadMasterConfig } from '../../../master/core/config.ts'
import { Fleet } from '../../../scripts/fleet/fleet.ts'
import { MASK } from '../../../shared/secrets/mask.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'
import { runScript } from '../../support/scripts.ts'

const DENIED = 77
const uidOf = (user) => Number(execFileSync('id', ['-u', user]))
const becoming = (user) => ['setpriv', `--reuid=${uidOf(user)}`, '--regid=65534', '--clear-groups']

async function sharedFleet() {
  const started = await startFleet({
    pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': 'password: marker-secret' },
    master: {
      publisher_acl: { nobody: [{ 'web*': ['test.ping', 'test.sleep', 'pillar.get'] }], 'daem*': ['test.ping'] },
    },
    minions: { web1: {}, db1: {} },
  })
  const { fleet, master } = started
  chmodSync(fleet.folder, 0o755)
  const as =
    (user, env = {}) =>
    (name, ...args) =>
      master.command(name, args, { through: becoming(user), env, cwd: '/' }).ended()
  return { ...started, as, paths: loadMasterConfig(master.folder).paths }
}

test('a user without root runs given functions on given minions, and nothing else', async () => {
  const { master, minion, as } = await sharedFleet()
  const nobody = as('nobody', { SUDO_USER: 'daemon', USER: 'root', LOGNAME: 'root' })
  expect(json(await nobody('brine', 'web*', 'test.ping', '--out=json'))).toEqual({ web1: true })
  for (const command of [
    ['brine', '*', 'test.ping'],
    ['brine', 'web1', 'cmd.run', 'id'],
    ['brine-key', '-L'],
    ['brine-run', 'pillar.explain', 'web1'],
    ['brine-run', 'manage.up'],
  ])
    expect(await nobody(...command), command.join(' ')).toMatchObject({ status: DENIED, stdout: '' })
  expect((await as('bin')('brine', 'web1', 'test.ping')).status).toBe(DENIED)
  expect(master.log).toContain('refused nobody: publisher_acl does not let nobody run cmd.run')

  await as('daemon')('brine', 'db1', 'test.ping')
  await master.brine('db1', 'test.ping')
  const users = async (listing) => Object.values(json(await listing)).map(({ User }) => User)
  expect(await users(master.run('jobs.list_jobs', '--out=json'))).toEqual(['nobody', 'daemon', 'root'])
  expect(await users(nobody('brine-run', 'jobs.list_jobs', '--out=json'))).toEqual(['nobody'])

  await minion('web1').stop()
  const absent = await nobody('brine', '-t', '1', 'web1', 'test.ping')
  expect(absent).toMatchObject({ status: 3, stderr: expect.stringContaining('absent: web1') })
})

test("a script has its user's permissions, and fails where it is left with masks", async () => {
  const grants = {
    nobody: [{ 'web*': ['test.ping', 'cmd.run'] }],
    daemon: [{ 'web*': ['cmd.run'] }, { '@runner': ['state.event'] }],
  }
  const { fleet, master } = await startFleet({
    pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': 'password: marker-secret' },
    master: { publisher_acl: grants },
    minions: { web1: {} },
  })
  chmodSync(fleet.folder, 0o755)
  // A minion masks the secrets that it has met.
  await master.brine('web1', 'pillar.items')
  const source = `
import salt.client, salt.exceptions, salt.runner, salt.utils.event, salt.wheel
local = salt.client.LocalClient()
print(list(local.cmd_batch('web*', 'test.ping')))
for refused in (
    lambda: local.cmd('web1', 'pillar.items'),
    lambda: salt.runner.RunnerClient({}).cmd('manage.up'),
    lambda: salt.wheel.WheelClient({}).cmd('key.list_all'),
    lambda: salt.utils.event.MasterEvent(),
    lambda: salt.utils.event.MasterEvent(listen=False).fire_event({}, 'forged'),
    lambda: local.cmd('web1', 'cmd.run', ['printf marker-; printf secret']),
):
    try:
        print(refused())
    except salt.exceptions.AuthorizationError as error:
        print(getattr(error, 'masked', 'refused'))`
  const { stdout, stderr } = await runScript([...becoming('nobody'), '/usr/bin/python3', '-c', source], master.folder)
  expect(stdout, stderr).toBe(`[{'web1': True}]\n${'refused\n'.repeat(5)}{'web1': '${MASK}'}\n`)

  const listener = `
import salt.client, salt.utils.event
bus = salt.utils.event.MasterEvent()
jid = salt.client.LocalClient().cmd_async('web1', 'cmd.run', ['printf marker-; printf secret'])
print(bus.get_event(tag=f'salt/job/{jid}/ret', wait=100)['return'])`
  const heard = await runScript([...becoming('daemon'), '/usr/bin/python3', '-c', listener], master.folder)
  expect(heard.stdout, heard.stderr).toBe(`${MASK}\n`)
})

test("an unmasked result is for the one who asked and the master's user, and a job is its sender's to cancel", async () => {
  const { master, as } = await sharedFleet()
  const send = async (...args) => json(await as('nobody')('brine', '--async', '--out=json', 'web1', ...args)).jid
  const jid = await send('pillar.get', 'password', 'unmask=True')
  await until('the result', async () => (await master.run('jobs.lookup_jid', jid)).stdout.includes('marker-secret'))
  expect((await as('nobody')('brine-run', 'jobs.lookup_jid', jid)).stdout).toContain('marker-secret')
  expect(await as('daemon')('brine-run', 'jobs.lookup_jid', jid)).toMatchObject({ status: DENIED, stdout: '' })

  const sleeper = await send('test.sleep', '60')
  expect((await as('daemon')('brine-run', 'jobs.cancel', sleeper)).status).toBe(DENIED)
  expect((await as('nobody')('brine-run', 'jobs.cancel', sleeper)).status).toBe(0)
  await until(
    'the end',
    async () => (await master.client.ask('job', { jid: sleeper })).deliveries[0].status === 'cancelled',
  )
})

test('a program gets real values only if its user may unmask, and otherwise masks and a failure', async () => {
  const { master, as } = await sharedFleet()
  await master.stop()
  await master.configure({ publisher_acl: { nobody: ['config.get', 'pillar.get'], daemon: ['config.get'] } }).start()
  await master.sees('web1')
  const get = ['brine', 'web1', 'config.get', 'password']
  expect(json(await as('nobody')(...get, '--out=json'))).toEqual({ web1: 'marker-secret' })
  const refused = await as('daemon')(...get, '--out=json')
  expect(refused).toMatchObject({ status: DENIED, stderr: expect.stringContaining('secrets are masked') })
  expect(json(refused)).toEqual({ web1: MASK })
  expect(await as('daemon')(...get)).toMatchObject({ status: 0, stdout: expect.stringContaining(MASK) })
})

test("each socket and token is its user's alone, and ends with the grant", async () => {
  const { master, paths, as } = await sharedFleet()
  const [own, others] = [socketFiles(paths, uidOf('nobody')), socketFiles(paths, uidOf('daemon'))]
  const [program, ...words] = becoming('nobody')
  const may = (how, path) => spawnSync(program, [...words, 'test', how, path]).status === 0
  const reach = ({ socket, token }) => [may('-w', socket), may('-r', token)]
  expect([own, others, socketFiles(paths)].map(reach)).toEqual([
    [true, true],
    [false, false],
    [false, false],
  ])
  expect(may('-r', paths.store)).toBe(false)

  const mixed = new MasterClient({ ...paths, operatorSocket: others.socket, operatorToken: own.token })
  await expect(mixed.ask('jobs', { limit: 1 })).rejects.toThrow('token is not valid')

  const before = readFileSync(own.token, 'utf8')
  await master.stop('SIGKILL')
  await master.configure({ publisher_acl: { nobody: ['test.ping'] } }).start()
  expect(readFileSync(own.token, 'utf8')).not.toBe(before)
  expect(statSync(others.token, { throwIfNoEntry: false })).toBeUndefined()
  expect((await as('daemon')('brine', '*', 'test.ping')).status).toBe(DENIED)
})

test("one user's idle connections are bounded, and keep nobody else out", async () => {
  const { master, paths, as } = await sharedFleet()
  const sockets = []
  onTestFinished(() => sockets.forEach((socket) => void socket.destroy()))
  for (let count = 0; count < 100; count++) {
    sockets.push(
      connect(socketFiles(paths, uidOf('nobody')).socket)
        .on('error', () => {})
        .resume(),
    )
    await once(sockets.at(-1), 'connect')
  }
  await until('the surplus to be dropped', () => sockets.at(-1).closed)
  expect(sockets[0].closed).toBe(false)
  expect((await as('daemon')('brine', '*', 'test.ping')).status).toBe(0)
  expect((await master.brine('*', 'test.ping')).status).toBe(0)
})

test('a master that cannot give a user a token says so, and does not start', async () => {
  const fleet = await Fleet.create(scratch(), { publisher_acl: { nobody: ['test.ping'] } })
  onTestFinished(() => fleet.destroy())
  chmodSync(fleet.folder, 0o755)
  chownSync(fleet.master.folder, uidOf('daemon'), -1)
  const { status, stderr } = await fleet.master.launch({ through: becoming('daemon'), cwd: '/' }).ended()
  expect(status).toBe(DENIED)
  expect(stderr).toContain('must run as root or have CAP_CHOWN')
})
