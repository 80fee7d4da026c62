import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { newSaltIdentity } from '../../../bench/simulated/salt-minion.ts'
import { loadMasterConfig } from '../../../master/core/config.ts'
import { HANDOVERS, packHandover } from '../../../master/core/keys/handovers.ts'
import { saltKey } from '../../../master/core/keys/key-text.ts'
import { openStore } from '../../../master/daemon/backends.ts'
import { loadSaltKeys } from '../../../master/transports/salt/master-keys.ts'
import { Fleet } from '../../../scripts/fleet/fleet.ts'
import { json } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

const [own, web, other] = [newSaltIdentity(), newSaltIdentity(), newSaltIdentity()]
const pem = ({ privateKey }) => privateKey.export({ type: 'pkcs1', format: 'pem' })
const finger = ({ publicKey }) =>
  createHash('sha256')
    .update(publicKey.replace(/^-.*\n?/gm, ''))
    .digest('hex')
    .match(/../g)
    .join(':')

async function stoppedMaster() {
  const fleet = await Fleet.create(scratch())
  onTestFinished(() => fleet.destroy())
  return fleet.master
}

async function withStore(master, use) {
  const store = await openStore(loadMasterConfig(master.folder))
  return use(store).finally(() => store.close())
}

test("Salt's keys are imported, shown as Salt shows them, and carried by a backup", async () => {
  const folder = scratch({
    'master.pem': pem(own),
    'master_sign.pem': pem(other),
    'minions/web1': `${web.publicKey}\n`,
    'minions/native': web.publicKey,
    'minions/banned': web.publicKey,
    'minions/broken': 'not a key',
    'minions_pre/new': other.publicKey,
    'minions_rejected/banned': web.publicKey,
    'minions_denied/web1': other.publicKey,
  })
  const master = await stoppedMaster()
  await master.key('--gen-keys', 'native', '--gen-keys-dir', master.folder)
  await master.key('--preseed', join(master.folder, 'native.pub'))

  const unconfirmed = await master.key('--import-salt', folder)
  expect(unconfirmed).toMatchObject({ status: 1, stderr: expect.stringMatching(/1 accepted.*Nothing was changed/s) })
  expect(json(await master.key('--import-salt', folder, '-y', '--out=json'))).toEqual({
    key_pair: 'imported',
    master_finger: finger(own),
    imported: { minions: ['web1'], minions_pre: ['new'], minions_rejected: ['banned'], minions_denied: ['web1'] },
    unchanged: 0,
    skipped: {
      [`${folder}/minions/broken`]: 'it is not an RSA public key in PEM',
      [`${folder}/minions/native`]: 'the id has a Brine key, which is accepted',
      [`${folder}/minions/banned`]: 'the same key is rejected',
    },
  })

  await master.start()
  expect((await master.key('-a', 'new', '-y')).status).toBe(0)
  const again = await master.key('--import-salt', folder, '-y')
  expect(again.stdout).toMatch(/here already.*0 accepted, 0 pending, 0 rejected, 0 denied.*already: 3. Skipped: 4/s)
  expect(again.stderr).toContain('minions_pre/new: the same key is accepted')
  const fingers = json(await master.key('-F', '--out=json'))
  expect(fingers).toMatchObject({
    local: { 'salt-master.pub': finger(own) },
    minions: { web1: finger(web) },
    minions_denied: { web1: finger(other) },
  })
  expect(json(await master.key('-p', 'new', '--out=json'))).toEqual({ minions: { new: other.publicKey } })
  expect(json(await master.key('-l', 'acc', '--kind', 'salt', '--out=json'))).toEqual({ minions: ['new', 'web1'] })
  const { minions } = await master.client.ask('minions', { target: 'n*', targetType: 'glob' })
  expect(minions.map(({ kind }) => kind)).toEqual(['brine', 'salt'])

  await master.key(
    '--preseed',
    join(scratch({ 'seeded.pub': `\ufeff${web.publicKey.replaceAll('\n', '\r\n')}` }), 'seeded.pub'),
  )
  fingers.minions.seeded = finger(web)

  const backup = join(scratch(), 'backup')
  await master.client.ask('backup', { path: backup })
  const restored = await stoppedMaster()
  expect((await restored.run('store.restore', backup)).status).toBe(0)
  expect(json(await restored.key('-F', '--out=json'))).toEqual(fingers)
  const keys = await withStore(restored, (store) => loadSaltKeys(store, { master_sign_pubkey: true }))
  expect([keys.privateKey.equals(own.privateKey), keys.endorsement.equals(other.privateKey)]).toEqual([true, true])

  // Salt's folders still list a key that is deleted here, and the Salt key of a migrated host.
  const native = (await master.client.ask('keys', {})).keys.find(({ id }) => id === 'native')
  const both = { brine: native, salt: { id: 'native', ...saltKey(web.publicKey) } }
  const place = { collection: HANDOVERS, key: 'native' }
  await master.client.ask('putRecord', { ...place, value: packHandover({ keys: both, isOffered: true, isDone: true }) })
  for (const id of ['web1', 'native']) await master.key('-yd', id)
  expect(await master.client.ask('record', place)).toBeNull()
  const { imported, skipped } = json(await master.key('--import-salt', folder, '-y', '--out=json'))
  expect(imported.minions).toEqual([])
  expect(skipped[`${folder}/minions/web1`]).toBe('it has been withdrawn in Brine')
})

test('a key pair is made once, and replaced only on request once minions may trust it', async () => {
  const master = await stoppedMaster()
  await withStore(master, async (store) => {
    const [first, second] = await Promise.all([loadSaltKeys(store), loadSaltKeys(store)])
    expect(first.publicKey).toBe(second.publicKey)
    await expect(loadSaltKeys(store, { master_sign_pubkey: true })).rejects.toThrow(/--import-salt/)
    await store.offerKey('web1', Buffer.from(web.publicKey), 'pending', 'rsa')
  })
  const first = scratch({ 'master.pem': pem(own), 'minions/web1': web.publicKey })
  await master.start()
  expect((await master.key('--import-salt', first, '-y')).stderr).toMatch(/running master .* Stop it/)
  await master.stop()
  expect(json(await master.key('--import-salt', first, '-y', '--out=json'))).toMatchObject({
    key_pair: 'replaced',
    imported: { minions: ['web1'] },
  })

  const second = scratch({ 'master.pem': pem(other), 'minions/db1': web.publicKey })
  const refused = await master.key('--import-salt', second, '-y')
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringMatching(/web1 may trust it/) })
  expect(json(await master.key('--import-salt', second, '-y', '--replace-key-pair', '--out=json'))).toMatchObject({
    key_pair: 'replaced',
    imported: { minions: ['db1'] },
  })
})
