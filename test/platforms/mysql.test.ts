import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { stateIn } from '../host/system/states.ts'
import { IMAGE_BUILD_LIMIT_MS, System } from '../host/system/system.ts'
import { expectChange, expectNoChange } from '../support/contract.ts'
import { CONDA_ROOT, fromConda } from './conda.ts'

const system = new System()
const DUMP =
  "mysql -e 'SELECT User, Host, plugin, HEX(authentication_string) FROM mysql.user; SELECT * FROM mysql.db; SHOW DATABASES; SELECT * FROM information_schema.user_privileges'"
const state = (name, args) => stateIn(system, `mysql_${name}`, args, DUMP)
const sql = (script) => system.sh('mysql -Nr', script)
const pluginOf = (user) => sql(`SELECT plugin FROM mysql.user WHERE User = '${user}'`)
const canLogIn = async (user, password) =>
  (
    await system.run([
      'mysql',
      '--default-character-set=utf8mb4',
      `--user=${user}`,
      `--password=${password}`,
      '-e',
      'DO 1',
    ])
  ).status === 0

let bin: string
async function start(...flags) {
  await system.sh(`systemctl stop mysqld || true
    systemd-run --collect --unit=mysqld ${bin}/mysqld --user=root --datadir=/var/lib/mysql ${flags.join(' ')}`)
  await vi.waitFor(() => sql('DO 1'), { timeout: 100_000, interval: 250 })
}

beforeAll(async () => {
  bin = await fromConda('mysql', 'mysqld', ['mysql-server=8.4', 'mysql-client=8.4'])
  await system.boot([CONDA_ROOT])
  await system.sh(
    `ln -s ${bin}/mysql /usr/local/bin; ${bin}/mysqld --initialize-insecure --user=root --datadir=/var/lib/mysql`,
  )
  await start()
  expect(await sql('SELECT VERSION()')).toMatch(/^8\.4\./)
}, IMAGE_BUILD_LIMIT_MS)
afterAll(() => system.shutDown())

test("a new user gets the server's plugin, and can log in", async () => {
  const password = `o'b"r\\i\`en; \\! #é<&`
  await expectChange(state('user.present', { name: 'near', password }))
  expect([await pluginOf('near'), await canLogIn('near', password)]).toEqual(['caching_sha2_password', true])
})

test.each(['caching_sha2_password', 'sha256_password'])(
  '%s is checked without logging in, and kept',
  async (plugin) => {
    const user = (password) => state('user.present', { name: plugin, host: '192.0.2.%', password })
    await sql(`CREATE USER ${plugin}@'192.0.2.%' IDENTIFIED WITH ${plugin} BY 'first'`)
    await expectNoChange(user('first'))
    await expectChange(user('longer than one digest, '.repeat(4)))
    expect(await pluginOf(plugin)).toBe(plugin)
    const exists = (password) => system.call('mysql.user_exists', plugin, '192.0.2.%', `password=${password}`)
    expect(await exists('first')).toBe(false)
  },
)

test('a stored hash can be given, and a password can be taken away', async () => {
  await sql("CREATE USER model IDENTIFIED BY 'secret'")
  const hex = await sql("SELECT HEX(authentication_string) FROM mysql.user WHERE User = 'model'")
  await expectChange(state('user.present', { name: 'copy', password_hash: Buffer.from(hex, 'hex').toString() }))
  expect(await canLogIn('copy', 'secret')).toBe(true)
  await expectChange(state('user.present', { name: 'copy', allow_passwordless: true }))
  expect(await canLogIn('copy', '')).toBe(true)
})

test('databases and grants', async () => {
  await sql('CREATE USER clerk@localhost')
  const grant = (name, privileges, database) =>
    state(`grants.${name}`, { name: 'grant', user: 'clerk', database, grant: privileges })
  await expectChange(state('database.present', { name: 'my_shop', character_set: 'utf8', collate: 'utf8_bin' }))
  for (const [privileges, database] of [
    ['select, insert', 'my_shop.*'],
    ['all', 'my_shop.*'],
    ['replication client, backup_admin', '*.*'],
    ['all', '*.*'],
  ]) {
    await expectChange(grant('present', privileges, database))
    await expectChange(grant('absent', privileges, database))
  }
  await expectChange(state('database.absent', { name: 'my_shop' }))
  await expectChange(state('user.absent', { name: 'clerk' }))
})

test('an account keeps mysql_native_password for as long as the server loads it', async () => {
  const user = state('user.present', { name: 'old', password: 'secret' })
  await start('--mysql-native-password=ON')
  await sql("CREATE USER old@localhost IDENTIFIED WITH mysql_native_password BY 'secret'")
  await expectNoChange(user)
  await start()
  await expectChange(user)
  expect([await pluginOf('old'), await canLogIn('old', 'secret')]).toEqual(['caching_sha2_password', true])
})
