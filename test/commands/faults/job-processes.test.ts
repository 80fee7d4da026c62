import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { jobProcesses, json, killJobs, startFleet, startFleetBehindProxy, until } from '../../support/fleet.ts'
import { health, history, Ledger, outcome, outcomes, run, submit, succeeded } from '../../support/jobs.ts'
import { writeFiles } from '../../support/scratch.ts'

const INTERRUPTED = { status: 'interrupted', value: expect.stringContaining('The job was interrupted') }

test('a job that is killed is interrupted, with or without its daemon, and is not run again', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {} } })
  const ledger = new Ledger()
  const alone = await submit(master, 'web1', ledger.heldJob('alone'))
  await ledger.shows('alone')
  killJobs(minion('web1'))
  expect(await outcome(master, alone)).toEqual(INTERRUPTED)

  const together = await submit(master, 'web1', ledger.heldJob('together'))
  await ledger.shows('together')
  await minion('web1').stop('SIGKILL')
  killJobs(minion('web1'))
  await minion('web1').start()
  expect(await outcome(master, together)).toEqual(INTERRUPTED)
  await run(master, 'web1', ...ledger.job('next'))
  expect(ledger.entries).toEqual(['alone', 'together', 'next'])
})

test.for(['SIGTERM', 'SIGKILL'])('a state run goes on after it sends its daemon %s', async (signal) => {
  const ledger = new Ledger()
  const { fleet, master, minion } = await startFleet({
    states: { motd: 'fetched afterwards\n' },
    pillar: { 'top.sls': "base: {'*': [site]}", 'site.sls': 'site: north' },
    minions: { web1: {} },
  })
  const { daemon } = minion('web1')
  const written = join(ledger.folder, 'motd')
  writeFiles(fleet.states, {
    'upgrade.sls': `
restart: {cmd.run: [name: "kill -${signal.slice(3)} ${daemon.child.pid}; ${ledger.hold('restart')}"]}
${written}: {file.managed: [source: "salt://motd"]}
pillar.items: module.run
`,
  })
  const jid = await submit(master, 'web1', ['state.apply', 'upgrade'])
  await daemon.exited
  await minion('web1').start()
  ledger.release('restart')

  const { status, value } = await outcome(master, jid)
  expect(status).toBe('succeeded')
  expect(JSON.stringify(value)).toContain('"site":"north"')
  expect(readFileSync(written, 'utf8')).toBe('fetched afterwards\n')
  expect(await history(master)).toHaveLength(1)
  expect(ledger.entries).toEqual(['restart'])
  await until('no process to be left', () => jobProcesses(minion('web1')).length === 0)
})

test('a job whose daemon dies while its pillar renders joins that render on a link of its own', async () => {
  const ledger = new Ledger()
  const { master, minion } = await startFleet({
    master: { ext_pillar: [{ cmd_yaml: `${ledger.hold('source')}; echo 'site: north'` }] },
    minions: { web1: {} },
  })
  const jid = await submit(master, 'web1', ['pillar.get', 'site'])
  await ledger.shows('source')
  await minion('web1').stop('SIGKILL')
  await until('the second request', async () => (await health(master)).lanes.pillar.running === 2)
  ledger.release('source')
  await until('the end of the job', () => jobProcesses(minion('web1')).length === 0)
  await minion('web1').start()
  expect(await outcome(master, jid)).toEqual(succeeded('north'))
  expect(ledger.entries).toEqual(['source'])
})

test('a job whose daemon stops while it waits for a file gets the file', async () => {
  const ledger = new Ledger()
  const written = join(ledger.folder, 'motd')
  const { master, minion, proxy } = await startFleetBehindProxy({
    states: {
      motd: 'hello\n',
      'motd.sls': `wait: {cmd.run: [name: "${ledger.hold('wait')}"]}\n${written}: {file.managed: [source: "salt://motd"]}`,
    },
    minions: { web1: {} },
  })
  const fileRequests = async () => (await health(master)).lanes.file.served
  const jid = await submit(master, 'web1', ['state.apply', 'motd'])
  await ledger.shows('wait')
  const before = await fileRequests()
  proxy.swallow('minion', 'request')
  ledger.release('wait')
  await until('the request for the file', async () => (await fileRequests()) > before)
  expect(existsSync(written)).toBe(false)
  await minion('web1').stop()
  await minion('web1').start()
  expect((await outcome(master, jid)).status).toBe('succeeded')
  expect(readFileSync(written, 'utf8')).toBe('hello\n')
})

test('state runs from the master and from brine-call never overlap, and a killed one frees the next', async () => {
  const ledger = new Ledger()
  const { master, minion } = await startFleet({
    states: {
      'holder.sls': `hold: {cmd.run: [name: "${ledger.hold('holder')}"]}`,
      'turn.sls': `
enter: {cmd.run: [name: "${ledger.write('in')}; sleep 0.1"]}
leave: {cmd.run: [name: "${ledger.write('out')}; echo {{ pillar.turn }}"]}`,
    },
    minions: { web1: {} },
  })
  const turn = (name: string) => ['state.apply', 'turn', 'queue=True', `pillar={turn: ${name}}`]
  const holder = await submit(master, 'web1', ['state.apply', 'holder'])
  await ledger.shows('holder')
  const [holderPid] = jobProcesses(minion('web1'))
  const refused = await run(master, 'web1', 'state.apply', 'turn')
  expect(refused).toEqual({ status: 'failed', value: [expect.stringContaining(`with jid ${holder}`)] })

  const calls = ['c0', 'c1'].map((name) => minion('web1').call(...turn(name), '--out=json'))
  const jids = await Promise.all(['m0', 'm1', 'm2'].map((name) => submit(master, 'web1', turn(name))))
  await until('the runs to start', () => jobProcesses(minion('web1')).length === 4)
  expect(ledger.entries).toEqual(['holder'])
  process.kill(holderPid, 'SIGKILL')

  for (const [n, jid] of jids.entries())
    expect(JSON.stringify(await outcomes(master, jid))).toContain(`"stdout":"m${n}"`)
  for (const [n, call] of calls.entries()) expect(JSON.stringify(json(await call))).toContain(`"stdout":"c${n}"`)
  expect((await outcome(master, holder)).status).toBe('interrupted')
  expect(ledger.entries).toEqual(['holder', ...Array(5).fill(['in', 'out']).flat()])
})
