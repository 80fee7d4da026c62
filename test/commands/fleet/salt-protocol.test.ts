import { once } from 'node:events'
import { connect } from 'node:net'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { Request, Subscriber } from 'zeromq'
import { pack, unpack } from '../../../master/transports/salt/wire/msgpack.ts'
import { Fleet } from '../../../scripts/fleet/fleet.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { until } from '../../support/fleet.ts'
import { health, history, Ledger, occurrences, run, succeeded } from '../../support/jobs.ts'
import { ask, collectEvents, IDENTITIES, moveKey, presentIds, startSaltFleet } from '../../support/salt.ts'
import { scratch } from '../../support/scratch.ts'

const OWNER_PILLAR = { 'top.sls': "base: {'*': [owner]}", 'owner.sls': 'owner: {{ grains.id }}' }
const sendOnce = (minion, cmd, fields = {}) => minion.exchange(minion.seal(cmd, fields).message)

test('identity comes from the session key and the token, and an id belongs to one kind of minion', async () => {
  const { master, minion, join, simulated } = await startSaltFleet({
    pillar: OWNER_PILLAR,
    master: { request_server_ttl: 600 },
    minions: { own: {} },
  })
  const web = await join('web')
  await join('db')
  const events = await collectEvents(master, 'x', 'salt/minion/*', 'salt/job/*')
  const event = { tag: 'x', data: 1 }
  const { token } = IDENTITIES.db
  for (const wrong of [{ id: 'db' }, { id: 'db', tok: token }, { tok: token }, { tok: undefined }, { ts: 1 }])
    expect(await sendOnce(web, '_minion_event', { ...event, ...wrong })).toBe('bad load')
  const posing = simulated('db')
  posing.keys = web.keys
  expect(await sendOnce(posing, '_minion_event', event)).toBe('bad load')
  await ask(web, '_minion_event', { tag: 'salt/job/1/ret/db', data: { id: 'db' } })
  await until('the event', () => events.length > 0)
  expect(events).toMatchObject([{ tag: 'salt/minion/web/salt/job/1/ret/db', data: { id: 'web' } }])
  expect(await ask(web, '_pillar', { grains: { id: 'db', kernel: 'Linux' } })).toEqual({ owner: 'web' })

  await run(master, 'db', 'test.ping')
  const [{ jid }] = await history(master)
  await expect(ask(web, '_return', { jid, fun: 'test.ping', return: false })).rejects.toThrow(/denied/)

  expect(await simulated('web', { identity: IDENTITIES.db }).signIn()).toBe('refused')
  expect(await simulated('own').signIn()).toBe('refused')
  await minion('impostor', { id: 'web' })
    .launch()
    .logs(/denied|another key|different key/)
  expect(await presentIds(master)).toEqual(['db', 'own', 'web'])
  expect(await run(master, 'own', 'test.echo', 'mine')).toEqual(succeeded('mine'))
})

test('deleting a key cuts its minion off, even from a pillar that is being rendered, and costs the others nothing', async () => {
  const ledger = new Ledger()
  const { master, join, simulated } = await startSaltFleet({
    pillar: { ...OWNER_PILLAR, 'owner.sls': `owner: {{ salt['cmd.shell']('${ledger.hold('render')}; echo x') }}` },
    master: { auto_accept: false, max_pending_keys: 2 },
  })
  for (const id of ['web', 'db']) expect(await simulated(id).signIn()).toBe('pending')
  const third = simulated('third')
  third.signIn().catch(() => {})
  await master.daemon.logs(/max_pending_keys/)
  third.close()
  for (const id of ['web', 'db']) await moveKey(master, id, 'accepted')
  const [web, db] = [await join('web'), await join('db')]

  const pillar = sendOnce(web, '_pillar', { grains: new Dict() })
  await ledger.shows('render')
  await moveKey(master, 'web', 'deleted')
  ledger.release('render')
  expect(await pillar).toBe('bad load')
  expect(await sendOnce(web, '_file_envs')).toBe('bad load')
  expect((await health(master)).minions.connected).toBe(1)
  expect(await run(master, 'db', 'test.ping')).toEqual(succeeded(true))
  expect(db.counts.signIns).toBe(1)
})

test('a job goes to one connection that has proved itself, and is not lost while keys expire', async () => {
  const { master, retPort, join } = await startSaltFleet()
  const db = await join('db')
  const first = await join('web')
  const claimant = new Subscriber({ linger: 0 })
  onTestFinished(() => claimant.close())
  claimant.setStringOption(5, 'web')
  claimant.subscribe()
  claimant.connect(`tcp://127.0.0.1:${retPort - 1}`)
  const [probe] = await claimant.receive()
  expect(db.keys.publications.open(unpack(probe).get('load'))).toBeUndefined()
  const clone = await join('web')
  await until('the clone to answer its probe', () => clone.counts.returns > 0)

  expect(await run(master, 'web', 'test.echo', 'once')).toEqual(succeeded('once'))
  expect([first.ran, clone.ran, db.ran, claimant.readable]).toEqual([[], ['test.echo'], [], false])

  await master.stop()
  await master.configure({ publish_session: 2 }).start()
  while (db.counts.signIns < 4) expect(await run(master, 'db', 'test.ping')).toEqual(succeeded(true))
})

