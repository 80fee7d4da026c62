import { readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { expect, test } from 'vitest'
import { httpRequest } from '../../../shared/system/http/client.ts'
import { apiSettings, Client, EVERYTHING, PASSWORD } from '../../support/api.ts'
import { selfSigned } from '../../support/certificates.ts'
import { startFleet, until } from '../../support/fleet.ts'
import { startReceiver } from '../../support/receiver.ts'

test('with a certificate the API speaks only TLS, and its cookie is for TLS alone', async () => {
  const { cert, key } = selfSigned()
  const settings = await apiSettings({ ada: EVERYTHING }, { api_ssl_crt: cert, api_ssl_key: key })
  const { master } = await startFleet({ master: settings })
  const plain = await Client.of('ada', master, settings.api_port)
  await expect(plain.get('/healthz')).rejects.toThrow()

  const { status, headers } = await httpRequest({
    url: `https://127.0.0.1:${settings.api_port}/login`,
    method: 'POST',
    caBundle: cert,
    headers: [['content-type', 'application/json']],
    body: JSON.stringify({ username: 'ada', password: PASSWORD }),
  })
  expect([status, headers.get('set-cookie')]).toEqual([200, expect.stringMatching(/; Secure/)])
})

test("the webhook checks the receiver's certificate, and shows its own", async () => {
  const [server, own] = [selfSigned(), selfSigned()]
  const tls = {
    cert: readFileSync(server.cert),
    key: readFileSync(server.key),
    ca: readFileSync(own.cert),
    requestCert: true,
  }
  const receiver = await startReceiver((listener) => createServer(tls, listener))
  const { master } = await startFleet({
    states: { 'top.sls': "base: {'*': [fine]}", 'fine.sls': 'all well: test.nop' },
    minions: { web1: {} },
    master: { webhook_url: `https://127.0.0.1:${receiver.port}/`, webhook_ssl_crt: own.cert, webhook_ssl_key: own.key },
  })
  await master.brine('web1', 'state.apply')
  await master.daemon.logs(/the webhook is behind.*self-signed certificate/)
  expect(receiver.taken).toEqual([])

  await master.stop()
  await master.configure({ webhook_ca_bundle: server.cert }).start()
  expect((await until('the report', () => receiver.taken[0])).body.id).toBe('web1')
})
