import { beforeAll, expect, test } from 'vitest'
import { expectChange, expectNoChange, expectRefusal } from '../../support/contract.ts'
import { applySls, stateIn } from '../system/states.ts'
import { useSystem } from '../system/system.ts'

const system = useSystem()
/** Would end a quote of any kind, start a command of the client's, or begin a comment in an option file. */
const AWKWARD = `o'b"r\\i\`en; \\! #é<&`
const TABLES = [
  'mysql.global_priv',
  'mysql.db',
  'mysql.tables_priv',
  'mysql.columns_priv',
  'information_schema.schemata',
]
const DUMP = `mariadb -e '${TABLES.map((table) => `SELECT * FROM ${table};`).join(' ')}'`

const state = (name, args) => stateIn(system, `mysql_${name}`, args, DUMP)
const sql = (script) => system.sh('mariadb -Nr', script)
const canLogIn = async (user, password) =>
  (
    await system.run([
      'mariadb',
      '--default-character-set=utf8mb4',
      `--user=${user}`,
      `--password=${password}`,
      '-e',
      '',
    ])
  ).status === 0

beforeAll(() => system.sh('systemctl start mariadb'))

test.each(['', 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'])(
  'any name and password will do, with the sql_mode %j',
  async (mode) => {
    await sql(`SET GLOBAL sql_mode = '${mode}'`)
    const name = AWKWARD
    expect((await expectChange(state('user.present', { name, password: AWKWARD }))).changes).toEqual({
      [name]: 'Present',
    })
    expect(await canLogIn(name, AWKWARD)).toBe(true)
    await expectChange(state('database.present', { name }))
    await expectChange(state('grants.present', { name: 'grant', grant: 'all', database: '*.*', user: name }))
    await expectChange(state('database.absent', { name, connection_user: name, connection_pass: AWKWARD }))
    await expectChange(state('user.absent', { name }))
    await sql('SET GLOBAL sql_mode = DEFAULT')
  },
)

test('a user changes from one way of logging in to another', async () => {
  const user = (args) => state('user.present', { name: 'app', ...args })
  await expectRefusal(user({}))
  await expectChange(user({ allow_passwordless: true }))
  expect((await expectChange(user({ password: 'secret' }))).changes).toEqual({ app: 'Updated' })
  await expectNoChange(user({ password_hash: await sql("SELECT PASSWORD('secret')") }))
  await expectChange(user({ unix_socket: true }))
  await sql("INSTALL SONAME 'auth_ed25519'")
  await expectChange(user({ password: 'first', auth_plugin: 'ed25519' }))
  await expectChange(user({ password: 'second', auth_plugin: 'ed25519' }))
  expect([await canLogIn('app', 'first'), await canLogIn('app', 'second')]).toEqual([false, true])
  await sql("RENAME USER app@localhost TO app@'192.0.2.1'")
  await expectNoChange(user({ host: '192.0.2.1', password: 'second' }))
})

test('connects as the options say, with a password that is in no argument', async () => {
  await sql("CREATE USER admin@'127.0.0.1' IDENTIFIED BY 'hunter2'; GRANT ALL ON *.* TO admin@'127.0.0.1'")
  await system.write(
    '/usr/local/bin/mariadb',
    '#!/bin/sh\necho "$@" >>/tmp/arguments\nexec /usr/bin/mariadb "$@"\n',
    '755',
  )
  await system.write(
    '/etc/brine/minion.d/mysql.conf',
    'mysql.host: 127.0.0.1\nmysql.user: admin\nmysql.pass: hunter2\n',
  )
  expect(await system.call('mysql.query', 'mysql', 'SELECT CURRENT_USER()')).toMatchObject({
    results: [['admin@127.0.0.1']],
  })
  expect(
    (await expectRefusal(state('database.present', { name: 'far', connection_pass: 'hunter1' }))).comment,
  ).toContain('Access denied')
  await expectChange(state('database.present', { name: 'far', connection_default_file: '/etc/mysql/debian.cnf' }))
  expect(await system.sh('cat /tmp/arguments; rm /usr/local/bin/mariadb /etc/brine/minion.d/mysql.conf')).not.toContain(
    'hunter',
  )
})

test("a database's character set", async () => {
  await expectChange(state('database.present', { name: 'Books', character_set: 'utf8', collate: 'utf8_bin' }))
  await expectNoChange(state('database.absent', { name: 'books' }))
  const { changes } = await expectChange(state('database.present', { name: 'Books', character_set: 'latin1' }))
  expect(changes).toEqual({ character_set: { before: 'utf8mb3', now: 'latin1' } })
})

test('grants on databases, tables and columns', async () => {
  await sql('CREATE USER clerk@localhost; CREATE DATABASE my_shop; CREATE TABLE my_shop.orders (Id int, total int)')
  const grant = (name, privileges, args = {}) =>
    state(`grants.${name}`, { name: 'grant', user: 'clerk', database: 'my_shop.*', grant: privileges, ...args })
  const shown = async () => (await sql('SHOW GRANTS FOR clerk@localhost')).split('\n').slice(1)

  await expectRefusal(grant('present', 'select', { user: 'nobody' }))
  await expectRefusal(grant('present', 'all on *.* to clerk'))
  await expectChange(grant('present', 'select,insert, lock  tables', { grant_option: true }))
  await expectNoChange(grant('present', 'INSERT'))
  await expectChange(grant('absent', 'insert, delete'))
  await expectChange(grant('present', 'select, update', { revoke_first: true }))
  expect(await shown()).toEqual(['GRANT SELECT, UPDATE ON `my\\_shop`.* TO `clerk`@`localhost`'])
  await expectChange(grant('absent', 'all privileges'))

  await expectChange(grant('present', 'select (id, total), delete', { database: 'my_shop.orders' }))
  await expectChange(grant('absent', 'select (total)', { database: 'my_shop.orders' }))
  await expectChange(grant('present', 'replication client', { database: '*.*', ssl_option: [{ SSL: true }] }))
  expect(await sql('SHOW GRANTS FOR clerk@localhost')).toContain('REQUIRE SSL')
})

test('mysql_query runs SQL, once if its output is kept', async () => {
  await sql('CREATE DATABASE notes; CREATE TABLE notes.lines_ (text text)')
  const query = (name, args) =>
    stateIn(
      system,
      `mysql_query.${name}`,
      { name: 'query', database: 'notes', ...args },
      "mariadb -e 'SELECT * FROM notes.lines_'",
    )
  await expectRefusal(query('run', { database: 'nowhere', query: 'SELECT 1' }))
  const { comment } = await expectChange(query('run', { query: "INSERT INTO lines_ VALUES ('a'), (NULL); -- two" }), {
    repeats: 'it has no output to go by',
  })
  expect(comment).toContain("'rows affected': 2")

  await system.write('/srv/salt/read.sql', 'DELIMITER //\nSELECT text FROM lines_//\n')
  await expectChange(query('run_file', { query_file: 'salt://read.sql', output: '/srv/lines', overwrite: false }))
  expect(await system.read('/srv/lines')).toBe('text:a\ntext:None\n')
  await system.write('/srv/salt/dos.sql', "\ufeffDELIMITER //\r\nSELECT LENGTH('a\r\nb') AS n//\r\nDELIMITER ;\r\n")
  await expectChange(query('run_file', { query_file: 'salt://dos.sql', output: '/srv/dos', overwrite: false }))
  expect(await system.read('/srv/dos')).toBe('n:3\n')
  await expectChange(
    query('run', { query: 'SELECT 1 AS one', output: 'grain', grain: 'sql', key: 'first', overwrite: false }),
  )
  expect(await system.call('grains.get', 'sql:first:results')).toEqual([{ one: '1' }])
})

test('a dry run cannot know about a server that is still to be started', async () => {
  await system.sh('systemctl stop mariadb')
  const sls = 'mariadb: service.running\nlate: mysql_database.present'
  expect((await applySls(system, sls, { test: true })).late).toMatchObject({ result: null, changes: {} })
  expect((await applySls(system, sls)).late.changes).toEqual({ late: 'Present' })
})
