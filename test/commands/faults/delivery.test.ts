import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Journal } from '../../../minion/jobs/journal.ts'
import { reportOf } from '../../../minion/jobs/reports.ts'
import { journalOf, json, startFleet, startFleetBehindProxy, until } from '../../support/fleet.ts'
import { health, history, Ledger, outcome, outcomes, run, statusOf, submit, succeeded } from '../../support/jobs.ts'
import { scratch } from '../../support/scratch.ts'

test('a report whose acknowledgement is lost is stored and shown once, with no warning', async () => {
  const { master, minion, proxy } = await startFleetBehindProxy({ minions: { web1: {} } })
  const ledger = new Ledger()
  const command = master.command('brine', ['web1', ...ledger.heldJob('once'), '--out=txt'])
  await ledger.shows('once')
  proxy.swallow('minion', 'request')
  ledger.release('once')
  expect(await command.ended()).toEqual({ status: 0, stdout: 'web1: once\n', stderr: '' })
  const [{ jid }] = await history(master)
  expect(journalOf(minion('web1'))).toContain(`${jid}.report`)

  proxy.cut()
  await until('the second offer', () => journalOf(minion('web1')).includes(`${jid}.delivered`))
  expect(await history(master)).toHaveLength(1)
  expect(await outcomes(master, jid)).toEqual([succeeded('once')])
  expect(ledger.entries).toEqual(['once'])
  expect(master.log).not.toMatch(/WARNING|ERROR/)
})

test('a job whose claim was granted, but never answered, starts once, even in the next daemon', async () => {
  const { master, minion, proxy } = await startFleetBehindProxy({ minions: { web1: {} } })
  const ledger = new Ledger()
  for (const [name, recover] of Object.entries({
    redial: () => proxy.cut(),
    restart: () =>
      minion('web1')
        .stop('SIGKILL')
        .then(() => minion('web1').start()),
  })) {
    await run(master, 'web1', 'test.ping')
    proxy.swallow('minion', 'request')
    const jid = await submit(master, 'web1', ledger.job(name))
    await until('the claim', async () => (await statusOf(master, jid)) === 'running')
    expect(ledger.entries).not.toContain(name)
    await recover()
    expect(await outcome(master, jid)).toEqual(succeeded(name))
  }
  expect(ledger.entries).toEqual(['redial', 'restart'])
})

test('a report outlives the death of the master and then of the minion', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {} } })
  const ledger = new Ledger()
  const jid = await submit(master, 'web1', ledger.heldJob('kept'))
  await ledger.shows('kept')
  await master.stop('SIGKILL')
  ledger.release('kept')
  await until('the spooled report', () => journalOf(minion('web1')).includes(`${jid}.report`))
  await minion('web1').stop('SIGKILL')
  await minion('web1')
    .launch()
    .logs(/cannot be reached/)
  await master.start()
  expect(await outcome(master, jid)).toEqual(succeeded('kept'))
  expect(ledger.entries).toEqual(['kept'])
})

test('each result can be looked up the moment that it is announced, and after the master is killed', async () => {
  const { master } = await startFleet({ minions: { web1: {} } })
  const jids = await Promise.all(
    Array.from({ length: 100 }, async (_, n) => {
      const jid = await submit(master, 'web1', ['test.echo', `r${n}`])
      await outcome(master, jid)
      expect(await statusOf(master, jid)).toBe('succeeded')
      return jid
    }),
  )
  await master.stop('SIGKILL')
  // On another address, where the minion cannot make up for anything.
  await master.configure({ interface: '127.0.0.2' }).start()
  for (const [n, jid] of jids.entries()) expect(await outcomes(master, jid, 0)).toEqual([succeeded(`r${n}`)])
})

test('a minion that was away runs the jobs whose time is not up, and never the others', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {} } })
  const ledger = new Ledger()
  await minion('web1').stop()
  const send = async (name: string, ttl: number) =>
    json(await master.brine('web1', ...ledger.job(name), '--async', `--ttl=${ttl}`, '--out=json')).jid
  const [brief, lasting] = [await send('brief', 0.2), await send('lasting', 600)]
  await until('the expiry', async () => (await statusOf(master, brief)) === 'expired')
  await minion('web1').start()
  expect(await outcome(master, lasting)).toEqual(succeeded('lasting'))
  expect(await statusOf(master, brief)).toBe('expired')
  expect(ledger.entries).toEqual(['lasting'])
})

test('a job that expires between reaching the minion and its claim does not run', async () => {
  const { master, minion, proxy } = await startFleetBehindProxy({ minions: { web1: {} } })
  const ledger = new Ledger()
  await run(master, 'web1', 'test.ping')
  proxy.swallow('master', 'request')
  const jid = await submit(master, 'web1', ledger.job('late'), 1)
  await until('its arrival', () => journalOf(minion('web1')).includes(`${jid}.admitted`))
  expect(await statusOf(master, jid)).toBe('queued')
  proxy.refuse()
  await until('the expiry', async () => (await statusOf(master, jid)) === 'expired')
  proxy.heal()
  await until('the refused claim', () => !journalOf(minion('web1')).some((name) => name.startsWith(jid)))
  expect(ledger.entries).toEqual([])
})

