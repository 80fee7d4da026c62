// An earlier release's own commands write everything here, and this one's must find it whole.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, onTestFailed, onTestFinished, test } from 'vitest'
import { Fleet, type Master, type Minion, type Settings } from '../../scripts/fleet/fleet.ts'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import type { Launch } from '../../scripts/fleet/processes.ts'
import { apiSettings, Client, EVERYTHING } from '../support/api.ts'
import { journalOf, json, killJobs, QUICK, until } from '../support/fleet.ts'
import { startRedis } from '../support/redis.ts'
import { buildRelease, RELEASE_BUILD_LIMIT_MS, RELEASES } from '../support/releases.ts'
import { scratch, writeFiles } from '../support/scratch.ts'

const SECRET = 'vq7-Tz91-hunter'
const CURRENT: Launch = {}
const LONG = { timeout: 300_000 }

/** Runs a command that must succeed, and gives what it printed. */
async function ask(machine: Master | Minion, release: Launch, name: string, ...args: string[]) {
  const ended = await machine.command(name, [...args, '--out=json'], release).ended()
  expect(ended.status, `${name} ${args.join(' ')}\n${ended.stdout}${ended.stderr}`).toBe(0)
  return ended.stdout === '' ? undefined : json(ended)
}

async function resultOf(master: Master, jid: string) {
  return (await ask(master, CURRENT, 'brine-run', 'jobs.attach', jid)).web1
}

/** All that an operator can read of a store, with these jobs of its history. */
async function contentsOf(master: Master, release: Launch, jids: readonly string[]) {
  const run = (...args: string[]) => ask(master, release, 'brine-run', ...args)
  const read = async (...args: string[]) =>
    json(await master.command('brine-run', [...args, '--out=json'], release).ended())
  const history = await run('jobs.list_jobs')
  const jobs = []
  for (const jid of jids) jobs.push({ listed: history[jid], ...(await read('jobs.list_job', jid)) })
  return {
    jobs,
    keys: await ask(master, release, 'brine-key', '-F'),
    joinTokens: await ask(master, release, 'brine-key', '--list-tokens'),
    byGrain: await ask(master, release, 'brine', '-G', 'role:web', '--preview-target'),
    mine: await run('mine.get', '*', 'motto'),
    drift: await read('drift.report'),
    users: await run('api.list_users'),
    tokens: await run('api.list_tokens'),
  }
}

/** A fleet of the old release that has been in use, with its master stopped and its minion still running. */
async function usedFleet(old: Launch, store: Settings = {}) {
  const api = await apiSettings({ ada: EVERYTHING })
  const fleet = await Fleet.create(scratch(), { ...api, ...store })
  const { master } = fleet
  const out = scratch()
  const web1 = fleet.addMinion('web1', {
    ...QUICK,
    grains: { role: 'web' },
    mine_functions: { motto: [{ mine_function: 'test.echo' }, 'semper'] },
  })
  onTestFinished(async () => {
    await fleet.destroy()
    killJobs(web1)
  })
  onTestFailed(() => console.log(`--- master\n${master.log}\n--- web1\n${web1.log}`))
  writeFiles(fleet.pillar, { 'top.sls': "base: {'*': [db]}", 'db.sls': `db: {password: ${SECRET}}` })
  writeFiles(fleet.states, {
    'top.sls': "base: {'*': [site]}",
    'site.sls': `${out}/site: {file.managed: [{source: salt://site.jinja}, {template: jinja}]}`,
    'site.jinja': 'first {{ pillar.db.password }}\n',
  })

  await master.start(old)
  const key = async (...args: string[]) =>
    expect(await master.command('brine-key', args, { ...old, cwd: out }).ended()).toMatchObject({ status: 0 })
  web1.launch(old)
  for (const id of ['refused1', 'waiting1']) fleet.addMinion(id, QUICK).launch(old)
  await until('three keys', async () => (await ask(master, old, 'brine-key', '-L')).minions_pre.length === 3)
  await key('-y', '-a', 'web1')
  await key('-y', '-r', 'refused1')
  await key('--join', 'db*', '--uses', '3')
  await web1.daemon.logs(/signed in/)
  await until('the mine', async () => (await ask(master, old, 'brine-run', 'mine.get', '*', 'motto')).web1)

  const brine = (...args: string[]) => ask(master, old, 'brine', ...args)
  await ask(master, old, 'brine-run', 'api.add_user', 'ada')
  const token = await ask(master, old, 'brine-run', 'api.create_token', 'ada')
  await brine('web1', 'state.apply')
  await brine('-b', '1', 'web1', 'cmd.run', 'seq 100000')
  await master.command('brine', ['web1', 'cmd.run', 'exit 3'], old).ended()
  await brine('web1', 'schedule.add', 'nightly', 'function=test.ping', "cron='15 3 29 2 *'")
  writeFiles(fleet.states, { 'site.jinja': 'second {{ pillar.db.password }}\n' })
  await brine('web1', 'state.apply', 'test=True')

  const jids = Object.keys(await ask(master, old, 'brine-run', 'jobs.list_jobs'))
  expect(jids).toHaveLength(5)
  const before = await contentsOf(master, old, jids)
  expect(before).toMatchObject({ byGrain: ['web1'], mine: { web1: 'semper' } })
  expect(JSON.stringify(before.drift)).toContain(`${out}/site`)
  await ask(master, old, 'brine-run', 'store.backup', join(out, 'backup'))

  // This job ends while the master is away, so its report waits in the spool.
  const held = `echo ran >> ${out}/runs; until [ -e ${out}/go -o ! -d ${out} ]; do sleep 0.1; done; echo spooled`
  const { jid: spooled } = await brine('--async', 'web1', 'cmd.run', held)
  await until('the job to start', () => existsSync(join(out, 'runs')))
  await master.stop()
  writeFileSync(join(out, 'go'), '')
  await until('the report to be spooled', () => journalOf(web1).includes(`${spooled}.report`))

  const expectWhole = async (upgraded: Master) => {
    expect(await contentsOf(upgraded, CURRENT, jids)).toMatchObject(before)
    const client = new Client(`http://127.0.0.1:${api.api_port}`, token.token)
    expect(await client.run({ client: 'runner', fun: 'mine.get', arg: ['*', 'motto'] })).toEqual(before.mine)
  }
  return { fleet, master, web1, out, api, spooled, expectWhole }
}

