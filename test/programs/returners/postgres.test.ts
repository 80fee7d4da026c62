import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { connect } from '../../../master/automation/returners/postgres-connection.ts'
import type { Master } from '../../../scripts/fleet/fleet.ts'
import { encodeValue } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { MASK } from '../../../shared/secrets/mask.ts'
import { startFleet, until } from '../../support/fleet.ts'
import { outcomes, submit } from '../../support/jobs.ts'
import { Postgres } from '../../support/postgres.ts'
import { scratch } from '../../support/scratch.ts'

const SECRET = 'a secret from pillar'
const fire = (master: Master, tag: string, data = {}) =>
  master.client.ask('fireEvent', { tag, data: encodeValue(Dict.of(data)) })
const healthOf = async (master: Master) => (await master.client.ask('health', {})).returners

/** Waits until a query gives so many rows. */
const rowsOf = (postgres: Postgres, database: string, query: string, count: number) =>
  until(`${count} rows of ${query}`, async () => {
    const rows = await postgres.query(database, query)
    return rows.length >= count && rows
  })

// The expected rows are those of Salt 3006.29 for the same jobs, but for what docs/returners.md lists.
test("each returner writes Salt's rows, masked, and pgjsonb archives old ones", async () => {
  const postgres = await Postgres.start('pgjsonb', 'postgres', 'postgres_local_cache')
  await postgres.query(
    'pgjsonb',
    `INSERT INTO jids VALUES ('1', '{}');
     INSERT INTO salt_returns VALUES ('f', '1', '1', 'web', 'true', '{}', now() - interval '2 days')`,
  )
  const { master } = await startFleet({
    master: {
      id: 'boss',
      master_job_cache: 'pgjsonb',
      archive_jobs: true,
      event_return: ['pgjsonb', 'postgres', 'postgres_local_cache'],
      event_return_whitelist: ['app/*'],
      event_return_blacklist: ['app/noise'],
      ...postgres.optionsFor('pgjsonb'),
      ...postgres.optionsFor('postgres'),
      ...postgres.optionsFor('postgres_local_cache'),
    },
    minions: { web: {} },
    pillar: { 'top.sls': "base: {'*': [db]}", 'db.sls': `password: ${SECRET}` },
    states: { 'orch.sls': 'done: test.nop' },
  })
  const run = async (...call: string[]) => {
    const jid = await submit(master, 'web', call)
    await outcomes(master, jid)
    return jid
  }
  const jid = await run('cmd.run', 'echo no; exit 3', 'cwd=/')
  await run('pillar.get', 'password')
  await run('pillar.get', 'password', 'unmask=True')
  await master.run('state.orch', 'orch')
  for (const tag of ['other', 'app/noise', `app/${'long'.repeat(70)}`]) await fire(master, tag)
  await fire(master, 'app/odd', { text: "nul \0, \\u0000 and '); --", password: SECRET, ratio: Number.NaN })

  const [failed, ...others] = await rowsOf(
    postgres,
    'pgjsonb',
    "SELECT * FROM salt_returns WHERE jid > '1' ORDER BY jid",
    4,
  )
  const [user, _stamp, alter_time] = [expect.any(String), expect.any(String), expect.any(Date)]
  const arg = ['echo no; exit 3', { __kwarg__: true, cwd: '/' }]
  const result = { fun: 'cmd.run', jid, id: 'web', return: 'no' }
  const full_ret = { ...result, cmd: '_return', user, _stamp, retcode: 3, success: false, fun_args: arg }
  expect(failed).toEqual({ ...result, success: 'false', full_ret, alter_time })
  expect(others).toMatchObject([
    { return: MASK },
    { return: MASK },
    { fun: 'runner.state.orchestrate', id: 'boss', success: 'true', return: { return: { outputter: 'highstate' } } },
  ])
  const jobs = await postgres.query('pgjsonb', "SELECT * FROM jids WHERE jid > '1' ORDER BY jid")
  expect(jobs.map((job) => job.jid)).toEqual([failed, ...others].map((row) => row.jid))
  expect(jobs[0].load).toMatchObject({ jid, fun: 'cmd.run', arg, tgt: 'web', tgt_type: 'glob', user })
  expect(JSON.stringify([jobs, others])).not.toContain(SECRET)

  const odd = { text: "nul \ufffd, \\u0000 and '); --", password: MASK, ratio: 'NaN', _stamp }
  for (const database of ['pgjsonb', 'postgres', 'postgres_local_cache']) {
    const events = await rowsOf(postgres, database, 'SELECT tag, data::jsonb, master_id FROM salt_events', 1)
    expect(events).toEqual([{ tag: 'app/odd', data: odd, master_id: 'boss' }])
  }
  await until('the loss to show', async () => /salt_events cannot hold/.test((await master.run('doctor')).stdout))
  await rowsOf(postgres, 'pgjsonb', "SELECT 1 FROM pg_tables WHERE tablename = 'salt_events_archive'", 1)
  const old = (table: string) => `(SELECT count(*)::int FROM ${table} WHERE jid = '1') AS ${table}`
  expect(
    await postgres.query(
      'pgjsonb',
      `SELECT ${['jids', 'salt_returns', 'jids_archive', 'salt_returns_archive'].map(old)}`,
    ),
  ).toEqual([{ jids: 0, salt_returns: 0, jids_archive: 1, salt_returns_archive: 1 }])
})

