import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { MASK } from '../../../shared/secrets/mask.ts'
import { addKey, Client, shareApiFleet } from '../../support/api.ts'
import { dnOf, passwordOf, shareDirectory } from '../../support/directory.ts'
import { json, until } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

const DENIED = 77
const directory = await shareDirectory()
const users = { ada: ['test.echo'] }
const ldap = {
  'sre%': [{ 'web*': ['test.*'] }, '@jobs', { '@runner': ['manage.up', 'salt.execute'] }],
  'staff%': ['test.ping'],
  'keepers%': [{ '@wheel': [{ 'key.accept': { kwargs: { match: 'app.*' } } }] }],
  'admins%': ['.*', '@runner', '@wheel'],
}
const api = shareApiFleet(users, {
  minions: { web1: {} },
  pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': 'password: marker-secret' },
  master: { ...directory.settings, external_auth: { brine: users, ldap }, eauth_recheck_seconds: 0.2 },
})

const logIn = (username: string, password = passwordOf(username)) =>
  api.anyone.post('/login', { username, password, eauth: 'ldap' })
const clientOf = async (name: string) => new Client(api.anyone.url, (await logIn(name)).body.return[0].token)
const echo = { client: 'local', tgt: 'web1', fun: 'test.echo', arg: ['hello'] }

beforeAll(async () => {
  await directory.addUser('ada', ['sre', 'unheard-of'])
  await directory.addUser('root', ['admins'])
  await directory.addUser('keeper', ['keepers'])
})

describe('the API', () => {
  test("a member of a group has the group's rights, and their jobs are recorded under the back end", async () => {
    expect((await logIn('Ada', passwordOf('ada'))).body.return).toMatchObject([
      { user: 'ada', eauth: 'ldap', perms: ldap['sre%'] },
    ])
    const ada = await clientOf('ada')
    expect((await ada.get('/v1/whoami')).body).toMatchObject({ user: 'ada', eauth: 'ldap', groups: ['sre'] })
    const { jid } = await ada.run({ ...echo, client: 'local_async' })
    expect((await api.master.client.ask('job', { jid })).job.user).toBe('ldap:ada')
    expect((await ada.post('/', { ...echo, fun: 'cmd.run' })).status).toBe(401)
    const signed = { ...echo, username: 'ada', password: passwordOf('ada'), eauth: 'ldap' }
    expect((await api.anyone.post('/run', signed)).body.return).toEqual([{ web1: 'hello' }])
  })

  test('a user of the same name in another back end has neither their rights nor their jobs', async () => {
    const ada = await clientOf('ada')
    const { jid } = await ada.run({ ...echo, client: 'local_async' })
    expect((await ada.get(`/v1/jobs/${jid}`)).status).toBe(200)
    expect((await api.users.ada.get(`/v1/jobs/${jid}`)).status).toBe(404)
    expect((await api.users.ada.post('/', { ...echo, fun: 'test.ping' })).status).toBe(401)
    expect((await api.anyone.post('/login', { username: 'ada', password: passwordOf('ada') })).status).toBe(401)
  })

  test('an empty or huge password, and a name that only the directory would take for a real one, never reach it', async () => {
    await directory.addUser('untouched', ['sre'])
    const password = passwordOf('untouched')
    for (const [name, given] of [
      ['untouched', ''],
      ['untouched', 'x'.repeat(300_000)],
      [' untouched', password],
      ['untouch\u00aded', password],
      ['\uff55ntouched', password],
    ])
      expect((await logIn(name, given)).status).toBe(401)
    await directory.addUser('outsider')
    expect((await logIn('outsider')).body.error).toBe('external_auth grants outsider nothing')
    await until('slapd to log that', () => directory.log().includes(`BIND dn="${dnOf('outsider')}"`))
    expect(directory.log()).not.toMatch(/(BIND dn|filter)=.*ntouch/)
  })

  test('leaving a group takes its rights from a token and ends its streams, and deletion ends the login', async () => {
    await directory.addUser('leaver', ['sre', 'staff'])
    const leaver = await clientOf('leaver')
    const events = await leaver.listen('/events')
    expect(await leaver.run(echo)).toEqual({ web1: 'hello' })
    await directory.leaveGroup('leaver', 'sre')
    await events.ended
    expect(events.frames().at(-1).data).toEqual({ status: 401, error: 'ldap:leaver is no longer in the group sre' })
    expect((await leaver.post('/', echo)).status).toBe(401)
    expect(await leaver.run({ ...echo, fun: 'test.ping', arg: [] })).toEqual({ web1: true })

    await directory.remove(dnOf('leaver'))
    await until('the token to be refused', async () => (await leaver.get('/v1/whoami')).status === 401)
    expect(json(await api.master.run('api.list_tokens', 'ldap:leaver', '--out=json'))).toEqual({})
  })

  test('a directory that is down refuses its users and says so, holds up nobody else, and costs no login', async () => {
    const ada = await clientOf('ada')
    await directory.stop()
    try {
      const down = { status: 503, error: expect.stringContaining('the LDAP directory is not available') }
      expect((await logIn('ada')).body).toEqual(down)
      await until('the token to be refused', async () => (await ada.get('/v1/whoami')).status === 503)
      await api.master.daemon.logs(/the LDAP directory cannot be asked: .*ECONNREFUSED/)
      expect(await api.users.ada.run(echo)).toEqual({ web1: 'hello' })
    } finally {
      await directory.start()
    }
    expect((await ada.get('/v1/whoami')).status).toBe(200)
  })
})

