import { chmodSync, lstatSync, symlinkSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { writeFiles } from '../../support/scratch.ts'
import { pkiHost } from './openssl.ts'

const changesOf = async (subject) => (await expectChange(subject)).changes

test.each([
  [{}, 'Private-Key: (2048 bit'],
  [{ algo: 'ec', keysize: 384 }, 'P-384'],
  [{ algo: 'ed25519' }, 'ED25519'],
  [{ algo: 'ed448' }, 'ED448'],
])('a key of %j signs its own certificate', async (args, seen) => {
  const { state, at, openssl, modeOf } = pkiHost()
  expect(await changesOf(state('private_key_managed', 'new.key', args))).toEqual({ created: at('new.key') })
  expect(openssl('pkey -in new.key -check -noout -text')).toContain(seen)
  expect(modeOf('new.key')).toBe(0o400)
  await expectChange(state('certificate_managed', 'own.crt', { signing_private_key: at('new.key'), CN: 'own' }))
  expect(openssl('verify -check_ss_sig -CAfile own.crt own.crt')).toContain('OK')
})

test('a key survives a new encoding or a first passphrase, and is never replaced for a wrong one', async () => {
  const { state, openssl, at } = pkiHost()
  const key = (args) => state('private_key_managed', 'www.key', { algo: 'ec', mode: '0600', ...args })
  const publicKey = openssl('pkey -in www.key -pubout')
  await expectNoChange(key({}))
  expect(await changesOf(key({ passphrase: 'sesame', encoding: 'der' }))).toEqual({ passphrase: true, encoding: 'der' })
  expect(openssl('pkey -in www.key -inform der -passin pass:sesame -pubout')).toBe(publicKey)
  await expectChange(key({ passphrase: 'sesame', encoding: 'pkcs12' }))
  openssl('pkcs12 -in www.key -passin pass:sesame -nodes -out out.pem')
  expect(openssl('pkey -in out.pem -pubout')).toBe(publicKey)

  expect((await expectRefusal(key({ passphrase: 'other' }))).comment).toContain('cannot decrypt')
  expect((await expectRefusal(key({}))).comment).toContain('is encrypted')
  await expectChange(key({ overwrite: true }))
  expect(openssl('pkey -in www.key -pubout')).not.toBe(publicKey)
  expect(await changesOf(key({ keysize: 521 }))).toEqual({ keysize: 521 })
  expect((await expectRefusal(state('private_key_managed', 'ca.crt'))).comment).toContain(
    'not seem to be a private key',
  )
  expect(await changesOf(key({ algo: 'ed25519' }))).toEqual({ algo: 'ed25519' })
  expect((await expectChange(key({ new: true }), { repeats: 'it is asked to' })).changes).toEqual({
    replaced: at('www.key'),
  })
})

test('a certificate is signed again for each thing that differs, and says which', async () => {
  const { certificate, at, openssl, makeKey, makeCa } = pkiHost()
  expect(await changesOf(certificate())).toEqual({ created: at('www.crt') })
  expect(openssl('verify -CAfile ca.crt www.crt')).toContain('OK')
  makeKey('next.key')
  makeCa('other')
  const extensions = (differences) => ({ extensions: { added: [], changed: [], removed: [], ...differences } })
  const args = {}
  for (const [more, changes] of [
    [{ O: 'Org' }, { subject_name: 'CN=www,O=Org' }],
    [{ digest: 'sha384' }, { digest: 'sha384' }],
    [{ serial_number: 'FF:01' }, { serial_number: 'FF:01' }],
    [{ days_remaining: 400, days_valid: 500 }, { expiration: true }],
    [{ private_key: at('next.key') }, { private_key: true }],
    [{ subjectAltName: 'DNS:a.test', noCheck: true }, extensions({ added: ['subjectAltName', 'OCSPNoCheck'] })],
    [
      { subjectAltName: 'DNS:b.test', noCheck: null },
      extensions({ changed: ['subjectAltName'], removed: ['OCSPNoCheck'] }),
    ],
    [
      { signing_private_key: at('other.key'), signing_cert: at('other.crt') },
      { signing_private_key: true, issuer_name: 'CN=other,C=DE' },
    ],
  ])
    expect(await changesOf(certificate(Object.assign(args, more)))).toEqual(changes)
  expect(openssl('verify -verify_hostname b.test -CAfile other.crt www.crt')).toContain('OK')
  expect(openssl('x509 -in www.crt -noout -serial -checkend 43000000')).toContain('serial=FF01')
})

test('a new encoding, chain or mode keeps the certificate', async () => {
  const { certificate, at, openssl, modeOf } = pkiHost()
  await expectChange(certificate({ mode: '0644' }))
  const pem = openssl('x509 -in www.crt')
  expect(await changesOf(certificate({ mode: '0640' }))).toEqual({ mode: '0640' })
  expect(await changesOf(certificate({ encoding: 'der' }))).toEqual({ encoding: 'der' })
  expect(openssl('x509 -in www.crt -inform der')).toBe(pem)
  const chained = { append_certs: [at('ca.crt')] }
  const both = [pem, openssl('x509 -in ca.crt')]
  for (const [encoding, listing] of [
    ['pkcs7_pem', 'pkcs7 -in www.crt -print_certs'],
    ['pkcs7_der', 'pkcs7 -in www.crt -inform der -print_certs'],
    ['pkcs12', 'pkcs12 -in www.crt -passin pass: -nodes'],
    ['pem', 'storeutl www.crt'],
  ]) {
    await expectChange(certificate({ ...chained, encoding }))
    for (const each of both) expect(openssl(listing)).toContain(each)
  }
  expect(await changesOf(certificate())).toEqual({ additional_certs: true })
  expect(modeOf('www.crt')).toBe(0o640)
})

test.each([
  [false, 'AES-256-CBC'],
  [true, '3-KeyTripleDES'],
])('PKCS #12 with compat=%s is private, and OpenSSL opens it', async (pkcs12_encryption_compat, cipher) => {
  const { certificate, openssl, modeOf, read } = pkiHost()
  const args = { encoding: 'pkcs12', pkcs12_passphrase: 'sésame', pkcs12_friendlyname: 'web', pkcs12_encryption_compat }
  await expectChange(certificate(args))
  const opened = openssl('pkcs12 -in www.crt -passin pass:sésame -nodes')
  expect(opened).toContain('friendlyName: web')
  expect(opened).toContain(read('www.key'))
  expect(openssl('asn1parse -inform der -in www.crt -strparse 26')).toMatch(new RegExp(cipher, 'i'))
  expect(modeOf('www.crt')).toBe(0o600)
  expect(await changesOf(certificate({ ...args, pkcs12_passphrase: 'new' }))).toEqual({ pkcs12_passphrase: true })
})

test('a file that all may read becomes private when a key is put in it', async () => {
  const { certificate, state, modeOf, at, read } = pkiHost()
  await expectChange(certificate({ mode: '0644' }))
  expect(await changesOf(certificate({ encoding: 'pkcs12' }))).toEqual({ encoding: 'pkcs12', mode: '0600' })
  expect(modeOf('www.crt')).toBe(0o600)
  chmodSync(at('www.crt'), 0o644)
  await expectNoChange(certificate({ encoding: 'pkcs12' }))

  writeFileSync(at('copy.key'), '')
  chmodSync(at('copy.key'), 0o644)
  await expectChange(state('pem_managed', 'copy.key', { text: read('www.key') }))
  expect(modeOf('copy.key')).toBe(0o600)
})

test('a certificate that OpenSSL made to the same description is left alone', async () => {
  const { certificate, openssl, at } = pkiHost()
  const extensions = {
    basicConstraints: 'critical, CA:FALSE',
    keyUsage: 'critical, digitalSignature, keyAgreement, decipherOnly',
    extendedKeyUsage: 'serverAuth, clientAuth, 1.2.3.4',
    subjectKeyIdentifier: 'hash',
    authorityKeyIdentifier: 'keyid:always, issuer:always',
    issuerAltName: 'issuer:copy',
    authorityInfoAccess: 'OCSP;URI:http://ocsp.test/, caIssuers;URI:http://ca.test/ca.crt',
    subjectAltName:
      'DNS:*.a.test, IP:10.0.0.1, IP:::ffff:1.2.3.4, email:a@a.test, URI:spiffe://a/b, RID:1.2.3, otherName:1.2.3;UTF8:x',
    crlDistributionPoints: 'URI:http://ca.test/a.crl, URI:http://ca.test/b.crl',
    certificatePolicies: '1.2.4.5, 1.2.4.6',
    policyConstraints: 'requireExplicitPolicy:0, inhibitPolicyMapping:200',
    inhibitAnyPolicy: '2',
    nameConstraints: 'permitted;IP:192.168.0.0/255.255.0.0, excluded;DNS:.bad.test',
    noCheck: 'ignored',
    tlsfeature: 'status_request',
    nsComment: 'Made here',
    nsCertType: 'client, sslCA',
  }
  writeFileSync(
    at('ext'),
    Object.entries(extensions)
      .map(([name, value]) => `${name} = ${value}\n`)
      .join(''),
  )
  const sign =
    'x509 -new -force_pubkey www.pub -subj /CN=www -CA ca.crt -CAkey ca.key -days 365 -extfile ext -out www.crt'
  openssl('pkey -in www.key -pubout -out www.pub')
  openssl(sign)
  await expectNoChange(certificate(extensions))
  await expectChange(certificate(extensions, 'ours.crt'))
  const shown = (name) => openssl(`x509 -in ${name} -noout -text -certopt no_serial,no_validity,no_sigdump`)
  expect(shown('ours.crt')).toBe(shown('www.crt'))
})

test('the arguments of the first version of the module still work', async () => {
  const { state, at, openssl } = pkiHost()
  await expectChange(
    state('private_key_managed', 'old.key', {
      bits: 2048,
      passphrase: 'sesame',
      cipher: 'aes_256_cbc',
      backup: true,
      verbose: false,
    }),
  )
  const root = {
    signing_private_key: at('old.key'),
    signing_private_key_passphrase: 'sesame',
    commonName: 'Root',
    Email: 'ca@a.test',
    basicConstraints: 'critical CA:true',
    'X509v3 Key Usage': 'critical cRLSign, keyCertSign',
    subjectKeyIdentifier: 'hash',
    authorityKeyIdentifier: 'keyid,issuer:always',
    algorithm: 'sha512',
    days_remaining: 0,
    version: 3,
    serial_bits: 64,
  }
  expect((await expectChange(state('certificate_managed', 'root.crt', root))).warnings).toBeUndefined()
  expect(openssl('x509 -in root.crt -noout -text')).toMatch(
    /sha512WithRSA.*emailAddress ?= ?ca@a.test.*Certificate Sign, CRL Sign/s,
  )
  const { signing_private_key, signing_private_key_passphrase } = root
  const leaf = {
    signing_private_key,
    signing_private_key_passphrase,
    signing_cert: at('root.crt'),
    public_key: at('www.key'),
  }
  const names = { CN: 'www', subjectAltName: 'DNS:www, IP Address:10.0.0.1', subjectAltname: 'typo' }
  const { warnings } = await expectChange(state('certificate_managed', 'www.crt', { ...leaf, ...names }))
  expect(warnings).toEqual([expect.stringMatching(/'subjectAltname' has no effect.*subjectAltName/)])
  expect(openssl('verify -verify_ip 10.0.0.1 -CAfile root.crt www.crt')).toContain('OK')
})

test.each([
  [{ subjectAltName: 'www.test' }, "subjectAltName: 'www.test' is no type of name"],
  [{ subjectAltName: 'DNS:a b' }, 'not a domain name'],
  [{ subjectAltName: 'IP:10.0.0.256' }, 'not an IP address'],
  [{ keyUsage: 'digitalSignatur' }, "keyUsage: 'digitalSignatur' is none of"],
  [{ basicConstraints: 'CA:false, pathlen:1' }, 'only a CA has a pathlen'],
  [{ subjectKeyIdentifier: 'critical, hash' }, 'may not be critical'],
  [{ C: 'Germany' }, 'a country is two letters'],
  [{ not_after: '2030-02-30 00:00:00' }, 'must be a time in UTC'],
  [{ not_after: '2001-01-01 00:00:00' }, 'would expire before'],
  [{ serial_number: 0 }, 'must be a positive number'],
  [{ private_key: '/no/such.key' }, 'private_key: there is no file /no/such.key'],
  [{ private_key: 'c2VjcmV0' }, 'private_key is neither a file nor a private key'],
  [{ private_key: null }, 'needs private_key, public_key or csr'],
  [{ ca_server: 'ca' }, 'needs a signing_policy'],
  [{ ca_server: 'ca', signing_policy: 'www' }, 'only a minion with a master'],
])('a certificate with %j is refused', async (args, reason) => {
  expect((await expectRefusal(pkiHost().certificate(args))).comment).toContain(reason)
})

test('a signing key that is not that of the signing certificate is refused', async () => {
  const { certificate, at } = pkiHost()
  expect((await expectRefusal(certificate({ signing_private_key: at('www.key') }))).comment).toContain('does not match')
})

test("a subject adds to a policy's list of parts, and repeats none but a unit", async () => {
  const www = { subject: ['O=Org', 'OU=Hosts', 'CN=fixed'] }
  const { certificate, openssl } = pkiHost({ config: { x509_signing_policies: { www } } })
  const subject = ['OU=Web', 'CN=admin', '2.5.4.3=admin', 'UID=7+o=Other', 'L=Town']
  await expectChange(certificate({ signing_policy: 'www', subject }))
  expect(openssl('x509 -in www.crt -noout -subject -nameopt RFC2253')).toBe(
    'subject=L=Town,OU=Web,CN=fixed,OU=Hosts,O=Org\n',
  )
})

test('a policy that misspells minions signs for nobody', async () => {
  const { certificate } = pkiHost({ config: { x509_signing_policies: { www: { minion: 'web*' } } } })
  expect((await expectRefusal(certificate({ signing_policy: 'www' }))).comment).toContain("Did you mean 'minions'?")
})

test('a policy overrides the arguments, however they say the same thing', async () => {
  const policy = [{ organizationName: 'Org' }, { days_valid: 100 }, { basicConstraints: 'critical, CA:false' }]
  const { certificate, openssl } = pkiHost({ config: { x509_signing_policies: { www: policy } } })
  const greedy = { subject: 'O=Other', not_after: '2099-01-01 00:00:00', 'X509v3 Basic Constraints': 'CA:true' }
  await expectChange(certificate({ signing_policy: 'www', ...greedy }))
  expect(openssl('x509 -in www.crt -noout -subject -ext basicConstraints')).toMatch(/O ?= ?Org, CN ?= ?www.*CA:FALSE/s)
  expect(() => openssl(`x509 -in www.crt -noout -checkend ${101 * 86400}`)).toThrow()
})

test('a dry run on a new host predicts key and certificate, and prereq renews the key with the certificate', async () => {
  const { minion, at, signer, read, openssl } = pkiHost()
  const tree = (days) => ({
    'www.sls': JSON.stringify({
      key: {
        'x509.private_key_managed': [
          { name: at('new.key') },
          { algo: 'ec' },
          { new: true },
          { prereq: [{ x509: 'crt' }] },
        ],
      },
      crt: {
        'x509.certificate_managed': Object.entries({
          name: at('new.crt'),
          ...signer,
          private_key: at('new.key'),
          ...days,
        }).map(([name, value]) => ({ [name]: value })),
      },
    }),
  })
  async function apply(days, test = false) {
    writeFiles(minion.states, tree(days))
    const { plain } = await minion.run('state.apply', ['www'], { test })
    return Object.values(plain).map(({ result, changes }) => [result, ...Object.keys(changes)])
  }
  expect(await apply({}, true)).toEqual([
    [null, 'created'],
    [null, 'created'],
  ])
  expect(await apply({})).toEqual([
    [true, 'created'],
    [true, 'created'],
  ])
  const first = read('new.key')
  expect(await apply({})).toEqual([[true], [true]])
  expect(await apply({ days_remaining: 400, days_valid: 500 })).toEqual([
    [true, 'replaced'],
    [true, 'expiration', 'private_key'],
  ])
  expect(read('new.key')).not.toBe(first)
  expect(openssl('x509 -in new.crt -noout -pubkey')).toBe(openssl('pkey -in new.key -pubout'))
})

test('a link is followed or replaced, and a file that is no certificate is replaced', async () => {
  const { certificate, at } = pkiHost()
  await expectNoChange(certificate({ create: false }))
  writeFileSync(at('www.crt'), 'no certificate')
  expect(await changesOf(certificate())).toEqual({ replaced: at('www.crt') })
  symlinkSync(at('www.crt'), at('link'))
  await expectNoChange(certificate({}, 'link'))
  expect(await changesOf(certificate({ follow_symlinks: false }, 'link'))).toEqual({ replaced: at('link') })
  expect(lstatSync(at('link')).isFile()).toBe(true)
  expect((await expectRefusal(certificate({}, 'missing/www.crt'))).comment).toContain('Parent directory')
})

test('a request is kept, and gives a certificate its key and extensions', async () => {
  const { state, certificate, at, openssl } = pkiHost()
  const request = (args) => state('csr_managed', 'www.csr', { private_key: at('www.key'), CN: 'www', ...args })
  await expectChange(request({}))
  openssl('req -in www.csr -verify -noout')
  const named = { subjectAltName: ['DNS:bücher.test'], keyUsage: 'keyCertSign' }
  expect((await changesOf(request(named))).extensions.added).toEqual(['keyUsage', 'subjectAltName'])
  expect(await changesOf(request({ ...named, encoding: 'der' }))).toEqual({ encoding: 'der' })
  expect(openssl('req -in www.csr -inform der -verify -noout -text')).toContain('DNS:xn--bcher-kva.test')
  await expectChange(certificate({ private_key: null, csr: at('www.csr'), keyUsage: 'digitalSignature' }))
  expect(openssl('x509 -in www.crt -noout -ext keyUsage,subjectAltName')).toMatch(
    /Usage: \s+Digital Signature\n.*xn--bcher/s,
  )
})

test('a revocation list revokes, counts up, and keeps the dates of its entries', async () => {
  const { state, certificate, at, signer, openssl, call } = pkiHost()
  await expectChange(certificate({ serial_number: 0xab01 }))
  const list = (args) =>
    state('crl_managed', 'ca.crl', { ...signer, revoked: [], extensions: { cRLNumber: 'auto' }, ...args })
  const verify = () => openssl('verify -crl_check -CRLfile ca.crl -CAfile ca.crt www.crt')
  await expectChange(list({}))
  expect(verify()).toContain('OK')

  const dated = [
    { www: [{ certificate: at('www.crt') }, { reason: 'keyCompromise' }, { revocation_date: '2020-01-02 03:04:05' }] },
  ]
  const expired = { serial_number: '01', not_after: '2001-01-01 00:00:00' }
  expect(await changesOf(list({ revoked: [...dated, expired] }))).toEqual({
    revocations: { added: ['AB:01'], changed: [], removed: [] },
  })
  expect(verify).toThrow('certificate revoked')
  const revoked = [{ serial_number: 'AB01', extensions: { CRLReason: 'keyCompromise' } }]
  const misspelt = await expectNoChange(
    list({ revoked, extensions: { cRLNumber: 'auto', freshestCrl: 'URI:http://a' } }),
  )
  expect(misspelt.warnings).toEqual([expect.stringContaining("'freshestCrl' has no effect")])
  expect(await changesOf(list({ revoked, days_remaining: 150, days_valid: 200 }))).toEqual({ expiration: true })
  expect(openssl('crl -in ca.crl -noout -text')).toMatch(/CRL Number: \s+3\n.*Jan {2}2 03:04:05 2020.*Key Compromise/s)
  expect(await call('verify_crl', { crl: at('ca.crl'), cert: at('ca.crt') })).toBe(true)
})

test('a revocation list of 3,000 entries is read back', async () => {
  const { state, signer } = pkiHost()
  const revoked = Array.from({ length: 3000 }, (_, index) => ({ serial_number: index + 1 }))
  const list = state('crl_managed', 'ca.crl', { ...signer, revoked })
  expect(await list.apply({ test: false })).toMatchObject({ result: true })
  expect((await list.apply({ test: false })).comment).toContain('in the correct state')
})

test('PEM is laid out again however it was mangled, and a key in it stays private', async () => {
  const { state, read, modeOf, at } = pkiHost()
  const pem = read('ca.crt')
  await expectChange(state('pem_managed', 'copy.crt', { text: pem.replaceAll('\n', '') }))
  expect(read('copy.crt')).toBe(pem)
  for (const text of [
    pem.replaceAll('\n', '\\n'),
    pem.replaceAll('\n', ' '),
    `\ufeff${pem.replaceAll('\n', '\r\n')}`,
    at('ca.crt'),
  ])
    await expectNoChange(state('pem_managed', 'copy.crt', { text }))
  await expectRefusal(state('pem_managed', 'copy.crt', { text: pem.slice(0, -30) }))

  await expectChange(state('pem_managed', 'copy.key', { text: read('www.key') }))
  expect(modeOf('copy.key')).toBe(0o600)
  chmodSync(at('copy.key'), 0o640)
  expect(await changesOf(state('pem_managed', 'copy.key', { text: read('ca.key') }))).toEqual({
    diff: '<show_changes=False>',
  })
  expect(modeOf('copy.key')).toBe(0o640)
})
