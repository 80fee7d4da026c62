import { randomBytes } from 'node:crypto'
import { cpSync, existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, onTestFailed, onTestFinished, test } from 'vitest'
import { newSaltIdentity } from '../../bench/simulated/salt-minion.ts'
import { readSaltPki } from '../../master/transports/salt/pki.ts'
import { fingerprint } from '../../master/transports/salt/wire/rsa.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { installSalt, SaltHost, type SaltProcess } from '../../scripts/fleet/salt.ts'
import { pki } from '../programs/certificates/openssl.ts'
import { json, startFleet, until } from '../support/fleet.ts'
import { history, Ledger, outcome, outcomes, statusOf, submit, succeeded } from '../support/jobs.ts'
import { collectEvents, moveKey, presentIds, servingSalt, untilPresent } from '../support/salt.ts'
import { scratch, writeFiles } from '../support/scratch.ts'

const FIXTURE = fileURLToPath(new URL('../fixtures/fleet', import.meta.url))
const STOCK = ['salt-3006', 'salt-3008']
const MASK = '**********'
const BLOB = randomBytes(1_200_000)

const STATES = {
  'extras/init.sls': `
{{ pillar.into }}/{{ grains.id }}:
  file.recurse:
    - source: salt://extras/tree
`,
  'extras/tree/blob': BLOB,
  'extras/tree/empty': '',
  'extras/tree/crème.txt': 'brûlée\n',
  '_modules/custom.py': `
def answer():
    return {"token_of": __grains__["id"], "said": "it is " + __pillar__["host"]["token"]}
`,
  'deploy.sls': `
states:
  salt.state:
    - tgt: salt-*
    - sls: extras
    - pillar: {into: "{{ pillar.into }}"}
    - batch: 1
echo:
  salt.function:
    - name: test.echo
    - tgt: '*'
    - arg: [orchestrated]
    - require:
      - salt: states
`,
  'answer.sls': `
answer:
  local.test.echo:
    - tgt: {{ data['id'] }}
    - arg: ['build {{ data['data']['build'] }}']
`,
}

/** Every option that changes the protocol. */
const STRICT = {
  zmq_filtering: true,
  sign_pub_messages: true,
  minion_sign_messages: true,
  verify_master_pubkey_sign: true,
  always_verify_signature: true,
  encryption_algorithm: 'OAEP-SHA224',
  signing_algorithm: 'PKCS1v15-SHA224',
}

/** Each file, link and folder with its mode, and with what tells one minion's from another's taken out. */
function contentsOf(folder: string, id: string) {
  const read = (path: string) => {
    const stats = lstatSync(path)
    const text = stats.isSymbolicLink() ? readlinkSync(path) : stats.isFile() ? readFileSync(path, 'utf8') : ''
    return [stats.mode, text.replace(folder, '').replace(id, 'ID')]
  }
  return Object.fromEntries(readdirSync(folder, { recursive: true }).map((path) => [path, read(join(folder, path))]))
}