test('a job that keeps a core busy for many timeouts is running, then succeeds, and nothing polls it', async () => {
  const { master } = await startFleet({ minions: { web1: { heartbeat_interval: 1 } } })
  const ledger = new Ledger()
  const command = master.command('brine', ['web1', ...ledger.heldJob('busy', 'true'), '-t', '1', '--out=txt'])
  await ledger.shows('busy')
  const beats = async () => (await health(master)).lanes.heartbeat.served
  const first = await beats()
  await until('three timeouts to pass', async () => (await beats()) > first + 3)
  expect(await statusOf(master, (await history(master))[0].jid)).toBe('running')
  ledger.release('busy')
  expect(await command.ended()).toMatchObject({ status: 0, stdout: 'web1: busy\n' })
  expect(await history(master)).toHaveLength(1)
})

test('a client that attaches late gets the results from before and after', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {}, web2: {} } })
  await minion('web2').stop()
  const jid = await submit(master, '*', ['grains.get', 'id'])
  await until('the first result', async () => (await statusOf(master, jid)) === 'succeeded')
  const [results] = await Promise.all([outcomes(master, jid), minion('web2').start()])
  expect(results).toEqual([succeeded('web1'), succeeded('web2')])
})

test('brine waits across a restart of the master, and prints each result once', async () => {
  const { master, minion } = await startFleet()
  const ledger = new Ledger()
  await Promise.all(['web1', 'web2'].map((name) => minion(name).start({ env: { NAME: name } })))
  const command = master.command('brine', ['*', ...ledger.heldJob('$NAME'), '--out=txt'])
  await ledger.shows('web2')
  ledger.release('web1')
  await until('the first result', () => command.stdout !== '')
  await master.stop('SIGKILL')
  ledger.release('web2')
  await master.start()
  expect(await command.ended()).toMatchObject({ status: 0, stdout: 'web1: web1\nweb2: web2\n' })
  expect(ledger.entries.sort()).toEqual(['web1', 'web2'])
})

test('a report of many pieces arrives whole although the master dies in the middle', async () => {
  const { master } = await startFleet({ minions: { web1: {} } })
  const text = randomBytes(12 * 2 ** 20).toString('base64')
  const jid = await submit(master, 'web1', ['file.read', join(scratch({ text }), 'text')])
  await until('the first pieces', async () => (await health(master)).lanes.return.served > 2)
  await master.stop('SIGKILL')
  await master.start()
  expect((await outcome(master, jid)).value === text).toBe(true)
})

test('a long backlog is worked off on one connection', async () => {
  const { master, minion, proxy } = await startFleetBehindProxy({ minions: { web1: {} } })
  await minion('web1').stop()
  const jids = []
  while (jids.length < 1200)
    jids.push(...(await Promise.all(Array.from({ length: 100 }, () => submit(master, 'web1', ['test.ping'])))))
  await minion('web1').start()
  for (const jid of jids) expect(await outcome(master, jid)).toEqual(succeeded(true))
  expect(proxy.dials()).toHaveLength(2)
})

test("another minion's reports in the spool do not hold up this one's", async () => {
  const { master, minion } = await startFleet({ minions: { original: {} } })
  const journal = await Journal.open(join(minion('copy').folder, 'var/lib/brine/minion/journal-v1'))
  for (let n = 0; n < 5; n++) {
    const jid = await submit(master, 'original', ['test.ping'])
    await journal.finish(reportOf({ jid, origin: 'master' }, { value: true, retcode: 0 }))
  }
  await minion('copy').start()
  expect(await run(master, 'copy', 'cmd.run', 'echo mine')).toEqual(succeeded('mine'))
  expect(minion('copy').log).toMatch(/will never take the report .* was not sent to copy/)
})

test('a minion whose grains are too large for the master still takes jobs', async () => {
  const { master, minion } = await startFleet()
  await minion('web1', { grains: { large: 'x'.repeat(1_100_000) } }).start()
  expect(await run(master, 'web1', 'test.ping')).toEqual(succeeded(true))
  await minion('web1').daemon.logs(/cannot send the grains: .*bytes/)
})

test('one who follows a job is given the very outcome that the store gives afterwards', async () => {
  const { master, minion } = await startFleet({ minions: { web1: {}, web2: {} } })
  await minion('web2').stop()
  const jid = await submit(master, '*', ['test.ping'])
  const followed = []
  for await (const page of master.client.stream('follow', { jid, patienceMs: 100_000 })) {
    if (followed.push(...page) === 1) await minion('web2').start()
  }
  expect(followed.map(({ status }) => status)).toEqual(['succeeded', 'succeeded'])
  expect(followed).toEqual(await master.client.ask('follow', { jid }))
})
