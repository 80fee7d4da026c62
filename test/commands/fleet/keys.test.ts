import { copyFileSync, cpSync, mkdirSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { json, startFleet, until } from '../../support/fleet.ts'
import { writeFiles } from '../../support/scratch.ts'

const MANUAL = { auto_accept: false }
const NO_KEYS = { minions: [], minions_pre: [], minions_rejected: [], minions_denied: [] }

test('a minion waits until its key is accepted, and is cut off when it is deleted', async () => {
  const { master, minion } = await startFleet({ master: MANUAL })
  const web1 = minion('web1', { acceptance_wait_time: 3600 })
  await web1.launch().logs(/brine-key -a web1/)
  expect(json(await master.key('-L', '--out=json'))).toEqual({ ...NO_KEYS, minions_pre: ['web1'] })
  expect((await master.brine('web1', 'test.ping')).status).toBe(2)
  expect((await web1.call('test.ping')).status).toBe(77)

  const { local } = json(await web1.call('--local', 'key.finger', '--out=json'))
  expect(json(await master.key('-f', 'web1', '--out=json'))).toEqual({ minions_pre: { web1: local } })

  expect((await master.command('brine-key', ['-a', 'web*'], { stdin: 'n\n' }).ended()).status).toBe(1)
  expect((await master.command('brine-key', ['-a', 'web*'], { stdin: 'y\n' }).ended()).stdout).toBe(
    'Key for minion web1 accepted.\n',
  )
  expect((await master.brine('web1', 'test.ping', '-t', '60')).status).toBe(0)

  await master.key('-yd', 'web1')
  await until(
    'the key to be offered again',
    async () => json(await master.key('-L', '--out=json')).minions_pre.length === 1,
  )
  await master.key('-yr', 'web1')
  await web1.daemon?.logs(/has rejected/)
  expect((await master.key('-ya', 'web1')).status).toBe(2)
})

test('a second key for a known id is denied and shown, until an operator prefers it', async () => {
  const { master, minion } = await startFleet({ minions: { web1: { grains: { who: 'first' } } } })
  const impostor = minion('other', { id: 'web1', grains: { who: 'second' } })
  await impostor.launch().logs(/knows a different key/)
  const who = async () => json(await master.brine('web1', 'grains.get', 'who', '--out=json', '-t', '60')).web1
  expect(json(await master.key('--out=json'))).toEqual({ ...NO_KEYS, minions: ['web1'], minions_denied: ['web1'] })
  expect(await who()).toBe('first')

  await master.key('-ya', 'web1', '--include-denied')
  expect(await who()).toBe('second')
})

test('a clone of a running minion is refused and reported, and takes over once the original stops', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {} } })
  const clone = minion('clone', { id: 'web1' })
  cpSync(join(minion('web1').folder, 'etc'), join(clone.folder, 'etc'), { recursive: true })
  await clone.launch().logs(/another running minion/)
  expect((await master.run('doctor')).stdout).toMatch(/LOOK +minions .*refused for web1/)
  await minion('web1').stop('SIGKILL')
  await clone.daemon?.logs(/signed in/)
})

test('autosign_file and autoreject_file decide new keys', async () => {
  const { master, minion } = await startFleet({
    master: { ...MANUAL, autosign_file: '/sign', autoreject_file: '/reject' },
  })
  writeFiles(master.folder, { sign: '\ufeffweb*\r\n# comment\r\ndb[0-9]+\r\na.b', reject: 'web-bad\n' })
  await Promise.all(['web1', 'db12', 'web-bad', 'aXb'].map((id) => minion(id).call('test.ping')))
  expect(json(await master.key('--out=json'))).toEqual({
    minions: ['db12', 'web1'],
    minions_pre: ['aXb'],
    minions_rejected: ['web-bad'],
    minions_denied: [],
  })
})

test('a key can be seeded while the master is stopped', async () => {
  const { fleet, master, minion } = await startFleet({ master: MANUAL })
  await master.stop()
  await master.key('--gen-keys', 'web1', '--gen-keys-dir', fleet.folder)
  expect((await master.key('--preseed', join(fleet.folder, 'web1.pub'))).status).toBe(0)
  const pki = join(minion('web1').folder, 'etc/brine/pki/minion')
  mkdirSync(pki, { recursive: true })
  copyFileSync(join(fleet.folder, 'web1.key'), join(pki, 'brine-minion.key'))
  await master.start()
  expect((await minion('web1').call('test.ping')).status).toBe(0)
})

test('a minion trusts only the master that it pinned, or that master_finger names', async () => {
  const { fleet, master, minion } = await startFleet()
  const finger = json(await master.key('-F', '--out=json')).local['master.pub']
  expect((await minion('wary', { master_finger: 'aa:bb' }).call('test.ping')).stderr).toMatch(/not 'master_finger'/)
  expect((await minion('web1', { master_finger: finger }).call('test.ping')).status).toBe(0)

  await master.stop()
  await fleet.addMaster('impostor', fleet.port, { auto_accept: true }).start()
  const refused = await minion('web1').configure({ master_finger: null }).call('test.ping')
  expect(refused).toMatchObject({ status: 77, stderr: expect.stringMatching(/has a different key/) })
})

test('keys past max_pending_keys are refused', async () => {
  const { master, minion } = await startFleet({ master: { ...MANUAL, max_pending_keys: 1 } })
  await minion('first').call('test.ping')
  expect((await minion('second').call('test.ping')).stderr).toMatch(/max_pending_keys/)
  await master.key('-yA')
  await minion('second').call('test.ping')
  expect(json(await master.key('--out=json'))).toEqual({ ...NO_KEYS, minions: ['first'], minions_pre: ['second'] })
})

test('nothing that the daemons store can be read by another user', async () => {
  const { master, minion } = await startFleet({ states: { 'a.sls': 'a: test.nop' }, minions: { web1: {} } })
  await master.brine('web1', 'state.apply', 'a')
  const stored = [master.folder, minion('web1').folder]
    .flatMap((folder) =>
      readdirSync(folder, { recursive: true, encoding: 'utf8' })
        .filter((path) => path.includes('/'))
        .map((path) => join(folder, path)),
    )
    .map((path) => ({ path, stats: statSync(path, { throwIfNoEntry: false }) }))
    .filter(({ stats }) => stats?.isFile())
  expect(stored.length).toBeGreaterThan(6)
  expect(stored.filter(({ stats }) => stats?.mode & 0o077).map(({ path }) => path)).toEqual([])
})
