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
