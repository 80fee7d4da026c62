import { expect, test } from 'vitest'
import { newSaltIdentity } from '../../../../../bench/simulated/salt-minion.ts'
import { readSaltPki } from '../../../../../master/transports/salt/pki.ts'
import { scratch } from '../../../../support/scratch.ts'

const [master, other] = [newSaltIdentity(), newSaltIdentity()]
const pem = ({ privateKey }, options = {}) => privateKey.export({ type: 'pkcs1', format: 'pem', ...options })

test('reads the key pair, the signing key and the four folders, and names what it leaves', async () => {
  const folder = scratch({
    'master.pem': pem(master),
    'master.pub': `${master.publicKey}\n`,
    'master_sign.pem': pem(other),
    master_pubkey_signature: 'c2ln\n',
    'minions/web1': `${other.publicKey.replaceAll('\n', '\r\n')}\r\n`,
    'minions/.key_cache': 'x',
    'minions/a,b': other.publicKey,
    'minions/broken': 'not a key',
    'minions/folder/inside': '',
    'minions_pre/new': other.publicKey,
    'minions_rejected/bad': other.publicKey,
    'minions_denied/web1': master.publicKey,
  })
  const pki = await readSaltPki(folder)
  expect(pki).toMatchObject({ publicKey: master.publicKey, signature: 'c2ln' })
  expect([pki.privateKey.equals(master.privateKey), pki.signingKey.equals(other.privateKey)]).toEqual([true, true])
  expect(pki.minions).toEqual([
    { id: 'web1', state: 'accepted', publicKey: other.publicKey },
    { id: 'new', state: 'pending', publicKey: other.publicKey },
    { id: 'bad', state: 'rejected', publicKey: other.publicKey },
    { id: 'web1', state: 'denied', publicKey: master.publicKey },
  ])
  expect(pki.skipped.map(({ path }) => path.slice(folder.length))).toEqual([
    '/minions/a,b',
    '/minions/broken',
    '/minions/folder',
  ])
})

test('opens an encrypted key with its passphrase, and derives a missing public key', async () => {
  const folder = scratch({ 'master.pem': pem(master, { cipher: 'aes-256-cbc', passphrase: 'open' }) })
  await expect(readSaltPki(folder)).rejects.toThrow(/encrypted.*key_pass/)
  expect((await readSaltPki(folder, { passphrase: 'open' })).publicKey).toBe(master.publicKey)
})

test('refuses a folder with no key pair, or with halves of two', async () => {
  await expect(readSaltPki(scratch())).rejects.toThrow(/has no master.pem/)
  const mixed = scratch({ 'master.pem': pem(master), 'master.pub': other.publicKey })
  await expect(readSaltPki(mixed)).rejects.toThrow(/not the public half/)
})
