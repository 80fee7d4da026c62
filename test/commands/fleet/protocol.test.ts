import { randomBytes } from 'node:crypto'
import { rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { curveKeyPair, Dealer, Subscriber } from 'zeromq'
import { BODIES } from '../../../master/transports/brine/schemas.ts'
import { reportOf, upload } from '../../../minion/jobs/reports.ts'
import { fetchPillar } from '../../../minion/runtime/master-upstream.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { pack, unpack } from '../../../shared/protocol/frames.ts'
import { MAX_REQUEST_BYTES } from '../../../shared/protocol/limits.ts'
import type { Manifest, Publication } from '../../../shared/protocol/messages.ts'
import { KeyPair, unseal, z85 } from '../../../shared/system/crypto/keys.ts'
import { json, startFleet } from '../../support/fleet.ts'
import { dial, signedIn } from '../../support/peer.ts'
import { scratch } from '../../support/scratch.ts'

const result = (jid: string, value: string) => reportOf({ jid, origin: 'master' }, { value, retcode: 0 })
const jidOf = ({ stdout }: { stdout: string }) => /\d{20}/.exec(stdout)?.[0] as string

test('before sign-in, only the handshake is answered', async () => {
  const { fleet } = await startFleet()
  for (const type of Object.keys(BODIES).filter((name) => name !== 'challenge' && name !== 'signIn')) {
    await expect((await dial(fleet.port)).ask(type, {}), type).rejects.toMatchObject({ fault: 'noSession' })
  }
})

test("a session has no operator's powers, and its token works on no other connection", async () => {
  const { fleet } = await startFleet()
  const web1 = await signedIn(fleet.port, 'web1')
  for (const type of ['submit', 'moveKeys', 'constructor', '__proto__']) {
    await expect(web1.ask(type, {})).rejects.toThrow('no such request')
  }
  const other = await dial(fleet.port)
  other.connection.token = web1.session.token
  await expect(other.ask('heartbeat', {})).rejects.toMatchObject({ fault: 'noSession' })
})

test('a sign-in must prove the secret key, for this id, connection and challenge', async () => {
  const { fleet } = await startFleet()
  const keys = new KeyPair()
  const [honest, other] = [await dial(fleet.port), await dial(fleet.port)]
  const application = await honest.application('web1', keys)
  const refused = async (claim: object) => expect(other.ask('signIn', claim)).rejects.toMatchObject({ code: 'denied' })

  await refused(application)
  await refused(await other.application('web1', new KeyPair(), { publicKey: keys.publicKey }))
  await refused({ ...(await other.application('db1', keys)), id: 'web1' })
  await refused(await other.application('web1', keys, { challenge: randomBytes(38) }))
  await refused(await other.application('web1', keys, { publicKey: new Uint8Array(32) }))
  for (const id of ['', '../x', 'a\nb', 'x'.repeat(256)]) {
    await expect(other.ask('signIn', await other.application(id, keys))).rejects.toThrow("'id'")
  }
  expect(await honest.ask('signIn', application)).toMatchObject({ outcome: 'accepted' })
})

test('pillar is rendered for the id of the session, whatever the grains say', async () => {
  const { fleet } = await startFleet({
    pillar: {
      'top.sls': "base: {'*': [who], 'id:db1': [match: grain, db]}",
      'who.sls': 'who: {{ grains.id }}',
      'db.sls': 'secret: 1',
    },
  })
  const { ask } = await signedIn(fleet.port, 'web1')
  expect([...(await fetchPillar({ request: ask }, {}, Dict.of({ id: 'db1' })))]).toEqual([['who', 'web1']])
})

test('a report is taken once, and only from a minion that the job was sent to', async () => {
  const { fleet, master } = await startFleet()
  const [web1, db1] = [await signedIn(fleet.port, 'web1'), await signedIn(fleet.port, 'db1')]
  const jid = jidOf(await master.brine('web1', 'cmd.run', 'id', '--async'))

  expect((await db1.ask('owed', { after: '' })).jobs).toEqual([])
  expect(await db1.ask('claim', { jid })).toEqual({ granted: false })
  await expect(upload({ request: db1.ask }, result(jid, 'forged'))).rejects.toThrow('was not sent to db1')
  const large = randomBytes(2_000_000).toString('hex')
  await upload({ request: web1.ask }, result(jid, large))
  await upload({ request: web1.ask }, result(jid, 'second'))
  expect(json(await master.run('jobs.lookup_jid', jid, '--out=json'))).toEqual({ web1: large })
})

test("a new key under an old id inherits none of the old one's jobs", async () => {
  const { fleet, master } = await startFleet()
  const old = await signedIn(fleet.port, 'web1')
  const jid = jidOf(await master.brine('web1', 'cmd.run', 'secret', '--async', '--ttl=600'))
  await master.key('-yd', 'web1')
  await expect(old.ask('heartbeat', {})).rejects.toMatchObject({ fault: 'noSession' })
  expect((await (await signedIn(fleet.port, 'web1')).ask('owed', { after: '' })).jobs).toEqual([])
  expect(json(await master.run('jobs.list_job', jid, '--out=json')).Status).toEqual({ web1: 'cancelled' })
})

test('a job on the bus can be read by its own minion alone', async () => {
  const { fleet, master } = await startFleet()
  const [web1, db1] = [await signedIn(fleet.port, 'web1'), await signedIn(fleet.port, 'db1')]
  const listener = new Subscriber({ linger: 0 })
  onTestFinished(() => listener.close())
  listener.subscribe()
  listener.connect(web1.endpoints.bus)
  await listener.receive()
  await master.brine('web1', 'cmd.run', 'a-secret-argument', '--async')

  const [topic, sealed] = await listener.receive()
  expect(Buffer.concat([topic, sealed]).toString('latin1')).not.toMatch(/web1|cmd\.run|secret/)
  expect(unseal(sealed, db1.session.busKey)).toBeUndefined()
  expect((unpack(unseal(sealed, web1.session.busKey)) as Publication).job?.fun).toBe('cmd.run')
})

test('a malformed or oversized message costs only its own request', async () => {
  const { fleet, master } = await startFleet({ minions: { web1: {} } })
  const peer = await signedIn(fleet.port, 'db1')
  const nested = Buffer.concat([Buffer.alloc(100_000).fill(Buffer.of(0x92, 0)), Buffer.of(0)])
  const bad: [string, unknown][] = [
    ['claim', { jid: '../../etc' }],
    ['claim', null],
    ['grains', { grains: nested }],
    ['grains', { grains: Buffer.of(0xdd, 0xff, 0xff, 0xff, 0xff) }],
    ['grains', { grains: encodeValue(['not a dict']) }],
    ['grains', { grains: Buffer.alloc(2_000_000) }],
    ['report', { ...result('1'.repeat(20), 'x'), offset: 5, size: 2 }],
    ['report', { ...result('1'.repeat(20), 'x'), offset: 0, size: 2 ** 40 }],
    ['files', { saltenv: 'base', wanted: Array(200).fill({ hash: 'a', offset: 0, length: 500_000 }) }],
  ]
  for (const [type, body] of bad)
    await expect(peer.ask(type, body), type).rejects.toMatchObject({ code: expect.stringMatching(/invalid|limit/) })
  expect(await peer.ask('heartbeat', {})).toMatchObject({ renew: false })

  const { publicKey, secretKey } = curveKeyPair()
  const raw = new Dealer({
    curveServerKey: z85(peer.masterKey),
    curvePublicKey: publicKey,
    curveSecretKey: secretKey,
    linger: 0,
  })
  onTestFinished(() => raw.close())
  raw.connect(peer.endpoints.request)
  for (const frames of [[''], [nested], [randomBytes(100), randomBytes(100)]]) await raw.send(frames)
  await raw.send([pack({ version: 0, id: 7, type: 'challenge', timeoutMs: 1000 }), pack({})])
  expect(unpack((await raw.receive())[0])).toMatchObject({ id: 7, code: 'unsupported' })
  await raw.send(Buffer.alloc(2 * MAX_REQUEST_BYTES))

  expect((await master.brine('web1', 'test.ping')).status).toBe(0)
  expect(master.log).not.toMatch(/ERROR/)
})

test('a report that cannot be read spoils no other, and sends the terminal no control sequence', async () => {
  const { fleet, master } = await startFleet()
  const [web1, web2] = [await signedIn(fleet.port, 'web1'), await signedIn(fleet.port, 'web2')]
  const jid = jidOf(await master.brine('*', 'cmd.run', 'id', '--async'))
  await upload({ request: web1.ask }, { ...result(jid, ''), payload: Uint8Array.of(2, 1, 2, 3) })
  await upload({ request: web2.ask }, result(jid, '\x1b[2Jfine'))
  const { stdout } = await master.run('jobs.lookup_jid', jid)
  expect(stdout).toMatch(/web1:\n.*cannot be read[\s\S]*web2:\n.*fine/)
  expect(stdout).not.toContain('\x1b')
})

test('the file server offers only regular files that are really inside its roots', async () => {
  const outside = scratch({ secret: 'outside', 'allowed/formula.sls': 'a: test.nop' })
  const { fleet, master } = await startFleet({
    states: { 'a.txt': 'inside', 'b.swp': 'ignored', '.git/config': 'history' },
    master: { file_ignore_glob: ['*.swp'], fileserver_symlink_roots: [join(outside, 'allowed')] },
  })
  const link = (target: string, name: string) => symlinkSync(target, join(fleet.states, name))
  link('a.txt', 'alias.txt')
  link(join(outside, 'secret'), 'leak')
  link(outside, 'leaks')
  link(join(outside, 'allowed'), 'formulas')
  link('.', 'loop')
  const { ask } = await signedIn(fleet.port, 'web1')
  const filesIn = async (saltenv: string) => (unpack((await ask('manifest', { saltenv })).manifest) as Manifest).files

  const files = await filesIn('base')
  expect(files.map(([path]) => path)).toEqual(['a.txt', 'alias.txt', 'formulas/formula.sls'])
  await master.daemon?.logs(/salt:\/\/leak is not served/)
  expect(await filesIn('../..')).toEqual([])

  const piece = async (hash: string) =>
    (await ask('files', { saltenv: 'base', wanted: [{ hash, offset: 0, length: 99 }] })).pieces[0]
  expect(String(await piece(files[0][1]))).toBe('inside')
  expect(await piece(join(outside, 'secret'))).toBeNull()
  rmSync(join(fleet.states, 'a.txt'))
  link(join(outside, 'secret'), 'a.txt')
  expect(await piece(files[0][1])).toBeNull()
})

test("the operators' socket wants the token of this run of the master", async () => {
  const { master } = await startFleet()
  writeFileSync(join(master.folder, 'var/run/brine/master/brine/token'), 'guess\n')
  expect(await master.key('-L')).toMatchObject({ status: 77, stderr: expect.stringMatching(/token is not valid/) })
})