describe.each(RELEASES)('after release %s', (commit) => {
  const old: { dist?: string } = {}
  beforeAll(async () => {
    old.dist = join(await buildRelease(commit), 'dist')
  }, RELEASE_BUILD_LIMIT_MS)

  test("its SQLite store and its minion's data open whole", LONG, async () => {
    const { master, web1, out, spooled, expectWhole } = await usedFleet(old)
    const finger = await ask(web1, old, 'brine-call', '--local', 'key.finger')
    await web1.stop()

    await master.start()
    await expectWhole(master)
    await web1.start()
    expect(await resultOf(master, spooled)).toBe('spooled')
    expect(readFileSync(join(out, 'runs'), 'utf8')).toBe('ran\n')
    expect(await ask(web1, CURRENT, 'brine-call', '--local', 'key.finger')).toEqual(finger)
    const { web1: schedule } = await ask(master, CURRENT, 'brine', 'web1', 'schedule.list', 'return_yaml=False')
    expect(schedule.nightly).toMatchObject({ function: 'test.ping', cron: '15 3 29 2 *' })
    // Only the minion's memory of secrets can mask this, since the job fetches no pillar.
    expect((await master.brine('web1', 'cmd.run', `cat ${out}/site`)).stdout).toContain('first **********')
  })

  test('its backup restores whole, as a single master and as a cluster', LONG, async () => {
    const { fleet, web1, out, api, spooled, expectWhole } = await usedFleet(old)
    const backup = join(out, 'backup')
    const written = readFileSync(backup)
    await web1.stop()

    const cluster = fleet.addMaster('cluster', await freePortPair(), { ...api, ...(await startRedis()).settings })
    await ask(cluster, CURRENT, 'brine-run', 'cluster.recover', `backup=${backup}`)
    await expectWhole(await cluster.start())
    await cluster.stop()

    const single = fleet.addMaster('single', fleet.port, api)
    await ask(single, CURRENT, 'brine-run', 'store.restore', backup)
    await expectWhole(await single.start())
    expect(readFileSync(backup).equals(written)).toBe(true)

    await web1.start()
    await until('the later report', async () => spooled in (await ask(single, CURRENT, 'brine-run', 'jobs.list_jobs')))
    expect(await resultOf(single, spooled)).toBe('spooled')
  })

  test('its Redis store opens whole, and its minion works with the new master', LONG, async () => {
    const { fleet, master, out, spooled, expectWhole } = await usedFleet(old, (await startRedis()).settings)

    await master.start()
    await expectWhole(master)
    expect(await resultOf(master, spooled)).toBe('spooled')

    writeFiles(fleet.states, { 'site.jinja': 'third {{ pillar.db.password }}\n' })
    const { web1: report } = await ask(master, CURRENT, 'brine', '-t', '60', 'web1', 'state.apply')
    expect(JSON.stringify(report)).toContain('+third **********')
    expect(readFileSync(join(out, 'site'), 'utf8')).toBe(`third ${SECRET}\n`)
    expect(await ask(master, CURRENT, 'brine', 'web1', 'mine.get', '*', 'motto')).toEqual({ web1: { web1: 'semper' } })
    expect(await ask(master, CURRENT, 'brine', 'web1', 'event.send', 'upgraded')).toEqual({ web1: true })
  })
})
