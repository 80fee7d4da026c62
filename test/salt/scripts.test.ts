import { join, resolve } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { installSalt, SaltHost } from '../../scripts/fleet/salt.ts'
import { runProgram } from '../../shared/system/process/run-program.ts'
import { startFleet, until } from '../support/fleet.ts'
import { collectEvents } from '../support/salt.ts'
import { scratch, writeFiles } from '../support/scratch.ts'
import { runScript } from '../support/scripts.ts'

const TOUR = resolve('test/fixtures/scripts/tour.py')
const SETTINGS = { runner_dirs: [resolve('test/fixtures/scripts/runners')], timeout: 120 }
const PILLAR = { 'top.sls': "base: {'*': [db]}", 'db.sls': 'password: correct-horse' }

/** The last line that the tour printed, without what differs from run to run. */
function resultsOf({ status, stdout, stderr }) {
  expect(status, String(stderr)).toBe(0)
  const line = String(stdout).trim().split('\n').at(-1)
  return JSON.parse(line.replaceAll(/\d{20}/g, 'JID'))
}

async function tourOfSalt(venv: string) {
  const [root, port] = [scratch(), await freePortPair()]
  const master = SaltHost.master(venv, join(root, 'master'), port, {
    ...SETTINGS,
    pillar_roots: { base: [scratch(PILLAR)] },
    auto_accept: true,
    worker_threads: 3,
  })
  const minions = ['web1', 'web2'].map((id) => SaltHost.minion(venv, join(root, id), id, port))
  onTestFinished(() => Promise.all([master, ...minions].map((host) => host.stop())))
  writeFiles(master.pkiDir, { 'minions/gone': '' })
  master.start()
  await Promise.all(minions.map((minion) => minion.start().logs(/Minion is ready to receive requests/)))
  // A minion says so a moment before it has subscribed.
  const answers = async () => (await master.run('salt', '--timeout=2', 'web*', 'test.ping')).status === 0
  await until("Salt's minions to answer", answers, 180_000)
  return resultsOf(await runProgram([join(venv, 'bin/python'), '-B', TOUR, join(master.configDir, 'master')]))
}

test('a script gets from Brine what it gets from Salt, under a Python with Salt and one without', async () => {
  const venv = await installSalt('3006')
  const script = { cmd: `echo '{"tag": "engine/ticked", "data": {"n": 1}}'`, interval: 1 }
  const engine = { salt_python: join(venv, 'bin/python'), engines: [{ script }] }
  const [expected, { master, minion }] = await Promise.all([
    tourOfSalt(venv),
    startFleet({ pillar: PILLAR, master: { ...SETTINGS, ...engine }, minions: { web1: engine, web2: {}, gone: {} } }),
  ])
  expect(expected).toMatchObject({
    cmd: { web1: true, web2: true },
    absent: { gone: false },
    failhard: 1,
    'secret event': 'correct-horse',
  })
  await minion('gone').stop()
  for (const python of ['python3', join(venv, 'bin/python')])
    expect(resultsOf(await runScript([python, TOUR, join(master.folder, 'master')]))).toEqual(expected)

  const ticks = await collectEvents(master, 'engine/ticked')
  const hasTicked = (id: RegExp) => ticks.some(({ data }) => id.test(data.id))
  await until("Salt's own engine on the master and on a minion", () => hasTicked(/_master$/) && hasTicked(/^web1$/))
}, 600_000)
