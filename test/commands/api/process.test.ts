import { once } from 'node:events'
import { createServer } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { Fleet } from '../../../scripts/fleet/fleet.ts'
import { apiSettings, Client, EVERYTHING } from '../../support/api.ts'
import { json, startFleet, until } from '../../support/fleet.ts'
import { scratch } from '../../support/scratch.ts'

test('the API starts on loopback with no user and no client, comes back if it dies, and ends with the master', async () => {
  const settings = await apiSettings({ '*': EVERYTHING }, { netapi_enable_clients: undefined })
  const { master } = await startFleet({ master: settings })
  const [, url, pid] = /the console are at (\S+), in process (\d+)/.exec(master.log)
  expect(url).toBe(`http://127.0.0.1:${settings.api_port}`)
  expect(json(await master.run('--out=json', 'api.list_users'))).toEqual({})

  const ada = await Client.of('ada', master, settings.api_port)
  const disabled = { status: 400, error: expect.stringMatching(/^Client disabled/) }
  for (const path of ['/', '/minions'])
    expect((await ada.post(path, { client: 'local', tgt: '*', fun: 'test.ping' })).body).toEqual(disabled)
  expect((await ada.post('/v1/jobs', { tgt: '*', fun: 'test.ping' })).body).toEqual(disabled)
  for (const path of ['/jobs', '/keys', '/v1/keys']) expect((await ada.get(path)).body).toEqual(disabled)

  const isReady = () =>
    ada.get('/readyz').then(
      ({ status }) => status === 200,
      () => false,
    )
  process.kill(Number(pid), 'SIGKILL')
  await master.daemon.logs(/the API process ended \(SIGKILL\)/)
  await until('the API to come back', isReady)
  expect((await ada.get('/v1/whoami')).body.user).toBe('ada')

  await master.stop('SIGKILL')
  await until('the port to close', () =>
    ada.get('/healthz').then(
      () => false,
      () => true,
    ),
  )
})

async function refusal(settings: object): Promise<string> {
  const fleet = await Fleet.create(scratch(), await apiSettings({}, settings))
  onTestFinished(() => fleet.destroy())
  const { status, stderr } = await fleet.master.launch().ended()
  expect(status).not.toBe(0)
  expect(stderr).not.toMatch(/\n\s+at /)
  return stderr
}

test.each([
  [{ external_auth: { file: { ada: ['.*'] } } }, /'external_auth': the back end 'file' is not supported/],
  [{ netapi_enable_clients: ['local', 'ssh'] }, /'netapi_enable_clients': the client 'ssh' is not supported/],
  [{ api_ssl_key: '/nowhere.pem' }, /'api_ssl_key' needs 'api_ssl_crt'/],
  [{ api_ssl_crt: '/dev/null' }, /must name a certificate and its key/],
  [{ api_port: undefined, webhook_url: 'ftp://127.0.0.1/' }, /'webhook_url' must be an http/],
])('the master does not start with %j', async (settings, message) => {
  expect(await refusal(settings)).toMatch(message)
})

test("the master does not start if the API's port is taken", async () => {
  const holder = createServer().listen(0, '127.0.0.1')
  await once(holder, 'listening')
  onTestFinished(() => void holder.close())
  expect(await refusal({ api_port: holder.address().port })).toMatch(/EADDRINUSE.*check api_interface and api_port/)
})