/** Stock Salt is slow to start, so one fleet serves every step. */
test('unchanged minions follow from salt-master to Brine, work as part of its fleet, and go back', {
  timeout: 1_200_000,
}, async () => {
  const [old, recent] = await Promise.all([installSalt('3006'), installSalt('3008')])
  const venvOf = (id: string) => (id.endsWith('3006') ? old : recent)
  const retPort = await freePortPair()
  const sandboxes = Object.fromEntries([...STOCK, 'brine'].map((id) => [id, scratch()]))
  const daemons = new Map<string, SaltProcess>()
  onTestFailed(() => {
    for (const [name, { stderr }] of daemons) console.log(`--- ${name}\n${stderr.slice(-3000)}`)
  })
  function stopAtEnd(host: SaltHost): SaltHost {
    onTestFinished(() => host.stop())
    return host
  }
  const stockMinion = (id: string, settings) => stopAtEnd(SaltHost.minion(venvOf(id), scratch(), id, retPort, settings))

  const saltMaster = stopAtEnd(SaltHost.master(recent, scratch(), retPort, { auto_accept: true, worker_threads: 1 }))
  const ca = pki()
  const x509_signing_policies = { www: { minions: 'salt-* or L@brine', ...ca.signer, O: 'Org', days_valid: 100 } }
  const settingsOf = (id: string) => ({ grains: { sandbox: sandboxes[id] }, x509_signing_policies })
  const hosts = Object.fromEntries(
    STOCK.map((id) => [id, stockMinion(id, { ...settingsOf(id), features: { x509_v2: true } })]),
  )
  daemons.set('salt-master', saltMaster.start())
  for (const id of STOCK) daemons.set(id, hosts[id].start())
  for (const id of STOCK) await daemons.get(id).logs(/ready to receive requests/)

  const { fleet, master, minion } = await startFleet({ states: STATES })
  await master.stop()
  const signer = newSaltIdentity()
  writeFiles(saltMaster.pkiDir, {
    'master_sign.pem': signer.privateKey.export({ type: 'pkcs1', format: 'pem' }),
    'master_sign.pub': signer.publicKey,
  })
  const imported = await master.key('--import-salt', saltMaster.pkiDir, '-y')
  expect(imported).toMatchObject({ status: 0 })
  await saltMaster.stop()
  await master
    .configure({
      ...servingSalt(retPort),
      auto_accept: false,
      gather_job_timeout: 3,
      peer: { 'salt-*': ['test.kwarg', 'match.compound'], '*': ['x509.sign_remote_certificate'] },
      peer_run: { 'salt-*': ['test.arg'] },
      file_roots: { base: [join(FIXTURE, 'states'), fleet.states] },
      pillar_roots: { base: [join(FIXTURE, 'pillar')] },
      reactor: [{ 'site/built': ['salt://answer.sls'] }],
    })
    .start()
  minion('brine', settingsOf('brine')).launch()
  await moveKey(master, 'brine', 'accepted')
  await untilPresent(master, 'brine', ...STOCK)
  const onStock = async (...call: string[]) => outcomes(master, await submit(master, 'salt-*', call))
  expect(json(await master.brine('-G', 'saltversion:300*', 'test.ping', '--out=json', '--static'))).toMatchObject({
    'salt-3006': true,
    'salt-3008': true,
  })

  // A rollout over both kinds writes the same files on each.
  const rollout = await master.brine('*', 'state.apply', '--batch-size=2', '--out=json', '--static')
  expect(rollout).toMatchObject({ status: 0 })
  const checked = await master.brine('salt-*', 'test.ping', '-b', '1', '--check', 'match.glob salt-3006')
  expect(checked).toMatchObject({ status: 1, stderr: expect.stringMatching(/batch 2 .* failed on salt-3008/) })
  const expected = contentsOf(sandboxes.brine, 'brine')
  expect(Object.keys(expected)).toHaveLength(200)
  for (const id of STOCK) expect(contentsOf(sandboxes[id], id)).toEqual(expected)
  expect((await master.client.ask('latestHighstates', {})).map(({ minion }) => minion)).toEqual(['brine', ...STOCK])

  writeFiles(sandboxes['salt-3006'], { 'web0/motd': 'drifted' })
  const dryRun = await master.brine('salt-3006', 'state.apply', 'test=True')
  expect(dryRun.stdout).toContain('web0-motd')
  expect((await master.run('drift.report')).stdout).toMatch(/web0-motd.*salt-3006/s)

  const deployed = scratch()
  expect(await master.run('state.orchestrate', 'deploy', `pillar={into: ${deployed}}`)).toMatchObject({ status: 0 })
  for (const into of STOCK.map((id) => join(deployed, id))) {
    expect(readFileSync(join(into, 'blob')).equals(BLOB)).toBe(true)
    expect([readFileSync(join(into, 'crème.txt'), 'utf8'), existsSync(join(into, 'empty'))]).toEqual(['brûlée\n', true])
  }

  // The highstate synced the module, and what it gives is masked.
  await onStock('saltutil.refresh_pillar', 'wait=True')
  expect((await onStock('custom.answer')).map(({ value }) => value.said)).toEqual([`it is ${MASK}`, `it is ${MASK}`])

  const tokens = json(await master.brine('*', 'pillar.get', 'host:token', '--out=json'))
  expect(Object.values(tokens)).toEqual(Array(3).fill(expect.stringMatching(/^t[0-9a-f]{32}$/)))
  expect(await onStock('pillar.get', 'host:token')).toEqual([succeeded(MASK), succeeded(MASK)])
  const unmasked = await onStock('pillar.get', 'host:token', 'unmask=True')
  expect(unmasked.map(({ value }) => value).sort()).toEqual(STOCK.map((id) => tokens[id]).sort())

  await outcomes(master, await submit(master, '*', ['mine.send', 'name', 'mine_function=grains.get', 'key=id']))
  const names = { brine: 'brine', 'salt-3006': 'salt-3006', 'salt-3008': 'salt-3008' }
  const readMine = async () => outcomes(master, await submit(master, '*', ['mine.get', '*', 'name']))
  await until('the mine to fill', async () => Object.keys((await readMine())[0].value).length === 3)
  expect(await readMine()).toEqual([names, names, names].map(succeeded))

  const returns = await collectEvents(master, 'salt/job/*/ret/*')
  await onStock('event.send', 'site/built', 'build=7')
  const answers = () =>
    returns.filter(({ data }) => data.fun === 'test.echo').map(({ data }) => [data.id, data.fun_args])
  await until("the reactor's answers", () => answers().length === 2)
  expect(answers().sort()).toEqual(STOCK.map((id) => [id, ['build 7']]))

  for (const id of STOCK) {
    const { stdout } = await hosts[id].run('salt-call', '--out=json', 'cp.get_file_str', 'path=salt://answer.sls')
    expect(JSON.parse(stdout)).toEqual({ local: STATES['answer.sls'] })
    expect((await history(master))[0]).toMatchObject({ fun: 'cp.get_file_str', user: `minion:${id}` })
  }

  const beacons = await collectEvents(master, 'salt/beacon/*')
  await onStock('schedule.add', 'often', 'function=test.true', 'seconds=2', 'persist=False')
  await onStock('beacons.add', 'status', '[{interval: 2}, {time: [all]}]')
  await until('scheduled returns and beacons', async () => {
    const users = (await history(master)).filter(({ fun }) => fun === 'test.true').map(({ user }) => user)
    return STOCK.every((id) => users.includes(`minion:${id}`) && beacons.some(({ data }) => data.id === id))
  })
  await onStock('schedule.delete', 'often', 'persist=False')
  await onStock('beacons.delete', 'status')

  const published = await onStock('publish.publish', '*', 'test.kwarg', 'timeout=120')
  expect(published.map(({ value }) => Object.values(value).map(({ __pub_id }) => __pub_id)).sort()).toEqual(
    STOCK.map((id) => [id, id, id]),
  )
  expect(await onStock('publish.publish', '*', 'cmd.run', 'id')).toEqual(STOCK.map(() => succeeded({})))
  for (const { value } of await onStock('publish.runner', 'test.arg', 'one')) expect(value.args).toEqual(['one'])
  for (const [id, signer] of [
    ['salt-3006', 'brine'],
    ['salt-3008', 'brine'],
    ['brine', 'salt-3006'],
  ]) {
    const state = ['x509.certificate_managed', ca.at(`${id}.crt`), `ca_server=${signer}`, 'signing_policy=www']
    const call = ['state.single', ...state, `private_key=${ca.at('www.key')}`, 'CN=www', 'subjectAltName=DNS:www.test']
    for (const changes of [{ created: ca.at(`${id}.crt`) }, {}]) {
      const [result] = Object.values((await outcome(master, await submit(master, id, call))).value)
      expect([result.result, result.changes], result.comment).toEqual([true, changes])
    }
    expect(ca.openssl(`verify -verify_hostname www.test -CAfile ca.crt ${id}.crt`)).toContain('OK')
  }
  for (const refused of await onStock('cp.push', '/etc/passwd')) expect(refused.value).toBe(false)
  await master.daemon.logs(/refused a file from .*file_recv is not set/)

  // A master that is killed in the middle of two jobs gets the result of one, and can still cancel the other.
  const ledger = new Ledger()
  const kept = await submit(master, 'salt-*', ledger.heldJob('kept', 'sleep 0.3'))
  const cancelled = await submit(master, 'salt-*', ledger.heldJob('cancelled', 'sleep 0.3'))
  await until('all to start', () => ledger.entries.length === 4)
  await master.stop('SIGKILL')
  await master.start()
  await untilPresent(master, ...STOCK)
  await master.client.ask('cancel', { jid: cancelled })
  expect((await outcomes(master, cancelled)).map(({ status }) => status)).toEqual(['cancelled', 'cancelled'])
  expect(await statusOf(master, kept)).toBe('running')
  ledger.release('kept')
  expect(await outcomes(master, kept)).toEqual([succeeded('kept'), succeeded('kept')])
  expect(ledger.entries.sort()).toEqual(['cancelled', 'cancelled', 'kept', 'kept'])

  // New minions, with the strictest options, wait to be accepted.
  await master.stop()
  await master.configure({ master_sign_pubkey: true, publish_signing_algorithm: 'PKCS1v15-SHA224' }).start()
  const master_finger = fingerprint((await readSaltPki(saltMaster.pkiDir)).publicKey)
  const strict = ['strict-3006', 'strict-3008'].map((id) => {
    const host = stockMinion(id, { ...STRICT, master_finger })
    cpSync(join(saltMaster.pkiDir, 'master_sign.pub'), join(host.pkiDir, 'master_sign.pub'))
    daemons.set(id, host.start())
    return { id, host }
  })
  for (const { id, host } of strict) {
    await moveKey(master, id, 'accepted')
    expect(await outcome(master, await submit(master, id, ['test.echo', 'strict']))).toEqual(succeeded('strict'))
    await host.stop()
    await until(`${id} to be seen to leave`, async () => !(await presentIds(master)).includes(id))
  }

  await master.stop()
  daemons.set('salt-master', saltMaster.start())
  const bothAnswer = async () => {
    const { stdout } = await saltMaster.run('salt', '--static', '--out=json', '*', 'test.ping')
    return stdout.match(/: true/g)?.length === STOCK.length
  }
  await until('both minions to answer salt-master', bothAnswer, 300_000)
})