test('each row is written once through crashes of either side, and jobs go on while the database is away', async () => {
  const database = 'postgres_local_cache'
  const postgres = await Postgres.start(database)
  const { master } = await startFleet({
    master: { master_job_cache: database, event_return: database, ...postgres.optionsFor(database) },
    minions: { web: {} },
  })
  const sent = { jobs: [], tags: [] }
  async function work() {
    const tags = Array.from({ length: 150 }, (_, index) => `n/${sent.tags.length + index}`)
    await Promise.all(tags.map((tag) => fire(master, tag)))
    const jid = await submit(master, 'web', ['test.ping'])
    expect(await outcomes(master, jid)).toMatchObject([{ status: 'succeeded' }])
    sent.tags.push(...tags)
    sent.jobs.push(jid)
  }

  // The master dies while its COMMIT is under way, so the rows are kept and it never learns of that.
  await postgres.query(
    database,
    `CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
     CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON salt_events INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hold()`,
  )
  const holder = await postgres.connect(database)
  await holder.query('SELECT pg_advisory_lock(1)')
  await work()
  await rowsOf(
    postgres,
    database,
    "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory' AND query = 'COMMIT'",
    1,
  )
  await master.stop('SIGKILL')
  await holder.end()
  await master.start()
  await master.sees('web')

  await work()
  await postgres.crash()
  await work()
  await until('the fault to show', async () => (await healthOf(master)).every(({ fault }) => fault !== undefined))
  expect((await master.run('doctor')).stdout).toMatch(
    /^(?!ok)\S+ +master_job_cache +postgres_local_cache is \d+ s behind; /m,
  )
  await postgres.resume()

  await until('both to catch up', async () =>
    (await healthOf(master)).every(({ fault, lagMs }) => !fault && lagMs === 0),
  )
  const events = await postgres.query(database, "SELECT tag FROM salt_events WHERE tag LIKE 'n/%'")
  expect(events.map(({ tag }) => tag).sort()).toEqual(sent.tags.sort())
  const ping = {
    fun: 'test.ping',
    id: 'web',
    success: true,
    return: '{"return": "True", "retcode": 0, "success": true}',
  }
  expect(await postgres.query(database, 'SELECT * FROM salt_returns ORDER BY jid')).toEqual(
    sent.jobs.map((jid) => ({ ...ping, jid, added: expect.any(Date) })),
  )
  expect(await postgres.query(database, 'SELECT * FROM jids ORDER BY jid')).toMatchObject(
    sent.jobs.map((jid) => ({
      jid,
      tgt_type: 'glob',
      cmd: 'publish',
      tgt: 'web',
      ret: '',
      arg: '[]',
      fun: 'test.ping',
    })),
  )
})

test('sslmode means what it does to libpq, and no error shows the password', async () => {
  const postgres = await Postgres.start()
  const folder = scratch()
  const [own, other] = ['own', 'other'].map((name) => {
    const files = { cert: join(folder, `${name}.crt`), key: join(folder, `${name}.key`) }
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost'.split(' ')
    execFileSync('openssl', [...request, '-keyout', files.key, '-out', files.cert], { stdio: 'ignore' })
    return files
  })
  async function link(settings: object) {
    const opts = Dict.of({
      ...postgres.optionsFor('pgjsonb', 'postgres'),
      'returner.pgjsonb': Dict.of({ ...settings }),
    })
    const client = await connect('pgjsonb', opts)
    const { rows } = await client.query('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()')
    await client.end()
    return rows[0].ssl ? 'encrypted' : 'plain'
  }
  expect(await link({ sslmode: 'None' })).toBe('plain')
  await expect(link({ sslmode: 'require' })).rejects.toThrow(/does not support SSL/)
  await expect(link({ pass: 'wrong' })).rejects.toThrow(/password authentication failed for user "salt"$/)
  await expect(link({ port: 'many' })).rejects.toThrow(/option 'returner.pgjsonb.port' must be a port/)

  await postgres.crash()
  await postgres.resume(own)
  expect([await link({}), await link({ sslmode: 'disable' })]).toEqual(['encrypted', 'plain'])
  expect(await link({ sslmode: 'verify-ca', sslrootcert: own.cert })).toBe('encrypted')
  await expect(link({ sslmode: 'require', sslrootcert: other.cert })).rejects.toThrow(/self.signed/)
  await expect(link({ sslmode: 'verify-full', sslrootcert: own.cert })).rejects.toThrow(/does not match/)
  expect(await link({ sslmode: 'verify-full', sslrootcert: own.cert, host: 'localhost' })).toBe('encrypted')
})
