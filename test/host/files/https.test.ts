import { createHash } from 'node:crypto'
import { beforeAll, expect, test, vi } from 'vitest'
import { expectChange } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
const source = 'https://127.0.0.1:8443/payload'
const source_hash = createHash('sha256').update('payload\n').digest('hex')

beforeAll(async () => {
  await system.sh(`mkdir /srv/web; cd /srv/web; echo payload >payload
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert \\
      -subj /CN=throwaway -addext subjectAltName=IP:127.0.0.1
    systemd-run --same-dir openssl s_server -quiet -WWW -accept 127.0.0.1:8443 -key key -cert cert`)
  await vi.waitFor(() => system.sh(`curl -sfk ${source}`), 60_000)
})

test('verify_ssl: false takes a source whose certificate is unknown', async () => {
  const name = '/srv/unverified'
  await expectChange(stateIn(system, 'file.managed', { name, source, source_hash, verify_ssl: false }))
  expect(await system.read(name)).toBe('payload\n')
})

test('an https source is refused until the host trusts its certificate, even within one run', async () => {
  const download = (name) => `{file.managed: [name: ${name}, source: '${source}', source_hash: ${source_hash}]}`
  const { before, after } = await applySls(
    system,
    `before: ${download('/srv/before')}
cp /srv/web/cert /usr/local/share/ca-certificates/ours.crt && update-ca-certificates: cmd.run
after: ${download('/srv/after')}`,
  )
  expect(before).toMatchObject({ result: false, comment: expect.stringContaining('self-signed certificate') })
  expect(after.result, after.comment).toBe(true)
  expect([await system.read('/srv/before'), await system.read('/srv/after')]).toEqual([undefined, 'payload\n'])
})

test("Red Hat's bundle of authorities is found", async () => {
  await system.sh(`rm /etc/ssl/certs/ca-certificates.crt
    install -D /srv/web/cert /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem`)
  expect(await system.call('http.query', source)).toEqual({ body: 'payload\n' })
})

test('an address that takes a second to answer is not given up for a dead one', async () => {
  // The first packet is lost, and is sent again after a second. The other address has no route.
  await system.sh(`printf '127.0.0.1 far\\n2001:db8::1 far\\n' >>/etc/hosts
    ip address add 198.51.100.1/32 dev lo; ip address add fd00::1/128 dev lo
    nft 'add table ip slow; add chain ip slow in { type filter hook input priority 0; }
      add rule ip slow in tcp dport 8443 quota until 100 bytes counter drop'`)
  expect(await system.call('http.query', 'https://far:8443/payload', 'verify_ssl=False')).toEqual({ body: 'payload\n' })
  expect(await system.sh('nft list table ip slow')).toContain('packets 1 ')
})
