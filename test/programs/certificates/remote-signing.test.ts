import { mkdirSync, readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { json, startFleet } from '../../support/fleet.ts'
import { filesHolding, overhear } from '../../support/leaks.ts'
import { pki } from './openssl.ts'

const PASSPHRASE = 'marker-of-the-ca'
const DAY = 86_400

async function startSigning() {
  const [ca, web] = [pki(), pki()]
  ca.openssl(`pkey -in ca.key -aes256 -passout pass:${PASSPHRASE} -out locked.key`)
  mkdirSync(ca.at('issued'))
  const www = {
    minions: 'web*',
    signing_private_key: ca.at('locked.key'),
    signing_private_key_passphrase: PASSPHRASE,
    signing_cert: ca.at('ca.crt'),
    O: 'Org',
    basicConstraints: 'critical, CA:false',
    subjectKeyIdentifier: 'hash',
    authorityKeyIdentifier: 'keyid',
    days_valid: 30,
    copypath: ca.at('issued'),
    prepend_cn: true,
  }
  const started = await startFleet({
    master: { peer: { 'web1|db': [{ ca: ['x509.sign_remote_certificate'] }] } },
    pillar: { 'top.sls': 'base: {ca: [ca]}', 'ca.sls': JSON.stringify({ x509_signing_policies: { www } }) },
    states: {
      'www.sls': `
${web.at('www.crt')}:
  x509.certificate_managed:
    - ca_server: ca
    - signing_policy: www
    - private_key: ${web.at('www.key')}
    - CN: {{ grains.id }}
    - subjectAltName: DNS:www.test
    - basicConstraints: CA:true
    - days_remaining: 7
`,
    },
    minions: { ca: {}, web1: {}, db: {} },
  })
  async function apply(id: string, ...words: string[]) {
    return Object.values(json(await started.master.brine(id, 'state.apply', 'www', '--out=json', ...words))[id])[0]
  }
  return { ...started, ca, web, apply }
}

test("one minion signs another's certificate, and renews it when it is due", async () => {
  const { master, minion, ca, web, apply } = await startSigning()
  const events = await overhear(master)
  const issued = () => readdirSync(ca.at('issued'))
  const verify = () => web.openssl('verify -verify_hostname www.test -CAfile', ca.at('ca.crt'), 'www.crt')

  expect(await apply('web1', 'test=True')).toMatchObject({ result: null, changes: { created: web.at('www.crt') } })
  expect(issued()).toEqual([])
  expect(await apply('web1')).toMatchObject({ result: true, changes: { created: web.at('www.crt') } })
  expect(verify()).toContain('OK')
  expect(web.openssl('x509 -in www.crt -noout -subject -ext basicConstraints')).toMatch(
    /O ?= ?Org, CN ?= ?web1.*CA:FALSE/s,
  )
  expect((await apply('web1')).changes).toEqual({})
  expect(issued()).toEqual([expect.stringMatching(/^web1-[\da-f]+\.crt$/)])

  // The same certificate, as it will be with five days left.
  web.openssl('x509 -in www.crt -x509toreq -key www.key -copy_extensions copy -out www.csr')
  const again = 'x509 -req -in www.csr -copy_extensions copy -days 5 -out www.crt'
  web.openssl(again, '-CA', ca.at('ca.crt'), '-CAkey', ca.at('ca.key'))
  expect(await apply('web1')).toEqual(expect.objectContaining({ result: true, changes: { expiration: true } }))
  expect(verify()).toContain('OK')
  web.openssl(`x509 -in www.crt -noout -checkend ${29 * DAY}`)
  expect(issued()).toHaveLength(2)

  const refused = await apply('db')
  expect(refused).toMatchObject({ result: false, comment: expect.stringContaining('db is not permitted') })
  expect((await apply('ca')).comment).toContain('peer does not let ca run x509.sign_remote_certificate')

  // A caller chooses no path on the signer: none to read, and none to write.
  async function ask(request) {
    const arg = JSON.stringify(['www', request])
    const words = ['publish.publish', 'ca', 'x509.sign_remote_certificate', arg, 'timeout=60', '--out=json']
    return json(await minion('web1').call(...words)).local.ca
  }
  expect((await ask({ public_key: ca.at('ca.key') })).errors).toEqual(['public_key must be sent as DER or PEM'])
  expect((await ask({ private_key: ca.at('ca.key') })).errors).toEqual([expect.stringContaining('needs private_key')])
  expect((await ask({ public_key: web.openssl('pkey -in www.key -pubout'), CN: '../out' })).errors).toEqual([])
  expect(issued()).toContainEqual(expect.stringMatching(/^\.\._out-/))

  const shown = [await events(), master.log, ...['ca', 'web1'].map((id) => minion(id).log)].join('\n')
  for (const secret of [PASSPHRASE, web.read('www.key').split('\n')[1]]) {
    expect(shown).not.toContain(secret)
    expect(filesHolding(secret, minion('web1').folder, minion('db').folder)).toEqual([])
  }
  expect(master.log).toContain('refused a peer call')
})
