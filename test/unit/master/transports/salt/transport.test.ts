import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { connect } from 'node:net'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test } from 'vitest'
import { Request, Subscriber } from 'zeromq'
import { newSaltIdentity, SimulatedSaltMinion } from '../../../../../bench/simulated/salt-minion.ts'
import { pack, unpack } from '../../../../../master/transports/salt/wire/msgpack.ts'
import { until } from '../../../../../scripts/fleet/processes.ts'
import { BrineError } from '../../../../../shared/base/errors/brine-error.ts'
import { fromPlain, toPlain } from '../../../../../shared/data/values/convert.ts'
import { Dict } from '../../../../../shared/data/values/dict.ts'
import { MemoryMaster, memoryTree } from './memory-master.ts'

const IDENTITIES = { web: newSaltIdentity(), db: newSaltIdentity() }
const JOB = { jid: '20240101000000000000', user: 'tester', fun: 'test.ping', positional: [], named: new Dict() }

async function startMaster(options = {}) {
  const master = await new MemoryMaster().start(options)
  onTestFinished(() => master.stop())
  return master
}

function minionOf(master, id, setup = {}) {
  const minion = new SimulatedSaltMinion({ id, identity: IDENTITIES[id], retPort: master.options.retPort, ...setup })
  onTestFinished(() => minion.close())
  return minion
}

async function join(master, id, setup = {}) {
  const minion = minionOf(master, id, setup)
  await minion.signIn()
  minion.subscribe()
  await until(`${id} to be ready`, () => master.ready.has(id))
  return minion
}

const ask = async (minion, cmd, fields = {}) =>
  toPlain(await minion.request(cmd, Object.fromEntries(fromPlain(fields))))
const sendOnce = (minion, cmd, fields) => minion.exchange(minion.seal(cmd, fields).message)

describe('identity', () => {
  test('comes from the session key and the token together', async () => {
    const master = await startMaster({ requestTtlSeconds: 60 })
    const web = await join(master, 'web')
    await join(master, 'db')
    const event = { tag: 'x', data: 1 }
    for (const wrong of [
      { id: 'db' },
      { id: 'db', tok: IDENTITIES.db.token },
      { tok: IDENTITIES.db.token },
      { tok: undefined },
      { ts: 1 },
    ])
      expect(await sendOnce(web, '_minion_event', { ...event, ...wrong })).toBe('bad load')
    const posing = minionOf(master, 'db')
    posing.keys = web.keys
    expect(await sendOnce(posing, '_minion_event', event)).toBe('bad load')
    expect(master.events).toEqual([])

    expect(await ask(web, '_pillar', { grains: { id: 'db' } })).toEqual({ owner: 'web' })
    expect(master.grains.get('web').get('id')).toBe('web')
    expect(await minionOf(master, 'web', { identity: IDENTITIES.db }).signIn()).toBe('refused')
    expect(master.ready).toEqual(new Set(['web', 'db']))
  })

  test('ends with the key, even for a pillar that is being rendered, and costs the others nothing', async () => {
    const master = await startMaster()
    const [web, db] = [await join(master, 'web'), await join(master, 'db')]
    master.autoAccept = false
    master.pillar = () => {
      master.deleteKey('web')
      return { secret: 1 }
    }
    expect(await sendOnce(web, '_pillar', { grains: new Dict() })).toBe('bad load')
    expect(await sendOnce(web, '_file_envs')).toBe('bad load')
    expect(await master.transport.minions.deliver('web', JOB)).toBe(false)
    expect((await master.run('db', 'test.ping')).value).toBe(true)
    expect(db.counts.signIns).toBe(1)
  })
})

describe('publications', () => {
  test('go to their minion alone, and not to one that only claims its id', async () => {
    const master = await startMaster()
    const db = await join(master, 'db')
    const web = minionOf(master, 'web')
    await web.signIn()
    const claimant = new Subscriber({ linger: 0 })
    onTestFinished(() => claimant.close())
    claimant.setStringOption(5, 'web')
    claimant.subscribe()
    claimant.connect(`tcp://127.0.0.1:${master.options.publishPort}`)
    const [probe] = await claimant.receive()
    expect(db.keys.publications.open(unpack(probe).get('load'))).toBeUndefined()
    expect(await master.transport.minions.deliver('web', JOB)).toBe(false)

    web.subscribe()
    await master.run('web', 'test.ping')
    expect([web.counts.publications, db.counts.publications, claimant.readable]).toEqual([2, 1, false])
  })

  test('reach only one of two hosts with the same id and key', async () => {
    const master = await startMaster()
    const first = await join(master, 'web')
    master.ready.clear()
    const second = await join(master, 'web')
    await master.run('web', 'test.ping')
    expect([first.counts.publications, second.counts.publications]).toEqual([1, 2])
    second.close()
    await until('the first to be probed again', () => first.counts.publications === 2 && master.ready.has('web'))
  })

  test('are not lost while keys expire', async () => {
    const master = await startMaster({ keyLifetimeSeconds: 2 })
    const web = await join(master, 'web')
    while (web.counts.signIns < 3) expect((await master.run('web', 'test.ping')).value).toBe(true)
  })
})

