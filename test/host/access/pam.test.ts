import { beforeAll, expect, test } from 'vitest'
import { until } from '../../support/fleet.ts'
import { useSystem } from '../system/system.ts'

const DENIED = 77
const PASSWORD = 'pässword of "all"'
const system = useSystem()

beforeAll(async () => {
  await system.write(
    '/etc/brine/master',
    `interface: 127.0.0.1
rest_cherrypy: {port: 8000, host: 127.0.0.1, disable_ssl: True}
eauth_recheck_seconds: 0.1
external_auth:
  pam:
    'sre%': ['@runner', '@wheel']
    'staff%': [test.ping]
publisher_acl:
  'keepers%': ['@jobs', {'@runner': [manage.up, state.event]}, {'@wheel': [key.list_all]}]
`,
  )
  await system.write('/etc/brine/master.d/secrets.conf', 'auth.ldap.bindpw: only for root\n', '600')
  await system.sh(
    `groupadd sre; groupadd keepers; read -r password
    for user in ada bob eve; do useradd -m -G sre,staff $user; echo "$user:$password" | chpasswd -c SHA256; done
    useradd -g sre blank; passwd -d blank; useradd -m -g keepers first; useradd -m -G keepers keeper; useradd -m guest
    systemd-run --unit=master /opt/node /opt/brine/dist/brine-master.js`,
    `${PASSWORD}\n`,
  )
  await until('the API', async () => (await system.run(['curl', '-f', 'http://127.0.0.1:8000/readyz'])).status === 0)
})

async function request(path: string, ...args: string[]) {
  const { stdout } = await system.run(['curl', '-s', ...args, `http://127.0.0.1:8000${path}`])
  return JSON.parse(stdout)
}

const logIn = (username: string, password = PASSWORD) =>
  request('/login', '--json', JSON.stringify({ username, password, eauth: 'pam' }))
const whoami = (token: string) => request('/v1/whoami', '-H', `x-auth-token: ${token}`)
const as = (user: string, command: string, args: string[], stdin?: string) =>
  system.run(['runuser', '-u', user, '--', '/opt/node', `/opt/brine/dist/${command}.js`, ...args], stdin)

test("the host's password signs in, with the rights of the user's groups", async () => {
  expect((await logIn('ada')).return).toMatchObject([
    { user: 'ada', eauth: 'pam', perms: ['@runner', '@wheel', 'test.ping'] },
  ])
  for (const [name, password] of [
    ['ada', 'wrong'],
    ['ada', `${PASSWORD}\0more`],
    ['blank', ''],
    ['blank', 'any'],
    ['nobody-at-all'],
    ['--help'],
  ])
    expect(await logIn(name, password), name).toEqual({ status: 401, error: 'the username or the password is wrong' })
})

test('a token follows the groups of its account, and ends when that expires, as does signing in', async () => {
  const [{ token }] = (await logIn('bob')).return
  await system.sh('gpasswd -d bob sre')
  await until('the group to be gone', async () => (await whoami(token)).perms.length === 1)
  await system.sh('chage -E 1 bob')
  await until('the token to be refused', async () => (await whoami(token)).status === 401)
  expect((await logIn('bob')).status).toBe(401)
})

test('a service that cannot decide says so', async () => {
  await system.sh(
    "cp /etc/pam.d/login /root/login; sed -i '1i auth requisite pam_debug.so auth=authinfo_unavail' /etc/pam.d/login",
  )
  const answer = await logIn('eve')
  await system.sh('cp /root/login /etc/pam.d/login')
  expect(answer).toEqual({ status: 503, error: expect.stringContaining('PAM is not available') })
})

test('guesses are limited even when PAM answers each with a fault', async () => {
  await system.write(
    '/root/half-down',
    'auth sufficient pam_unix.so\nauth required pam_debug.so auth=authinfo_unavail\naccount required pam_unix.so\n',
  )
  await system.sh('cp /etc/pam.d/login /root/login; cp /root/half-down /etc/pam.d/login')
  const statuses = new Set()
  for (let guess = 0; guess <= 10; guess++) statuses.add((await logIn('first', `guess ${guess}`)).status)
  await system.sh('cp /root/login /etc/pam.d/login')
  expect([...statuses]).toEqual([503, 429])
})

test('any account can sign in with a command, though it cannot read all of the configuration', async () => {
  const flags = ['--auth', 'pam', '--username', 'ada', '--out=json']
  expect(await as('guest', 'brine-run', [...flags, 'manage.up'], PASSWORD)).toMatchObject({ status: 0, stdout: '[]\n' })
  expect((await as('guest', 'brine-run', [...flags, 'manage.up'], 'wrong')).status).toBe(DENIED)
  expect((await as('guest', 'brine-run', ['manage.up'])).status).toBe(DENIED)
})

test('publisher_acl grants runners, keys and the history to a group, until a member leaves it', async () => {
  expect(await as('first', 'brine-run', ['manage.up', '--out=json'])).toMatchObject({ status: 0, stdout: '[]\n' })
  expect((await as('keeper', 'brine-run', ['manage.down'])).status).toBe(DENIED)
  const { stdout } = await as('keeper', 'brine-run', ['jobs.list_jobs', '--out=json'])
  expect(Object.values(JSON.parse(stdout))).toContainEqual(expect.objectContaining({ User: 'first' }))
  expect((await as('keeper', 'brine-key', ['-L'])).status).toBe(0)
  await system.sh('gpasswd -d keeper keepers')
  await until('the rights to be gone', async () => (await as('keeper', 'brine-key', ['-L'])).status === DENIED)
})
