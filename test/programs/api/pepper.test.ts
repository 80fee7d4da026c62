import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { beforeAll, expect, test } from 'vitest'
import { addKey, EVERYTHING, PASSWORD, shareApiFleet } from '../../support/api.ts'
import { passwordOf, shareDirectory } from '../../support/directory.ts'

const PEPPER = 'salt-pepper==0.7.6'

const run = promisify(execFile)
const directory = await shareDirectory()
const users = { ada: EVERYTHING, pinger: [{ web1: ['test.ping'] }, '@jobs'] }
const api = shareApiFleet(users, {
  master: { ...directory.settings, external_auth: { brine: users, ldap: { 'sre%': [{ web1: ['test.ping'] }] } } },
  minions: { web1: {}, web2: {} },
  states: { 'top.sls': "base: {'*': [fine]}", 'fine.sls': 'all well: test.succeed_with_changes' },
})
const program = (name: string): string => join(api.fleet.folder, 'venv/bin', name)

beforeAll(async () => {
  await run('python3', ['-m', 'venv', join(api.fleet.folder, 'venv')])
  await run(program('pip'), ['install', '--quiet', '--disable-pip-version-check', PEPPER])
})

/** With no proxy and no `.pepperrc`, and pepper's own default for `eauth`. */
function client(command: string, args: string[], user = 'ada', password = PASSWORD) {
  const env = { HOME: api.fleet.folder, SALTAPI_URL: api.anyone.url, SALTAPI_USER: user, SALTAPI_PASS: password }
  return run(program(command), args, { env })
}

async function pepper(...args: string[]) {
  return JSON.parse((await client('pepper', args)).stdout).return
}

test('test.ping', async () => {
  const pong = { ret: true, retcode: 0 }
  expect(await pepper('*', 'test.ping')).toMatchObject([{ web1: pong, web2: pong }])
  expect(Object.keys((await pepper('-a', 'brine', '-C', 'web* and not web1', 'test.ping'))[0])).toEqual(['web2'])
})

test('state.apply, dry and real', async () => {
  const resultOf = async (...args: string[]) =>
    Object.values((await pepper('web1', 'state.apply', ...args))[0].web1.ret)
  expect(await resultOf('fine', 'test=True')).toMatchObject([{ __id__: 'all well', result: null }])
  expect(await resultOf()).toMatchObject([{ __id__: 'all well', result: true }])
})

test('a batch', async () => {
  expect(await pepper('--batch', '50%', '*', 'test.echo', 'hello')).toEqual([{ web1: 'hello' }, { web2: 'hello' }])
})

test('a runner', async () => {
  expect(await pepper('--client', 'runner', 'manage.up', 'tgt=web1')).toMatchObject([{ data: { return: ['web1'] } }])
})

test('a key listing, and an acceptance', async () => {
  await addKey(api.master, 'new', 'pending')
  const [listed] = await pepper('--client', 'wheel', 'key.list_all')
  expect(listed.data.return).toMatchObject({ minions: ['web1', 'web2'], minions_pre: ['new'] })
  expect(await pepper('--client', 'wheel', 'key.accept', 'match=new')).toMatchObject([
    { data: { return: { minions: ['new'] } } },
  ])
})

test('through /token and /run, and with a cached token', async () => {
  for (const flag of ['--run-uri', '--make-token'])
    expect(await pepper(flag, 'web1', 'test.ping')).toMatchObject([{ web1: { ret: true } }])
})

test('polling for returns', async () => {
  const { stdout } = await client('pepper', ['--fail-if-incomplete', 'web1', 'test.ping'], 'pinger')
  expect(JSON.parse(stdout)).toEqual([{ web1: true }])
})

test('a wrong password, and a minion that is not granted', async () => {
  const denied = { code: 1, stderr: expect.stringContaining('Authentication denied') }
  await expect(client('pepper', ['web1', 'test.ping'], 'ada', 'wrong')).rejects.toMatchObject(denied)
  await expect(client('pepper', ['web2', 'test.ping'], 'pinger')).rejects.toMatchObject(denied)
})

test("-a ldap signs in with the directory's password, and has the rights of the user's group", async () => {
  await directory.addUser('ada', ['sre'])
  const asAda = (target: string, password = passwordOf('ada')) =>
    client('pepper', ['-a', 'ldap', target, 'test.ping'], 'ada', password)
  expect(JSON.parse((await asAda('web1')).stdout).return).toMatchObject([{ web1: { ret: true } }])
  await expect(asAda('web2')).rejects.toMatchObject({ code: 1 })
  await expect(asAda('web1', PASSWORD)).rejects.toMatchObject({ code: 1 })
})