describe('protocol 2', () => {
  test('is refused unless it is asked for', async () => {
    const master = await startMaster()
    await expect(minionOf(master, 'web', { version: 2 }).signIn()).rejects.toThrow(/bad load/)
    expect(master.log.join()).toContain("'minimum_auth_version: 2'")
    expect(master.signIns).toEqual([])
  })

  test('cannot pose as a newer minion, and its shared key changes when a key is deleted', async () => {
    const master = await startMaster({ minimumAuthVersion: 2 })
    const web = await join(master, 'web', { version: 2 })
    await join(master, 'db')
    const report = { jid: 'req', fun: 'test.ping', tok: undefined }
    expect(await sendOnce(web, '_return', { ...report, id: 'db' })).toBe('bad load')
    await expect(web.request('_return', { ...report, id: undefined })).rejects.toThrow(/denied/)
    expect(master.returns).toEqual([])

    const before = web.keys.publications.key
    master.deleteKey('db')
    expect((await master.run('web', 'test.ping')).value).toBe(true)
    expect(web.keys.publications.key).not.toBe(before)
  })
})

describe('commands', () => {
  test("operators' commands do not exist, in the clear or under a key", async () => {
    const master = await startMaster()
    const web = await join(master, 'web')
    for (const cmd of ['publish', 'wheel', 'runner', 'mk_token', '_prep_auth_info', 'constructor', '__proto__']) {
      expect(await web.exchange(pack(fromPlain({ enc: 'clear', version: 3, load: { cmd } })))).toBe('bad load')
      await expect(web.request(cmd)).rejects.toThrow(/unsupported/)
    }
    await expect(web.request('revoke_auth')).rejects.toThrow(/denied/)
    await expect(web.request('_syndic_return')).rejects.toThrow(/unsupported/)
    expect(await ask(web, '_pillar', { grains: {}, ext: { git: 'x' } })).toEqual({
      _errors: [expect.stringMatching(/sources/)],
    })
  })

  test('files are listed by prefix, and a download stays in the revision that it began in', async () => {
    const master = await startMaster()
    const web = await join(master, 'web')
    const contents = randomBytes(600_000)
    master.tree = memoryTree({ 'a/big': contents, 'b/c': '' }, { directories: ['a/none'], symlinks: { 'b/l': 'c' } })
    expect(await ask(web, '_file_list', { saltenv: 'base', prefix: '/a/' })).toEqual(['a/big'])
    expect(await ask(web, '_file_list_emptydirs')).toEqual(['a/none'])
    expect(await ask(web, '_symlink_list', { prefix: 'b' })).toEqual({ 'b/l': 'c' })
    expect(await ask(web, '_file_hash', { path: '../a/big' })).toBe('')
    expect(await ask(web, '_file_hash_and_stat', { path: 'a/big', saltenv: 2024 })).toEqual(['', null])
    expect(await ask(web, '_serve_file', { path: 'b//c', loc: 0 })).toEqual({ data: '', dest: 'b/c' })

    const { read } = master.tree
    master.tree.read = (...where) => {
      master.tree = memoryTree({ 'a/big': randomBytes(700_000) })
      return read(...where)
    }
    expect((await web.download('a/big')).equals(contents)).toBe(true)
    master.tree.list = () => Promise.reject(new BrineError('unavailable', 'the tree is away'))
    await expect(web.request('_file_list')).rejects.toThrow(/unavailable/)
  })

  test('a return that could not be stored is not acknowledged', async () => {
    const master = await startMaster()
    const web = await join(master, 'web')
    const { storeReturn } = master.services
    master.services.storeReturn = async () => {
      master.services.storeReturn = storeReturn
      throw new BrineError('unavailable', 'the store is away')
    }
    const { message } = web.seal('_return', { jid: JOB.jid, fun: 'test.echo', return: 'x'.repeat(100_000) })
    await web.exchange(message, { timeoutMs: 500, tries: 100 })
    expect(web.counts.timeouts).toBeGreaterThan(0)
    expect(master.returns[0]).toMatchObject({ id: 'web', jid: JOB.jid })
  })
})

describe('bad input', () => {
  test('costs only its own request', async () => {
    const master = await startMaster()
    const web = await join(master, 'web')
    const socket = new Request({ linger: 0 })
    onTestFinished(() => socket.close())
    socket.connect(`tcp://127.0.0.1:${master.options.retPort}`)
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
    expect(master.log.filter((line) => line.includes('\n    at '))).toEqual([])
    expect((await master.run('web', 'test.ping')).value).toBe(true)
  })

  test("Salt's TCP transport and syndics are refused by name", async () => {
    const master = await startMaster()
    const tcp = connect(master.options.retPort, '127.0.0.1').resume()
    tcp.write(pack(fromPlain({ head: { mid: 1 }, body: {} })))
    await once(tcp, 'close')
    expect(master.log.join()).toContain("Salt's TCP and WebSocket transports are not supported")

    const syndic = new Request({ linger: 0, routingId: 'salt-req/syndic/top/1/0' })
    onTestFinished(() => syndic.close())
    syndic.connect(`tcp://127.0.0.1:${master.options.retPort}`)
    await until('the refusal', () => master.log.join().includes('syndics are not supported'))
  })
})