test('protocol 2 cannot pose as a newer minion, and its shared key changes when a key is deleted', async () => {
  const { master, join } = await startSaltFleet({ master: { minimum_auth_version: 2 } })
  const web = await join('web', { version: 2 })
  const db = await join('db')
  const report = { jid: 'req', fun: 'test.ping', tok: undefined }
  await ask(web, '_file_envs')
  expect(await sendOnce(web, '_return', { ...report, id: 'db' })).toBe('bad load')
  await expect(web.request('_return', { ...report, id: undefined })).rejects.toThrow(/denied/)
  expect(await history(master)).toEqual([])

  const before = web.keys.publications.key
  db.close()
  await moveKey(master, 'db', 'deleted')
  expect(await run(master, 'web', 'test.ping')).toEqual(succeeded(true))
  expect(web.keys.publications.key).not.toBe(before)
})

test('what is unsupported, too large or malformed costs only its own request, and does not flood the log', async () => {
  const { master, retPort, join, simulated } = await startSaltFleet()
  const web = await join('web')
  await expect(simulated('db', { version: 2 }).signIn()).rejects.toThrow(/bad load/)
  await master.daemon.logs(/'minimum_auth_version: 2'/)
  const tcp = connect(retPort, '127.0.0.1').resume()
  tcp.write(pack(fromPlain({ head: { mid: 1 }, body: {} })))
  await once(tcp, 'close')
  await master.daemon.logs(/Salt's TCP and WebSocket transports are not supported/)
  const syndic = new Request({ linger: 0, routingId: 'salt-req/syndic/top/1/0' })
  syndic.connect(`tcp://127.0.0.1:${retPort}`)
  await master.daemon.logs(/syndics are not supported/).finally(() => syndic.close())

  for (const cmd of ['publish', 'wheel', 'runner', 'mk_token', 'revoke_auth', 'constructor', '__proto__']) {
    expect(await web.exchange(pack(fromPlain({ enc: 'clear', version: 3, load: { cmd } })))).toBe('bad load')
    await expect(web.request(cmd)).rejects.toThrow(/unsupported/)
  }
  const refusedPillar = (reason) => ({ _errors: [expect.stringMatching(reason)] })
  expect(await ask(web, '_pillar', { grains: {}, ext: { git: 'x' } })).toEqual(refusedPillar(/sources/))
  const large = 'x'.repeat(2 ** 20)
  expect(await ask(web, '_pillar', { grains: { large } })).toEqual(refusedPillar(/the grains may take/))
  await expect(ask(web, '_minion_event', { tag: 'x', data: { large } })).rejects.toThrow(/limit/)
  const entries = (prefix) => Object.fromEntries(Array.from({ length: 200 }, (_, n) => [prefix + n, n]))
  await ask(web, '_mine', { data: entries('a') })
  await expect(ask(web, '_mine', { data: entries('b') })).rejects.toThrow(/limit/)
  expect(await sendOnce(web, '_mine', { data: Dict.of({ a: large.repeat(5) }) })).toBe('bad load')

  const socket = new Request({ linger: 0 })
  onTestFinished(() => socket.close())
  socket.connect(`tcp://127.0.0.1:${retPort}`)
  const seed = { seed: 4506, numRuns: 300 }
  const envelope = fc.record({
    enc: fc.constantFrom('aes', 'clear'),
    version: fc.constant(3),
    id: fc.constant('web'),
    load: fc.jsonValue(),
  })
  for (const bytes of fc.sample(fc.oneof(fc.uint8Array(), envelope.map(fromPlain).map(pack)), seed)) {
    await socket.send(bytes)
    expect(unpack((await socket.receive())[0])).toBe('bad load')
  }
  const names = ['path', 'saltenv', 'loc', 'prefix', 'grains', 'opts', 'jid', 'fun', 'tag', 'data', 'events', 'tgt']
  const commands = ['_serve_file', '_file_list', '_master_tops', '_return', '_minion_event', '_mine', '_mine_get']
  const fields = fc.dictionary(fc.constantFrom(...names), fc.jsonValue().map(fromPlain))
  for (const [cmd, load] of fc.sample(fc.tuple(fc.constantFrom(...commands), fields), seed))
    await web.request(cmd, load).catch((error) => expect(error.message).toContain('[invalid'))
  expect(await run(master, 'web', 'test.ping')).toEqual(succeeded(true))
  const { lanes } = await health(master)
  expect(Object.keys(lanes).filter((name) => lanes[name].recent.failed > 0)).toEqual([])
  expect(occurrences(master.log, "Salt's port")).toBeLessThan(100)
})

test('Salt minions leave file descriptors for operators', async () => {
  const { master, retPort, join } = await startSaltFleet()
  await master.stop()
  await master.start({ through: ['prlimit', '--nofile=256:256'] })
  await join('web')
  const sockets = Array.from({ length: 256 }, () => connect(retPort, '127.0.0.1').on('error', () => {}))
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy()
  })
  await master.daemon.logs(/at its limit of 256 open files/)
  expect(await run(master, 'web', 'test.ping')).toEqual(succeeded(true))
})

test.each([
  [{ salt_minions: true, transport: 'tcp' }, /'transport'.*TCP and WebSocket transports are not supported/],
  [{ salt_minions: true, order_masters: true }, /'order_masters'.* is not supported/],
  [{ master_sign_pubkey: true }, /needs 'salt_minions: True'/],
])('a master with %j does not start', async (settings, reason) => {
  const fleet = await Fleet.create(scratch(), settings)
  onTestFinished(() => fleet.destroy())
  expect((await fleet.master.launch().ended()).stderr).toMatch(reason)
})
