// What a master must keep and forget, through the built commands. Each kind of store runs these.
import { renameSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import type { Master, Settings } from '../../scripts/fleet/fleet.ts'
import { withoutReal } from '../../shared/protocol/payload.ts'
import { apiSettings, Client, EVERYTHING } from './api.ts'
import { type FleetSetup, json, startFleet, until } from './fleet.ts'
import { gatedJob } from './gates.ts'
import { history, outcome, statusOf, submit } from './jobs.ts'
import { scratch, writeFiles } from './scratch.ts'

const YEAR_MS = 365 * 86_400_000
const TOP = "base: {'*': [site]}"
const FINE = 'fine: test.succeed_without_changes'
const NOBODY = { drifted: {}, converged: [], 'did not run': [], 'no highstate': [] }

const ask = async (master: Master, ...args: string[]) => json(await master.run(...args, '--out=json'))
const send = async (master: Master, ...args: string[]) => json(await master.brine(...args, '--async', '--out=json')).jid
const jidsIn = async (master: Master) => (await history(master)).map(({ jid }) => jid)

/** A wall clock for the processes that are started with `launch`. */
function movableClock() {
  const folder = scratch({ step: '0' })
  const preload = `--import=${join(import.meta.dirname, './stepped-clock.mjs')}`
  return {
    launch: { env: { NODE_OPTIONS: preload, CLOCK_STEP_FILE: join(folder, 'step') } },
    setOffBy(ms: number) {
      writeFiles(folder, { next: String(ms) })
      renameSync(join(folder, 'next'), join(folder, 'step'))
    },
  }
}

/** Waits for a clean-up of the history, which shows only by what it drops. */
async function cleanUp(master: Master) {
  const jid = await submit(master, '*', ['test.ping'], 0)
  await until('a finished job to be dropped', async () => !(await jidsIn(master)).includes(jid))
}

interface StoreKind {
  /** The options that name a new, empty store. */
  settings(): Promise<Settings>
  /** The runner that makes a store of a backup. */
  restore(backup: string): string[]
}

export function historyCases(kind: StoreKind) {
  const start = async (setup: FleetSetup) =>
    startFleet({ ...setup, master: { ...(await kind.settings()), ...setup.master } })

  test('a job ages from its last ending, and is not dropped while it waits or runs', async () => {
    const { master, minion } = await start({ master: { keep_jobs_seconds: 3 }, minions: { early: {}, late: {} } })
    await minion('late').stop()
    const job = gatedJob()
    job.release('early')
    const jid = await send(master, '*', ...job.call, '--ttl', '604800')
    await cleanUp(master)
    await minion('late').start()
    await job.reaches('late')
    await cleanUp(master)
    expect((await ask(master, 'jobs.list_job', jid)).Status).toEqual({ early: 'succeeded', late: 'running' })

    // This one ends first, so the clean-up that drops it finds the long job ended, and young.
    const earlier = await submit(master, 'early', ['test.ping'])
    const { createdAt } = (await master.client.ask('job', { jid: earlier })).job
    await until('most of its time to pass', () => Date.now() > createdAt + 2500)
    job.release('late')
    const left = await until('it to be dropped', async () => {
      const jids = await jidsIn(master)
      return !jids.includes(earlier) && jids
    })
    expect(left).toEqual([jid])
    await until('the long job to go too', async () => (await jidsIn(master)).length === 0)
  })

  test("only a minion's own, whole highstate changes its standing", async () => {
    const job = gatedJob()
    const feature = scratch({ 'top.sls': "feature: {'*': [new]}", 'new.sls': 'new: test.succeed_with_changes' })
    const site = `${FINE}\n{% if pillar.get('extra') %}extra: test.fail_without_changes{% endif %}`
    const { fleet, master, minion } = await start({
      states: { 'top.sls': TOP, 'site.sls': site, 'other.sls': 'other: test.fail_without_changes' },
      master: { top_file_merging_strategy: 'same', env_order: ['base'] },
      minions: { web1: {} },
    })
    const last = async () => (await master.client.ask('latestHighstates', {})).at(0)?.jid
    const counts = async (...call: string[]) => {
      const jid = await submit(master, 'web1', call)
      await outcome(master, jid)
      return (await last()) === jid
    }
    expect([await counts('state.apply', 'saltenv=base'), await counts('state.test', 'queue=True')]).toEqual([
      true,
      true,
    ])
    const own = await last()

    await master.stop()
    await master.configure({ file_roots: { base: [fleet.states], feature: [feature] } }).start()
    await master.brine('web1', 'state.apply', 'tset=True')
    await minion('web1').call('state.highstate', 'test=maybe')
    const others = ['saltenv=feature', 'pillarenv=feature', 'pillar={extra: 1}', 'exclude=site', 'other', 'mock=True']
    for (const argument of others) expect(await counts('state.apply', argument, 'test=True'), argument).toBe(false)

    await outcome(master, await submit(master, 'web1', ['state.disable', 'highstate']))
    expect(await counts('state.highstate')).toBe(false)
    await outcome(master, await submit(master, 'web1', ['state.enable', 'highstate']))

    writeFiles(fleet.states, { 'site.sls': `slow: {cmd.run: [name: ${JSON.stringify(job.script)}]}` })
    const cancelled = await submit(master, 'web1', ['state.apply', 'saltenv=None'])
    await job.reaches('web1')
    expect(await counts('state.apply')).toBe(false)
    await master.run('jobs.cancel', cancelled)
    expect((await outcome(master, cancelled)).status).toBe('cancelled')
    expect([await last(), await ask(master, 'drift.report')]).toEqual([own, { ...NOBODY, converged: ['web1'] }])

    await minion('web1').stop()
    await minion('web1').configure({ saltenv: 'feature' }).start()
    expect([await counts('state.test', 'saltenv=base'), await counts('state.test', 'saltenv=feature')]).toEqual([
      false,
      true,
    ])
    writeFiles(feature, { 'new.sls': '{{ broken' })
    await minion('web1').call('state.apply')
    expect(await ask(master, 'drift.report')).toEqual({ ...NOBODY, 'did not run': ['web1'] })
  })

  test('the last highstate outlives the history, and goes with the key', async () => {
    const api = await apiSettings({ ada: EVERYTHING, bob: ['state.apply'] })
    const { master, minion } = await start({
      states: { 'top.sls': TOP, 'site.sls': 'bad: {test.fail_without_changes: [name: {{ pillar.password }}]}' },
      pillar: { 'top.sls': TOP, 'site.sls': 'password: vq7-Tz91-hunter' },
      master: { ...api, keep_jobs_seconds: 0.5 },
      minions: { web1: {} },
    })
    const [ada, bob] = [await Client.of('ada', master, api.api_port), await Client.of('bob', master, api.api_port)]
    const jid = await send(master, 'web1', 'state.apply')
    await until('the job to be dropped', async () => (await jidsIn(master)).length === 0)

    const report = `/v1/jobs/${jid}/minions/web1`
    const drifted = { 'test.fail_without_changes bad': { failed: ['web1'] } }
    expect(await ask(master, 'drift.report')).toEqual({ ...NOBODY, drifted })
    expect((await ada.get('/v1/minions/web1')).body.highstate).toMatchObject({ jid, verdict: 'failed' })
    expect((await ada.get('/metrics')).text).toContain('minions_by_highstate{verdict="failed"} 1')
    expect((await ada.get(report)).body).toMatchObject({ job: { jid }, status: 'failed', states: [{ id: 'bad' }] })
    expect((await ada.get(report)).text).not.toContain('hunter')
    const [{ payload }] = await master.client.ask('highstatesOf', { minions: ['web1'] })
    expect(withoutReal(payload)).toEqual(payload)
    expect((await bob.get(report)).status).toBe(404)

    await minion('web1').stop()
    await master.key('-y', '-d', 'web1')
    await minion('successor', { id: 'web1' }).start()
    expect(await ask(master, 'drift.report')).toEqual({ ...NOBODY, 'no highstate': ['web1'] })
    expect((await ada.get('/v1/minions/web1')).body).not.toHaveProperty('highstate')
    expect((await ada.get(report)).status).toBe(404)
  })

  test('a restore cancels and lists what had not started, and takes the reports of what ran after all', async () => {
    const { fleet, master, minion } = await start({ minions: { a: {}, b: {}, c: {} } })
    const [job, backup] = [gatedJob(), join(fleet.folder, 'backup')]
    const rollout = await send(master, '*', ...job.call, '-b', '1')
    await job.reaches('a')
    await minion('c').stop()
    const waiting = await send(master, 'c', ...job.call, '--ttl', '604800')
    await master.run('store.backup', backup)
    job.release('a')
    await job.reaches('b')
    for (const jid of [rollout, waiting]) await master.run('jobs.cancel', jid)
    await until('b to stop', async () => (await ask(master, 'jobs.list_job', rollout)).Status.b === 'cancelled')
    await master.stop()

    master.configure(await kind.settings())
    expect((await ask(master, ...kind.restore(backup))).cancelled).toEqual({
      [rollout]: { function: 'cmd.run', minions: ['b', 'c'] },
      [waiting]: { function: 'cmd.run', minions: ['c'] },
    })
    await master.start()
    await minion('c').start()
    await until('the reports', async () => Object.keys((await ask(master, 'jobs.list_job', rollout)).Result).length > 1)
    expect((await ask(master, 'jobs.list_job', rollout)).Status).toMatchObject({ a: 'succeeded', c: 'cancelled' })
    expect([await ask(master, 'jobs.active'), job.started()]).toEqual([{}, ['a', 'b']])

    job.release('c')
    expect((await master.run('jobs.retry', waiting)).status).toBe(0)
  })

  test.for([
    ['ahead while it runs', 0, YEAR_MS],
    ['ahead from its start', YEAR_MS, YEAR_MS],
    ['behind from its start', -YEAR_MS, -YEAR_MS],
  ] as const)('a master that is a year %s loses nothing', async ([, atStart, later]) => {
    const { master, minion } = await start({ minions: { a: {}, b: {}, away: {} } })
    const clock = movableClock()
    await minion('away').stop()
    const [finished, waiting] = [
      await send(master, 'a', 'test.ping'),
      await send(master, 'away', 'test.ping', '--ttl', '600'),
    ]
    await master.key('--join')
    const tokens = json(await master.key('--list-tokens', '--out=json'))
    await master.stop()
    clock.setOffBy(atStart)
    await master.start(clock.launch)
    clock.setOffBy(later)

    // Its waits take long enough for the master to clean up.
    const paced = await master.brine('-L', 'a,b', 'test.ping', '-b', '1', '--batch-wait', '2.5', '-t', '60')
    expect(paced.status).toBe(0)
    const job = gatedJob()
    const rollout = await send(master, '-L', 'a,b', ...job.call, '-b', '1', '--batch-wait', '3')
    const brief = await submit(master, 'away', ['test.ping'], 3000)
    job.release('a')
    await until('a to end', async () => (await statusOf(master, rollout)) === 'succeeded')
    clock.setOffBy(0)

    await job.reaches('b')
    await until('the brief job to expire', async () => (await statusOf(master, brief)) === 'expired')
    await minion('away').start()
    expect([(await outcome(master, finished)).status, (await outcome(master, waiting)).status]).toEqual([
      'succeeded',
      'succeeded',
    ])
    expect(json(await master.key('--list-tokens', '--out=json'))).toEqual(tokens)

    const next = await send(master, 'a', 'test.ping')
    const { StartTime } = await ask(master, 'jobs.list_job', next)
    expect([next > brief, StartTime.slice(0, 4)]).toEqual([true, String(new Date().getUTCFullYear())])
    if (atStart <= 0) expect(next.slice(0, 4)).toBe(StartTime.slice(0, 4))
  })

  test('after a year of being down, a master starts no job whose time ran out', async () => {
    const { master, minion } = await start({ minions: { web1: {} } })
    const [clock, job] = [movableClock(), gatedJob()]
    await minion('web1').stop()
    const jid = await send(master, 'web1', ...job.call, '--ttl', '604800')
    await master.stop()
    clock.setOffBy(YEAR_MS)
    await master.start(clock.launch)
    await minion('web1').start()
    expect([(await outcome(master, jid)).status, job.started()]).toEqual(['expired', []])
  })

  test('a token that was issued under a clock a year ahead does not last a year', async () => {
    const api = await apiSettings({ ada: EVERYTHING })
    const { master, minion } = await start({ master: { ...api, auto_accept: false } })
    const clock = movableClock()
    await master.stop()
    clock.setOffBy(YEAR_MS)
    await master.start(clock.launch)
    const ahead = async (name: string, ...args: string[]) =>
      json(await master.command(name, [...args, '--out=json'], clock.launch).ended())
    await ahead('brine-run', 'api.add_user', 'ada')
    const { token } = await ahead('brine-run', 'api.create_token', 'ada', 'expire=3600')
    const client = new Client(`http://127.0.0.1:${api.api_port}`, token)
    const { token: joinToken, master_finger } = await ahead('brine-key', '--join')
    expect((await client.get('/v1/fleet')).status).toBe(200)

    clock.setOffBy(0)
    expect((await client.get('/v1/fleet')).status).toBe(401)
    const flags = ['--join', master.address, '--master-finger', master_finger]
    const joining = await minion('web1').command('brine-minion', flags, { stdin: joinToken }).ended()
    expect(joining.stderr).toContain('the token is mistyped, expired')
  })
}
