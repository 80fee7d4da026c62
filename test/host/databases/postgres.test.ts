import { beforeAll, expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
/** Would end a quote of either kind, start a command of psql's, or make a connection string. */
const AWKWARD = `o'b"r\\ien; \\! :x host=é`
/** Any write to any database takes a transaction id. */
const NEXT_TRANSACTION =
  "cd /; setpriv --reuid=postgres /usr/lib/postgresql/*/bin/psql -Atc 'SELECT pg_snapshot_xmax(pg_current_snapshot())'"

const state = (name, args) => stateIn(system, `postgres_${name}`, args, NEXT_TRANSACTION)
const psql = (sql, database = 'postgres') =>
  system.sh(`cd /; runuser -u postgres -- psql -qAt -v ON_ERROR_STOP=1 ${database}`, sql)
const canLogIn = async (user, password) =>
  (
    await system.run([
      'env',
      `PGUSER=${user}`,
      `PGPASSWORD=${password}`,
      'psql',
      '-h',
      '127.0.0.1',
      '-c',
      '',
      'postgres',
    ])
  ).status === 0

beforeAll(() =>
  system.sh('echo autovacuum=off >>"$(echo /etc/postgresql/*/main/postgresql.conf)"; systemctl start postgresql'),
)

test('a user is created, changed and dropped, whatever its name and password', async () => {
  const user = (args) => state('user.present', { name: AWKWARD, ...args })
  expect((await expectChange(user({ password: AWKWARD, createdb: true }))).changes).toEqual({ [AWKWARD]: 'Present' })
  expect(await canLogIn(AWKWARD, AWKWARD)).toBe(true)

  await expectRefusal(user({ groups: 'staff' }))
  await expectChange(state('group.present', { name: 'staff' }))
  const update = { createdb: false, groups: ['staff'], valid_until: '2099-01-01' }
  const { changes } = await expectChange(user({ ...update, password: 'ﬁne\u00a0too' }))
  expect(changes).toEqual({ [AWKWARD]: { ...update, password: true } })
  expect(await canLogIn(AWKWARD, 'ﬁne\u00a0too')).toBe(true)
  await expectNoChange(user({ default_password: 'other' }))
  expect(await system.call('postgres.role_get', 'staff')).toMatchObject({ 'can login': false, groups: [] })

  await expectChange(state('user.absent', { name: AWKWARD }))
  await expectChange(state('group.absent', { name: 'staff' }))
})

test('a password that the server hashed is recognised in either scheme', async () => {
  await psql("CREATE USER new PASSWORD 'secret'; SET password_encryption = md5; CREATE USER old PASSWORD 'secret'")
  await expectNoChange(state('user.present', { name: 'new', password: 'secret' }))
  await expectNoChange(state('user.present', { name: 'old', password: 'secret' }))
  await expectChange(state('user.present', { name: 'old', password: 'secret', encrypted: 'scram-sha-256' }))
  await expectChange(state('user.present', { name: 'new', password: 'secret', encrypted: true }))
})

test('the password False removes the password', async () => {
  const stored = () => psql("SELECT rolpassword IS NULL FROM pg_authid WHERE rolname = 'bare'")
  await psql("CREATE USER bare PASSWORD 'secret'")
  await expectNoChange(state('user.present', { name: 'bare', password: '' }))
  const { changes } = await expectChange(state('user.present', { name: 'bare', password: false }))
  expect([changes, await stored()]).toEqual([{ bare: { password: true } }, 't'])

  await psql("ALTER USER bare PASSWORD 'secret'")
  await system.call('postgres.user_update', 'bare', 'rolepassword=False')
  expect(await stored()).toBe('t')
})

test('connects with a password that is in no argument and no error', async () => {
  await psql("CREATE USER admin SUPERUSER PASSWORD 'hunter2'")
  await system.write('/usr/local/bin/psql', '#!/bin/sh\necho "$@" >>/tmp/arguments\nexec /usr/bin/psql "$@"\n', '755')
  const remote = (db_password) =>
    state('user.present', { name: 'far', password: 'hunter3', db_host: '127.0.0.1', db_user: 'admin', db_password })
  expect((await expectRefusal(remote('hunter1'))).comment).toMatch(/^(?!.*hunter).*password authentication failed/s)
  await expectChange(remote('hunter2'))
  expect(await system.sh('cat /tmp/arguments; rm /usr/local/bin/psql')).not.toContain('hunter')
})

test('a database, with a schema and an extension in it', async () => {
  const name = AWKWARD
  const database = (args) => state('database.present', { name, ...args })
  await psql('CREATE USER first; CREATE USER second')
  await expectRefusal(database({ owner: 'nobody' }))
  await expectChange(database({ owner: 'first', encoding: 'utf-8', template: 'template0' }))
  await expectRefusal(database({ encoding: 'LATIN1' }))

  await expectChange(state('schema.present', { name, dbname: name, owner: 'first' }))
  const extension = (args) => state('extension.present', { name: 'hstore', maintenance_db: name, ...args })
  await expectRefusal(extension({ name: 'unheard_of' }))
  expect((await expectChange(extension({ ext_version: '1.4' }))).changes).toEqual({ hstore: 'Installed' })
  expect((await expectChange(extension({ ext_version: '1.8', schema: name }))).changes).toEqual({ hstore: 'Upgraded' })
  await expectChange(state('extension.absent', { name: 'hstore', maintenance_db: name }))
  await expectChange(state('schema.absent', { name, dbname: name }))
  await expectChange(state('database.absent', { name }))
})

test('owner_recurse hands over what a database holds', async () => {
  await psql('CREATE USER heir; CREATE DATABASE estate')
  await psql(
    "CREATE TABLE t (id serial); CREATE SEQUENCE s; CREATE FUNCTION f(int) RETURNS int AS 'SELECT 1' LANGUAGE sql",
    'estate',
  )
  await expectChange(state('database.present', { name: 'estate', owner: 'heir', owner_recurse: true }))
  expect(
    await psql(
      "SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class WHERE relowner = 'heir'::regrole",
      'estate',
    ),
  ).toBe('s t t_id_seq')
})

test('a tablespace', async () => {
  await system.sh('install -d -o postgres /var/lib/postgresql/fast')
  await psql('CREATE USER keeper')
  const tablespace = (args) =>
    state('tablespace.present', { name: 'fast', directory: '/var/lib/postgresql/fast/', ...args })
  await expectChange(tablespace({ options: { seq_page_cost: 1.1 } }))
  const { changes } = await expectChange(
    tablespace({ owner: 'keeper', options: { seq_page_cost: 1.1, random_page_cost: 2 } }),
  )
  expect(changes).toEqual({ fast: { owner: 'keeper', options: { random_page_cost: '2' } } })
  await expectRefusal(tablespace({ directory: '/elsewhere' }))
  await expectChange(state('tablespace.absent', { name: 'fast' }))
})

test.each([
  { object_type: 'table', object_name: 'Odd one', privileges: ['select', 'INSERT'], grant_option: true },
  { object_type: 'table', object_name: 'ALL', privileges: ['ALL'] },
  { object_type: 'sequence', object_name: 'counter', privileges: ['USAGE'] },
  { object_type: 'schema', object_name: 'public', privileges: ['CREATE'], name: 'public' },
  { object_type: 'database', object_name: 'postgres', privileges: ['TEMP'] },
  { object_type: 'function', object_name: 'twice(int)', privileges: ['EXECUTE'] },
  { object_type: 'group', object_name: 'pg_monitor' },
])('privileges on the $object_type $object_name', async (grant) => {
  await psql(`
    SELECT 'CREATE USER reader' WHERE to_regrole('reader') IS NULL \\gexec
    CREATE TABLE IF NOT EXISTS "Odd one" (); CREATE TABLE IF NOT EXISTS plain (); CREATE SEQUENCE IF NOT EXISTS counter;
    CREATE OR REPLACE FUNCTION twice(int) RETURNS int AS 'SELECT 2 * $1' LANGUAGE sql`)
  const privileges = (name) => state(`privileges.${name}`, { name: 'reader', ...grant })
  await expectChange(privileges('present'))
  await expectChange(privileges('absent'))
})

test('MAINTAIN is part of ALL wherever the server has it', async () => {
  await psql(`CREATE USER janitor; CREATE TABLE swept ();
    GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER ON swept TO janitor`)
  const grant = (name, privilege) =>
    state(`privileges.${name}`, {
      name: 'janitor',
      object_type: 'table',
      object_name: 'swept',
      privileges: [privilege],
    })
  const hasIt = Number(await psql('SHOW server_version_num')) >= 170000
  await (hasIt ? expectChange : expectNoChange)(grant('present', 'ALL'))
  await (hasIt ? expectChange : expectRefusal)(grant('absent', 'MAINTAIN'))
})

test('privileges that do not exist are refused', async () => {
  await expectRefusal(
    state('privileges.present', {
      name: 'public',
      object_type: 'schema',
      object_name: 'public',
      privileges: ['USAGE; SELECT 1'],
    }),
  )
})

test('psql_query gives text, and changes nothing unless allowed', async () => {
  const rows = await system.call('postgres.psql_query', `SELECT E'a,"b"\\n' AS text, NULL AS nothing, true AS truth;`)
  expect(rows).toEqual([{ text: 'a,"b"\n', nothing: '', truth: 't' }])
  await psql('CREATE TABLE log (n int)')
  const insert = ['brine-call', '--local', 'postgres.psql_query', 'INSERT INTO log VALUES (1) RETURNING n']
  expect((await system.run(insert)).status).not.toBe(0)
  expect((await system.run([...insert, 'write=True'])).status).toBe(0)
  expect(await psql('SELECT count(*) FROM log')).toBe('1')
})

test('a cluster', async () => {
  const version = await system.sh('ls /usr/lib/postgresql')
  const cluster = (name, args = {}) => stateIn(system, `postgres_cluster.${name}`, { name: 'second', version, ...args })
  // Whichever is not this version's default.
  const data_checksums = Number(version) < 18
  await expectChange(cluster('present', { port: 5544, data_checksums }))
  const control = await system.sh(
    `/usr/lib/postgresql/${version}/bin/pg_controldata /var/lib/postgresql/${version}/second`,
  )
  expect(control).toMatch(new RegExp(`checksum version: +${Number(data_checksums)}`))
  await expectRefusal(cluster('present', { port: 5545 }))
  await expectChange(cluster('absent'))
})

test('a dry run cannot know about a server that is still to be started', async () => {
  await system.sh('systemctl stop postgresql "postgresql@*"')
  const sls = 'postgresql: service.running\nlate: postgres_user.present'
  expect((await applySls(system, sls, { test: true })).late).toMatchObject({ result: null, changes: {} })
  expect((await applySls(system, sls)).late.changes).toEqual({ late: 'Present' })
})
