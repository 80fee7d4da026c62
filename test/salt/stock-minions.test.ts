import { createPublicKey, randomBytes } from 'node:crypto'
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFailed, test } from 'vitest'
import { newSaltIdentity } from '../../bench/simulated/salt-minion.ts'
import { fingerprint } from '../../master/transports/salt/wire/rsa.ts'
import { until } from '../../scripts/fleet/processes.ts'
import { installSalt, SaltHost, type SaltProcess } from '../../scripts/fleet/salt.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { float } from '../../shared/data/values/value.ts'
import { MemoryMaster, memoryTree } from '../unit/master/transports/salt/memory-master.ts'

const BLOB = randomBytes(1_200_000)
const FILES = {
  'top.sls': "base:\n  '*': [site]\n",
  'site/init.sls': `
{{ grains.sandbox }}/owner:
  file.managed:
    - contents_pillar: owner
{{ grains.sandbox }}/blob:
  file.managed:
    - source: salt://site/blob
    - mode: keep
{{ grains.sandbox }}/tree:
  file.recurse:
    - source: salt://site/tree
    - include_empty: True
    - keep_symlinks: True
`,
  'site/blob': BLOB,
  'site/tree/empty-file': '',
  'site/tree/crème.txt': 'brûlée\n',
  '_modules/custom.py': `
import datetime
def answer():
    return {2: b"\\xff\\x00", 1: 1.0, "long": 2**70, "when": datetime.datetime(2024, 2, 29, 1, 2, 3, 4)}
`,
}

/** One minion has Salt's defaults. The other has every option that changes the protocol. */
const STRICT = {
  zmq_filtering: true,
  sign_pub_messages: true,
  minion_sign_messages: true,
  verify_master_pubkey_sign: true,
  always_verify_signature: true,
  encryption_algorithm: 'OAEP-SHA224',
  signing_algorithm: 'PKCS1v15-SHA224',
}

