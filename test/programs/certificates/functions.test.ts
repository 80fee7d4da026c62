import { writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { MASK } from '../../../shared/secrets/mask.ts'
import { localMinion } from '../../support/local.ts'
import { pki, pkiHost } from './openssl.ts'

test('what OpenSSL wrote is read as OpenSSL reads it', async () => {
  const { call, at, openssl, folder, read } = pkiHost()
  const field = (option) => openssl(`x509 -in ca.crt -noout ${option}`).replace(/^.*?=/, '').trim()
  const described = await call('read_certificate', { certificate: at('ca.crt') })
  expect(described).toMatchObject({
    version: 3,
    key_type: 'ec',
    key_size: 256,
    subject: { C: 'DE', CN: 'ca' },
    issuer_str: field('-issuer -nameopt RFC2253'),
    not_after: field('-enddate -dateopt iso_8601').replace('Z', ''),
    fingerprints: { sha256: field('-fingerprint -sha256') },
    public_key: openssl('x509 -in ca.crt -noout -pubkey'),
    signature_algorithm: 'ecdsa-with-SHA256',
    extensions: {
      basicConstraints: { critical: true, ca: true, pathlen: null },
      subjectAltName: { value: ['DNS:ca.test'] },
    },
  })
  expect(described.serial_number.replaceAll(':', '')).toBe(field('-serial'))
  expect(await call('read_certificates', { glob_path: `${folder}/*` })).toEqual({ [at('ca.crt')]: described })
  expect(await call('get_pem_entries', { glob_path: `${folder}/*.crt` })).toEqual({ [at('ca.crt')]: read('ca.crt') })
  expect(await call('expired', { certificate: at('ca.crt') })).toEqual({ path: at('ca.crt'), cn: 'ca', expired: false })
  expect(await call('will_expire', { certificate: read('ca.crt'), days: 3651 })).toEqual({
    check_days: 3651,
    cn: 'ca',
    will_expire: true,
  })

  openssl('req -new -key www.key -subj /CN=www -addext keyUsage=keyAgreement -out www.csr')
  expect(await call('read_csr', { csr: at('www.csr') })).toMatchObject({
    subject_str: 'CN=www',
    extensions: { keyUsage: { keyAgreement: true, cRLSign: false } },
  })
})

test.each([
  'ec -in www.key',
  'ec -in www.key -outform der',
  'ec -in www.key -aes128 -passout pass:sesame',
  'ec -in www.key -des3 -passout pass:sesame',
  'pkcs8 -topk8 -in www.key -outform der -passout pass:sesame',
  'pkcs12 -export -inkey www.key -nocerts -passout pass:sesame',
  'pkcs12 -export -inkey www.key -nocerts -keypbe PBE-SHA1-3DES -macalg sha1 -passout pass:sesame',
  'pkcs12 -export -inkey www.key -nocerts -macalg sha512 -passout pass:',
])('the key of `openssl %s` is read from a file, base64 and hex', async (command) => {
  const { call, at, openssl, read } = pkiHost()
  openssl(`${command} -out given`)
  const bytes = Buffer.from(read('given'), 'latin1')
  const passphrase = command.endsWith('sesame') ? 'sesame' : null
  for (const key of [at('given'), bytes.toString('base64'), bytes.toString('hex')])
    expect(await call('get_public_key', { key, passphrase })).toBe(openssl('pkey -in www.key -pubout'))
  if (passphrase === null) return
  expect(await call('get_public_key', { key: at('given') })).toBe('ERROR: key needs a passphrase')
  expect(await call('get_public_key', { key: at('given'), passphrase: 'wrong' })).toContain('does not decrypt key')
})

test('signatures and pairs are told from others', async () => {
  const { call, at, openssl } = pkiHost()
  openssl('req -x509 -newkey rsa:2048 -nodes -keyout pss.key -sigopt rsa_padding_mode:pss -subj /CN=pss -out pss.crt')
  const signedBy = (name, key) => call('verify_signature', { certificate: at(name), signing_pub_key: at(key) })
  expect([await signedBy('ca.crt', 'ca.key'), await signedBy('pss.crt', 'pss.key')]).toEqual([true, true])
  expect([
    await signedBy('ca.crt', 'www.key'),
    await signedBy('ca.crt', 'pss.key'),
    await signedBy('pss.crt', 'ca.key'),
  ]).toEqual([false, false, false])
  expect(await call('verify_private_key', { private_key: at('ca.key'), public_key: at('ca.crt') })).toBe(true)
  expect(await call('verify_private_key', { private_key: at('pss.key'), public_key: at('ca.crt') })).toBe(false)
})

test('a private key is masked in every encoding, and written for its owner alone', async () => {
  const { call, at, modeOf, openssl, signer } = pkiHost()
  for (const encoding of ['pem', 'der', 'pkcs12'])
    for (const raw of [false, true]) {
      const shown = await call('create_private_key', { algo: 'ec', encoding, raw })
      expect(
        Buffer.from(shown)
          .toString()
          .replace(/-----[A-Z ]+-----|\s/g, ''),
      ).toMatch(/^\*+$/)
    }
  expect(await call('create_certificate', { ...signer, private_key: at('www.key'), encoding: 'pkcs12' })).toBe(MASK)
  writeFileSync(at('open.key'), '', { mode: 0o644 })
  await call('create_private_key', { algo: 'ec', encoding: 'der', path: at('open.key') })
  expect(modeOf('open.key')).toBe(0o600)
  openssl('pkey -in open.key -inform der -check')
})

test('a CA signs no CA that its own pathlen forbids', async () => {
  const { call, at, signer, openssl } = pkiHost()
  const below = (args, basicConstraints) =>
    call('create_certificate', { private_key: at('www.key'), CN: 'sub', basicConstraints, ...args })
  await below({ ...signer, path: at('one.crt') }, 'CA:true, pathlen:1')
  await below({ signing_private_key: at('www.key'), signing_cert: at('one.crt'), path: at('zero.crt') }, 'CA:true')
  expect(openssl('x509 -in zero.crt -noout -ext basicConstraints')).toContain('pathlen:0')
  expect(await below({ signing_private_key: at('www.key'), signing_cert: at('zero.crt') }, 'CA:true')).toContain(
    'has pathlen 0',
  )
})

test('write_pem can keep the key beside a certificate', async () => {
  const { call, at, read } = pkiHost()
  writeFileSync(at('both.pem'), read('www.key'))
  await call('write_pem', { text: at('ca.crt'), path: at('both.pem'), overwrite: false, pem_type: 'CERTIFICATE' })
  expect(read('both.pem')).toBe(read('www.key') + read('ca.crt'))
  expect(await call('get_pem_entry', { text: at('both.pem'), pem_type: 'CERT.*' })).toBe(read('ca.crt'))
})

test('a job that no minion sent cannot name a caller by position', async () => {
  const { signer, openssl } = pki()
  const minion = localMinion({ config: { x509_signing_policies: { www: { ...signer, minions: 'web1' } } } })
  const request = { public_key: openssl('pkey -in www.key -pubout'), CN: 'web1' }
  const { plain } = await minion.run('x509.sign_remote_certificate', ['www', request, false, 'web1'])
  expect(plain).toMatch(/takes at most 3 positional arguments/)
})