describe('the commands', () => {
  const run = (command: string, args: string[], launch = {}) =>
    api.master.command(command, args, { env: { HOME: api.fleet.folder }, ...launch }).ended()
  const as = (name: string, command: string, ...args: string[]) =>
    run(command, ['--eauth', 'ldap', '--username', name, ...args], { stdin: `${passwordOf(name)}\r\n` })

  test("brine -a has the user's rights and no more, and leaves no token behind", async () => {
    await directory.addUser('once', ['sre'])
    const flags = ['-a', 'ldap', '--username', 'once', '--password']
    expect(json(await run('brine', [...flags, passwordOf('once'), 'web1', 'test.ping', '--out=json']))).toEqual({
      web1: true,
    })
    expect((await api.master.client.ask('jobs', { limit: 1 }))[0].user).toBe('ldap:once')
    expect(await as('once', 'brine', 'web1', 'cmd.run', 'id')).toMatchObject({ status: DENIED, stdout: '' })
    expect(await run('brine', [...flags, 'wrong', 'web1', 'test.ping'])).toMatchObject({
      status: DENIED,
      stderr: 'brine: the username or the password is wrong\n',
    })
    expect(json(await api.master.run('api.list_tokens', 'ldap:once', '--out=json'))).toEqual({})
  })

  test('at a terminal it asks for both, and does not show the password', async () => {
    const typist = `
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
answers, seen = [(b'username: ', b'ada\\r'), (b'password: ', b'${passwordOf('ada')}\\r')], b''
try:
    while True:
        seen += os.read(terminal, 4096) or sys.exit()
        if answers and answers[0][0] in seen:
            os.write(terminal, answers.pop(0)[1])
except OSError:
    print(seen.decode())`
    const { stdout } = await run('brine', ['-a', 'ldap', 'web1', 'test.echo', 'hello'], {
      through: ['python3', '-c', typist],
    })
    expect(stdout).toMatch(/username: .*ada.*password: .*hello/s)
    expect(stdout).not.toContain(passwordOf('ada'))
  })

  test('-T keeps a login for later commands, until it is revoked', async () => {
    await directory.addUser('keen', ['staff'])
    const env = { HOME: scratch() }
    const stdin = `keen\n${passwordOf('keen')}`
    expect((await run('brine', ['-a', 'ldap', '-T', 'web1', 'test.ping'], { env, stdin })).status).toBe(0)
    const file = join(env.HOME, '.brine_token')
    expect(statSync(file).mode & 0o777).toBe(0o600)
    expect(readFileSync(file, 'utf8')).not.toContain(passwordOf('keen'))
    expect((await run('brine', ['web1', 'test.ping'], { env })).status).toBe(0)
    expect((await api.master.client.ask('jobs', { limit: 1 }))[0].user).toBe('ldap:keen')

    const [id] = Object.keys(json(await api.master.run('api.list_tokens', 'ldap:keen', '--out=json')))
    await api.master.run('api.revoke_token', id)
    expect(await run('brine', ['web1', 'test.ping'], { env })).toMatchObject({
      status: DENIED,
      stderr: expect.stringContaining(file),
    })
  })

  test('a command that is listening hides its password, and is cut off when its user leaves the group', async () => {
    await directory.addUser('follower', ['sre', 'staff'])
    const args = ['-a', 'ldap', '--username', 'follower', '-l', 'info', 'state.event']
    const command = api.master.command('brine-run', [...args, '--password', passwordOf('follower')])
    await command.logs(/listening for events/)
    expect(readFileSync(`/proc/${command.child.pid}/cmdline`, 'utf8')).not.toContain(passwordOf('follower'))
    await directory.leaveGroup('follower', 'sre')
    expect(await command.ended()).toMatchObject({
      status: DENIED,
      stderr: expect.stringContaining('no longer in the group sre'),
    })
  })

  test('brine-run runs what is granted, and the jobs runners show only what the user could have run', async () => {
    expect(json(await as('ada', 'brine-run', 'manage.up', '--out=json'))).toEqual(['web1'])
    await api.master.brine('web1', 'grains.get', 'os')
    const listed = Object.values(json(await as('ada', 'brine-run', 'jobs.list_jobs', '--out=json')))
    expect(listed).toContainEqual(expect.objectContaining({ Function: 'runner.manage.up', User: 'ldap:ada' }))
    expect(listed).not.toContainEqual(expect.objectContaining({ Function: 'grains.get' }))
    for (const [name, ...args] of [
      ['ada', 'manage.down'],
      ['ada', 'manage.up', 'tgt=password:m*', 'tgt_type=pillar'],
      ['ada', 'jobs.list_jobs', '--async'],
      ['root', 'api.add_user', 'mine'],
    ])
      expect((await as(name, 'brine-run', ...args)).status, args.join(' ')).toBe(DENIED)
  })

  test("a program gets a runner's secrets only for a user who may unmask", async () => {
    const args = ['salt.execute', 'web1', 'pillar.get', 'arg=[password]', '--out=json']
    expect(json(await as('root', 'brine-run', ...args))).toEqual({ web1: 'marker-secret' })
    const { status, stdout } = await as('ada', 'brine-run', ...args)
    expect([status, JSON.parse(stdout)]).toEqual([DENIED, { web1: MASK }])
  })

  test('brine-key acts on the keys that are granted', async () => {
    for (const id of ['app1', 'db1']) await addKey(api.master, id, 'pending')
    expect((await as('keeper', 'brine-key', '-A', '-y')).stdout).toBe('Key for minion app1 accepted.\n')
    for (const [name, ...args] of [
      ['keeper', '-d', 'app1', '-y'],
      ['ada', '-L'],
      ['root', '--join'],
    ])
      expect((await as(name, 'brine-key', ...args)).status, args.join(' ')).toBe(DENIED)
    expect(json(await as('root', 'brine-key', '--out=json'))).toMatchObject({
      minions: ['app1', 'web1'],
      minions_pre: ['db1'],
    })
  })
})

test('no password is in the log', () => {
  expect(api.master.log).not.toContain(passwordOf(''))
})