describe.each([
  ['3006', 'default'],
  ['3008', 'default'],
  ['3006', 'strict'],
  ['3008', 'strict'],
])('a stock %s minion with %s options', (series, kind) => {
  const id = `stock-${series}`
  const master = new MemoryMaster()
  let root: string
  let host: SaltHost
  let daemon: SaltProcess
  const showLogs = () => onTestFailed(() => console.log(daemon.stderr.slice(-4000), master.log))

  beforeAll(async () => {
    const venv = await installSalt(series)
    root = mkdtempSync(join(tmpdir(), 'brine-'))
    const [keys, signer] = [newSaltIdentity(), newSaltIdentity()]
    const strict = kind === 'strict'
    master.autoAccept = false
    master.tree = memoryTree(FILES, { directories: ['site/tree/hollow'], symlinks: { 'site/tree/link': 'crème.txt' } })
    await master.start(
      strict ? { keys: { ...keys, endorsement: signer.privateKey }, publishSigning: 'PKCS1v15-SHA224' } : { keys },
    )
    host = SaltHost.minion(venv, root, id, master.options.retPort, {
      grains: { sandbox: root },
      master_finger: fingerprint(keys.publicKey),
      ...(strict && STRICT),
    })
    const signerPem = createPublicKey(signer.privateKey).export({ type: 'spki', format: 'pem' })
    writeFileSync(join(host.pkiDir, 'master_sign.pub'), signerPem)
    daemon = host.start()
  }, 600_000)

  afterAll(async () => {
    await host?.stop()
    await master.stop()
    rmSync(root, { recursive: true, force: true, maxRetries: 5 })
  })

  test('waits to be accepted, then is present and answers', async () => {
    showLogs()
    master.accepted.set(id, await until('its key', () => master.pending.get(id), 110_000))
    expect(await master.run(id, 'test.ping')).toMatchObject({ value: true, retcode: 0, success: true })
    expect(master.ready).toEqual(new Set([id]))
    expect(master.returns).toHaveLength(1)
    expect(master.grains.get(id).get('sandbox')).toBe(root)
    await until('its start event', () => master.events.some(({ tag }) => tag === `salt/minion/${id}/start`))
    expect(master.log).toEqual([])
  })

  test('keeps working through a restart of the master, without signing in', async () => {
    showLogs()
    await master.stop()
    expect(master.ready.size).toBe(0)
    master.signIns = []
    await master.start()
    expect((await master.run(id, 'test.echo', ['again'])).value).toBe('again')
    expect(master.signIns).toEqual([])
  })

  if (kind === 'strict') return

  test('applies a highstate and syncs a module', async () => {
    showLogs()
    const highstate = await master.run(id, 'state.apply')
    expect(Object.values(highstate.value).map((state) => state.result || state)).toEqual([true, true, true])
    expect(highstate).toMatchObject({ retcode: 0, outputter: 'highstate' })
    expect(readFileSync(join(root, 'owner'), 'utf8')).toBe(`${id}\n`)
    expect(readFileSync(join(root, 'blob')).equals(BLOB)).toBe(true)
    expect(statSync(join(root, 'blob')).mode & 0o777).toBe(0o750)
    expect(readFileSync(join(root, 'tree/link'), 'utf8')).toBe('brûlée\n')
    expect(readFileSync(join(root, 'tree/empty-file'), 'utf8')).toBe('')
    expect(existsSync(join(root, 'tree/hollow'))).toBe(true)

    expect([...(await master.run(id, 'custom.answer')).raw]).toEqual([
      [2, Uint8Array.of(0xff, 0)],
      [1, float(1)],
      ['long', String(2n ** 70n)],
      ['when', '2024-02-29T01:02:03.000004'],
    ])
    expect(master.log).toEqual([])
  })

  test('takes arguments as they are, and reports failure', async () => {
    showLogs()
    const positional = ['123', 2 ** 40, -70_000, null, [true]]
    const { value, call } = await master.run(id, 'test.arg_clean', positional, { x: 'a=b' })
    expect(value).toEqual({ args: positional, kwargs: { x: 'a=b' } })
    expect([call.positional, [...call.named]]).toEqual([positional, [['x', 'a=b']]])
    expect(await master.run(id, 'test.retcode', [7])).toMatchObject({ retcode: 7, success: false })
  })

  test('uses the mine, and fires events', async () => {
    showLogs()
    await master.run(id, 'mine.send', ['word'], { mine_function: 'test.echo', text: 'hi', allow_tgt: 'stock-*' })
    const entry = await until('the entry', () => master.mine.get(id)?.find(({ name }) => name === 'word'))
    expect(entry).toEqual({ name: 'word', value: 'hi', readers: { target: 'stock-*', targetType: 'glob' } })
    expect((await master.run(id, 'mine.get', ['*', 'word'])).value).toEqual({ [id]: 'hi' })
    expect((await master.run(id, 'mine.get', ['*', 'word,other'])).value).toEqual({ word: { [id]: 'hi' } })
    await master.run(id, 'event.send', ['site/deployed', { build: 7 }])
    const event = await until('the event', () => master.events.find(({ tag }) => tag === 'site/deployed'))
    expect(event).toMatchObject({ id, data: { build: 7 }, batched: false })
  })

  test('fails with a reason where the master refuses', async () => {
    showLogs()
    const { value, success } = await master.run(id, 'publish.publish', ['*', 'test.ping'])
    expect([success, value]).toEqual([false, expect.stringContaining("unsupported: see master's log")])
    expect(master.log.at(-1)).toContain('peer publishing is not supported')
  })

  test('serves salt-call, and records its result', async () => {
    showLogs()
    const { stdout } = await host.run('salt-call', '--out=json', 'cp.get_file_str', 'salt://top.sls')
    expect(JSON.parse(stdout)).toEqual({ local: FILES['top.sls'] })
    expect(master.returns.at(-1)).toMatchObject({
      jid: undefined,
      value: FILES['top.sls'],
      call: { fun: 'cp.get_file_str' },
    })
  })

  test('loses no job when its keys change, and is asked questions outside the history', async () => {
    showLogs()
    await master.stop()
    master.signIns = []
    await master.start({ keyLifetimeSeconds: master.options.keyLifetimeSeconds + 1 })
    expect((await master.run(id, 'test.echo', ['new keys'])).value).toBe('new keys')
    // 3006 signs in once for publications and once for requests.
    expect(master.signIns).toEqual(series === '3006' ? [id, id] : [id])
    const recorded = master.returns.length
    const question = { fun: 'saltutil.find_job', positional: ['20240101000000000000'], named: new Dict() }
    expect(await master.transport.minions.ask(id, question, 60_000)).toEqual({ value: new Dict(), retcode: 0 })
    expect(master.returns).toHaveLength(recorded)
  })

  test('offers its key again once that is deleted, and is seen to leave', async () => {
    showLogs()
    master.pending.clear()
    master.deleteKey(id)
    expect(master.ready.size).toBe(0)
    master.accepted.set(id, await until('its key', () => master.pending.get(id)))
    await until('its return', () => master.ready.has(id))
    await host.stop()
    await until('its absence', () => !master.ready.has(id))
  })
})
