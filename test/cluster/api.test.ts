import { expect, onTestFinished, test } from 'vitest'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { apiSettings, Client, EVERYTHING, PASSWORD } from '../support/api.ts'
import { startCluster } from '../support/cluster-fleet.ts'
import { until } from '../support/fleet.ts'
import { Browser, startProvider } from '../support/openid-provider.ts'
import { startReceiver } from '../support/receiver.ts'

test('a token from one master works on another, revocation reaches it, and the webhook outlives a master', async () => {
  const receiver = await startReceiver()
  const ports = [await freePortPair(), await freePortPair()]
  const { masters, minion } = await startCluster({
    states: { 'top.sls': "base: {'*': [fine]}", 'fine.sls': 'all well: test.nop' },
    master: await apiSettings({ ada: EVERYTHING }, { webhook_url: `http://127.0.0.1:${receiver.port}/` }),
    each: ports.map((api_port) => ({ api_port })),
  })
  const [first, second] = masters
  await minion('web1', [first]).start()
  await second.sees('web1')

  const onFirst = await Client.of('ada', first, ports[0])
  const [{ token }] = (await onFirst.post('/login', { username: 'ada', password: PASSWORD })).body.return
  const onSecond = new Client(`http://127.0.0.1:${ports[1]}`, token)
  const events = await onSecond.listen('/events')
  const highstate = { client: 'local', tgt: 'web1', fun: 'state.apply', full_return: true }
  const taken = (await onSecond.run(highstate)).web1
  await events.next(new RegExp(`${taken.jid}/ret/web1`))
  expect((await onSecond.get('/v1/fleet')).body.minions).toMatchObject([
    { connected: true, highstate: { verdict: 'converged' } },
  ])
  await until('the report to be posted', async () => (await second.client.ask('health', {})).webhook.queued === 0)

  await new Client(onFirst.url, token).post('/logout')
  expect((await onSecond.get('/keys')).status).toBe(401)
  await events.ended

  receiver.answer = () => 503
  const held = (await onFirst.run(highstate)).web1
  const isPosting = async (master) => (await master.client.ask('outbox', { limit: 1 })) !== null
  await ((await isPosting(first)) ? first : second).stop('SIGKILL')
  receiver.answer = () => 200
  await until('the other master to post the report', () => receiver.taken.some(({ body }) => body.jid === held.jid))
  expect(receiver.taken[0].body.jid).toBe(taken.jid)
})

test('a sign-in at a provider may end on another master, and all of them share its one-time refresh tokens', async () => {
  const ports = [await freePortPair(), await freePortPair()]
  const urls = ports.map((port) => `http://127.0.0.1:${port}`)
  const provider = await startProvider(urls[1])
  onTestFinished(provider.close)
  const external_auth = { oidc: { 'sre%': ['@observe'] } }
  await startCluster({
    master: await apiSettings({}, { ...provider.settings(), external_auth, eauth_recheck_seconds: 0.01 }),
    each: ports.map((api_port) => ({ api_port })),
  })
  provider.signInAs('ada', { groups: ['sre'] })
  const { token } = await new Browser().signIn(urls[0])
  const clients = urls.flatMap((url) => [new Client(url, token), new Client(url, token)])
  const statuses = () => Promise.all(clients.map(async (client) => (await client.get('/v1/whoami')).status))
  while (provider.refreshes() < 5) expect(await statuses()).toEqual([200, 200, 200, 200])

  provider.accounts.set('ada', { groups: [] })
  await until('every master to refuse her', async () => (await statuses()).every((status) => status === 401))
})
