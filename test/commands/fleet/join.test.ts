import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import type { Master, Minion } from '../../../scripts/fleet/fleet.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { writeFiles } from '../../support/scratch.ts'

const UNJOINED = { master: undefined }

/** The printed command, taken apart. */
async function invite(master: Master, ...flags: string[]) {
  const { stdout, stderr } = await master.key('--join', ...flags)
  const [, token = '', words = ''] = /^echo (\S+) \| brine-minion (.+)\n$/.exec(stdout) ?? []
  expect(token, stdout + stderr).not.toBe('')
  return { token, args: words.split(' ') }
}

function accept({ token, args }: Awaited<ReturnType<typeof invite>>, minion: Minion) {
  return minion.command('brine-minion', args, { stdin: `${token}\r\n` }).ended()
}

const keysOf = async (master: Master) => json(await master.key('--out=json'))

function filesBelow(folder: string) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
}

test('the printed command enrols one minion, and its token is kept nowhere', async () => {
  const { fleet, master, minion } = await startFleet({ master: { auto_accept: false } })
  const invitation = await invite(master)
  // A file that came from Salt names another master, and the wrong port.
  const web1 = minion('web1', { master: 'salt.invalid', publish_port: fleet.port })

  expect(await accept(invitation, web1)).toMatchObject({ status: 0, stdout: expect.stringContaining('as web1') })
  await web1.start()
  await master.sees('web1')
  expect(json(await master.brine('web1', 'test.ping', '--out=json'))).toEqual({ web1: true })
  expect(statSync(join(web1.folder, 'minion.d/join.conf')).mode & 0o777).toBe(0o600)

  const second = await accept(invitation, minion('web2', UNJOINED))
  expect(second).toMatchObject({ status: 77, stderr: expect.stringContaining('used up') })
  expect(existsSync(join(minion('web2').folder, 'minion.d/join.conf'))).toBe(false)
  expect(await keysOf(master)).toMatchObject({ minions: ['web1'], minions_pre: ['web2'] })

  const secret = invitation.token.split('.')[1] as string
  expect(filesBelow(fleet.folder).filter((path) => readFileSync(path).includes(secret))).toEqual([])
  expect(master.log + web1.log + second.stderr).not.toContain(secret)
})

test('a token is good only for its ids, its number of minions and its time, until it is revoked', async () => {
  const { master, minion } = await startFleet({ master: { auto_accept: false } })
  const statusOf = async (invitation, id: string) => (await accept(invitation, minion(id, UNJOINED))).status
  const [forWeb, revoked, brief] = await Promise.all([
    invite(master, 'web*', '--uses', '2'),
    invite(master),
    invite(master, '--ttl', '1'),
  ])
  const listed = async () => json(await master.key('--list-tokens', '--out=json'))
  await until('the token to expire', async () => !(brief.token.slice(0, 8) in (await listed())))
  expect((await listed())[forWeb.token.slice(0, 8)]).toMatchObject({ ids: 'web*', uses_left: 2 })
  expect((await master.key('--revoke-token', revoked.token)).status).toBe(0)
  expect((await master.key('--revoke-token', revoked.token)).status).toBe(2)
  const mistyped = { ...forWeb, token: `${forWeb.token.slice(0, 9)}${'0'.repeat(32)}` }

  const refused = [
    statusOf(forWeb, 'db1'),
    statusOf(revoked, 'db2'),
    statusOf(brief, 'db3'),
    statusOf(mistyped, 'web0'),
  ]
  expect(await Promise.all(refused)).toEqual([77, 77, 77, 77])
  const racing = await Promise.all(['web1', 'web2', 'web3'].map((id) => statusOf(forWeb, id)))
  expect(racing.sort()).toEqual([0, 0, 77])
  expect((await keysOf(master)).minions).toHaveLength(2)
  expect(await listed()).toEqual({})
})

test('a token displaces no key, overrules no rejection, and is not spent on trying', async () => {
  const { master, minion } = await startFleet({ master: { auto_accept: false } })
  await Promise.all(['old', 'unwanted', 'waiting'].map((id) => minion(id).call('test.ping')))
  await Promise.all([master.key('-y', '-a', 'old'), master.key('-y', '-r', 'unwanted')])
  const invitation = await invite(master)

  expect((await accept(invitation, minion('unwanted'))).stderr).toContain('rejected')
  expect((await accept(invitation, minion('twin', { id: 'old' }))).stderr).toContain('different key')
  expect((await accept(invitation, minion('twin2', { id: 'waiting' }))).stderr).toContain('different key')
  expect((await accept(invitation, minion('old'))).status).toBe(0)
  expect((await accept(invitation, minion('waiting'))).status).toBe(0)
  expect(await keysOf(master)).toMatchObject({ minions: ['old', 'waiting'], minions_rejected: ['unwanted'] })
})

test('a token made while the master is stopped names its minion, and goes only to that master', async () => {
  const { master, minion } = await startFleet({ master: { auto_accept: false } })
  await master.stop()
  const invitation = await invite(master, 'db1')
  await master.start()
  const machine = minion('machine', UNJOINED)
  const args = invitation.args.map((word) => (word.length === 95 ? word.replace(/\w/g, '0') : word))

  expect((await accept({ ...invitation, args }, machine)).stderr).toContain('fingerprint')
  expect((await accept({ ...invitation, token: '' }, machine)).stderr).toContain('must hold a token')
  expect((await keysOf(master)).minions_pre).toEqual([])

  writeFiles(machine.folder, { 'minion.d/master.conf': 'master: salt.invalid' })
  expect((await accept(invitation, machine)).stderr).toContain("master.conf overrides 'master'")
  expect((await keysOf(master)).minions).toEqual(['db1'])

  rmSync(join(machine.folder, 'minion.d/master.conf'))
  expect((await accept(await invite(master), machine)).status).toBe(0)
  expect(json(await machine.call('grains.get', 'id', '--out=json'))).toEqual({ local: 'db1' })
})
