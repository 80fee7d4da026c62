import { cpSync } from 'node:fs'
import { expect, onTestFailed, onTestFinished, test } from 'vitest'
import { readSaltPki } from '../../master/transports/salt/pki.ts'
import { fingerprint } from '../../master/transports/salt/wire/rsa.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { until } from '../../scripts/fleet/processes.ts'
import { installSalt, SaltHost } from '../../scripts/fleet/salt.ts'
import { scratch } from '../support/scratch.ts'
import { MemoryMaster } from '../unit/master/transports/salt/memory-master.ts'

test('running minions follow from salt-master to Brine, and back', { timeout: 900_000 }, async () => {
  const venvs = { old: await installSalt('3006'), new: await installSalt('3008') }
  const ids = Object.keys(venvs)
  const retPort = await freePortPair()
  const salt = SaltHost.master(venvs.new, scratch(), retPort, { auto_accept: true, worker_threads: 1 })
  const minions = ids.map((id) => SaltHost.minion(venvs[id], scratch(), id, retPort))
  onTestFinished(() => Promise.all([salt, ...minions].map((host) => host.stop())))
  const daemons = [salt, ...minions].map((host) => host.start())
  onTestFailed(() => console.log(daemons.map(({ stderr }) => stderr.slice(-3000)).join('\n\n')))
  await Promise.all(daemons.slice(1).map((daemon) => daemon.logs(/ready to receive requests/)))
  // The salt-key of 3008 prints other fingerprints than its own minions check.
  const oldTools = SaltHost.master(venvs.old, scratch(), retPort)
  cpSync(salt.pkiDir, oldTools.pkiDir, { recursive: true })
  const fingers = JSON.parse((await oldTools.run('salt-key', '--finger-all', '--out=json')).stdout)
  await salt.stop()

  const pki = await readSaltPki(salt.pkiDir)
  expect(fingerprint(pki.publicKey)).toBe(fingers.local['master.pub'])
  expect(Object.fromEntries(pki.minions.map((key) => [key.id, fingerprint(key.publicKey)]))).toEqual(fingers.minions)
  const brine = new MemoryMaster()
  brine.autoAccept = false
  brine.accepted = new Map(pki.minions.map(({ id, publicKey }) => [id, publicKey]))
  await brine.start({ keys: pki, retPort })
  onTestFinished(() => brine.stop())
  for (const id of ids) expect((await brine.run(id, 'pillar.ls')).value).toEqual(['owner'])
  await brine.stop()

  salt.start()
  const bothAnswer = async () => {
    const { stdout } = await salt.run('salt', '--static', '--out=json', '*', 'test.ping')
    return stdout.match(/: true/g)?.length === ids.length
  }
  await until('both minions to answer salt-master', bothAnswer, 300_000)
})
